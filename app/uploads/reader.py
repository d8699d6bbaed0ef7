"""A reader: the child process that reads uploaded files and counts histograms for the API."""

import orjson

from app.arrays import pack, unpack
from app.child import Parent
from app.uploads.histogram import histogram
from app.uploads.protocol import CountPatterns, ReadTable, Refused
from qbm_engine.core.errors import SpecError
from qbm_engine.core.protocol import Bundle, Json
from qbm_engine.data.tables import read_table
from qbm_engine.jobs.registry import parse_job


def answer(order: ReadTable | CountPatterns) -> Json:
    if isinstance(order, ReadTable):
        table = read_table(order.path, order.filename, order.options)
        order.arrays_path.write_bytes(pack(table.arrays))
        return table.document
    inputs = {name: Bundle(document, unpack(arrays)) for name, (document, arrays) in order.tables.items()}
    return histogram(parse_job(orjson.loads(order.spec)), inputs, order.codec)


def main() -> None:
    parent = Parent()
    while isinstance(order := parent.receive(), ReadTable | CountPatterns):
        try:
            parent.send(answer(order))
        except SpecError as error:
            parent.send(Refused(error.code, error.faults))
        except OSError as error:
            parent.send(error)


if __name__ == "__main__":
    main()

"""A reader: the child process that reads uploaded files and counts histograms for the API."""

import orjson

from app.arrays import pack, unpack
from app.child import Parent
from app.startup import end_loading
from app.store.updates import ARRAYS, ARTIFACTS
from app.uploads.protocol import ReadModel, ReadTable, Refused, Task
from qbm_engine.core.errors import SpecError
from qbm_engine.core.protocol import Bundle, Json
from qbm_engine.data.tables import read_table
from qbm_engine.jobs.histogram import histogram
from qbm_engine.jobs.registry import parse_job


def answer(request: Task) -> Json:
    if isinstance(request, ReadTable):
        table = read_table(request.path, request.filename, request.options)
        request.arrays_path.write_bytes(pack(table.arrays))
        return table.document
    if isinstance(request, ReadModel):
        return _model(request)
    inputs = {name: Bundle(document, unpack(arrays)) for name, (document, arrays) in request.tables.items()}
    return histogram(parse_job(orjson.loads(request.spec)), inputs, request.codec)


def _model(request: ReadModel) -> Json:
    from qbm_engine.models.files.loading import load  # which loads the kernels' libraries

    name, model, artifacts = load(request.path, request.most_bytes)
    files = {ARRAYS: pack(model.arrays)} | {ARTIFACTS + name: content for name, content in artifacts.items()}
    (request.folder / ARTIFACTS).mkdir()
    for filename, content in files.items():
        (request.folder / filename).write_bytes(content)
    return {"name": name, "document": model.document, "files": list(files)}


def main() -> None:
    parent = Parent()
    end_loading()
    while isinstance(request := parent.receive(), Task):
        try:
            parent.send(answer(request))
        except SpecError as error:
            parent.send(Refused(error.code, error.faults))
        except OSError as error:
            parent.send(error)


if __name__ == "__main__":
    main()

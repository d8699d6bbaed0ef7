"""A table and a model's codec as release 0.1.0 stored them keep the reading that they had."""

import numpy as np

from qbm_engine.core.protocol import Bundle
from qbm_engine.data.codec import Codec
from qbm_engine.data.loading import load, load_splits
from qbm_engine.data.stored_spec import Stored

FILE = "spin,seed,zone,kg\n-1,AA,00501,1.5\n1,Aa,02134,2.5\n1,BB,00501,3.5\n-1,bb,02134,9.5\n"
ENCODINGS = {
    "spin": {"type": "binary", "values": [-1, 1]},
    "seed": {"type": "binary", "values": ["AA", "BB"]},
    "zone": {"type": "binary", "values": [501, 2134]},
    "kg": {"type": "bins", "count": 2, "edges": [2.5]},
}
CELLS = [[-1, 1, 1, -1], [0, 0, 1, 1], [501, 2134, 501, 2134], [1.5, 2.5, 3.5, 9.5]]
BITS = [[0, 0, 0, 0], [1, 0, 1, 0], [1, 1, 0, 1], [0, 1, 1, 1]]
COLUMNS = [
    {
        "name": name,
        "kind": "text" if name == "seed" else "number",
        "encoding": encoding,
        "units": 1,
        "missing": 0,
        "values": encoding.get("values", CELLS[3]),
    }
    for name, encoding in ENCODINGS.items()
]
TABLE = Bundle(
    {"rows": 4, "header": True, "columns": COLUMNS, "notes": []},
    {str(position): np.array(cells) for position, cells in enumerate(CELLS)},
)
CODEC = {
    "origin": "names",
    "width": 4,
    "variables": [
        {"name": name, "position": position, "encoding": encoding, "gaps": False}
        for position, (name, encoding) in enumerate(ENCODINGS.items())
    ],
    "typical": {"kg": [2.5, 9.5]},
}


def test_its_table_keeps_its_spins_merged_values_and_bins():
    loaded = load(Stored(id="t"), {"t": TABLE}, 0)
    assert loaded.data.bits[loaded.row_of].tolist() == BITS
    for seed in range(5):
        codec = load_splits(Stored(id="t"), {"t": TABLE}, seed, test_fraction=0.5).codec
        assert (codec.variables[3].encoding.edges, codec.typical) == ([2.5], CODEC["typical"])


def test_its_model_reads_a_new_upload_as_it_read_the_old_one(upload):
    codec = Codec.model_validate(CODEC)
    loaded = load(Stored(id="t"), {"t": upload(FILE)}, 0, codec)
    assert loaded.data.bits[loaded.row_of].tolist() == BITS
    assert codec.condition({"spin": 1, "seed": "bb"}).bits[0].tolist() == [1, 1, 0, 0]

"""CPU time and memory to read a million rows of 20 columns in a fresh process, and to load them for training.

Run as `python benchmarks/tables.py [ROWS]`.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COLUMNS = 20
KINDS = ("bits", "votes", "floats")


def write(path: Path, rows: int) -> None:
    import numpy as np
    import pyarrow as pa
    from pyarrow import csv

    random = np.random.default_rng(0)
    draw = {
        "bits": lambda: random.integers(2, size=rows),
        "votes": lambda: pa.array(["y", "n", "?"]).take(random.choice(3, rows, p=[0.5, 0.45, 0.05])),
        "floats": lambda: pa.array(random.normal(size=rows), mask=random.random(rows) < 0.01),
    }[path.stem]
    csv.write_csv(pa.table({f"x{column}": draw() for column in range(COLUMNS)}), path)


def measure(path: Path) -> None:
    start = time.process_time()
    from qbm_engine.data.table_spec import TableOptions
    from qbm_engine.data.tables import read_table

    table = read_table(path, path.name, TableOptions())
    read = time.process_time()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024

    from qbm_engine.data.loading import load
    from qbm_engine.data.stored_spec import Stored

    load(Stored(id="table"), {"table": table}, seed=0)
    print(
        f"{path.stem:7}{path.stat().st_size / 1e6:5.0f} MB: read in {read - start:.1f} s and {peak:.0f} MB, "
        f"loaded in {time.process_time() - read:.1f} s"
    )


def main() -> None:
    match sys.argv[1:]:
        case ["write", path, rows]:
            write(Path(path), int(rows))
        case ["measure", path]:
            measure(Path(path))
        case given:
            with tempfile.TemporaryDirectory() as folder:
                for kind in KINDS:
                    path = f"{folder}/{kind}.csv"
                    for step in ["write", path, *(given or ["1000000"])], ["measure", path]:
                        subprocess.run([sys.executable, "-P", __file__, *step], check=True)


if __name__ == "__main__":
    main()

"""What a stored table holds, in plain values."""

import numpy as np

from qbm_engine.data.values import merged


def rows_of(table):
    columns = []
    for position, column in enumerate(table.document["columns"]):
        cells = [None if np.isnan(cell) else float(cell) for cell in table.arrays[str(position)]]
        if column["kind"] == "text":
            typed = column["spellings"] or column["values"]
            same = merged(typed)
            cells = [None if cell is None else same[typed[int(cell)]] for cell in cells]
        columns.append(cells)
    return [list(row) for row in zip(*columns, strict=True)]

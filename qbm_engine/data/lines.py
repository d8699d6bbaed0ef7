"""Matching a stored table's rows to the lines of its file, so that `predict` and `score` answer each line."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.data.codec import Codec
from qbm_engine.data.table_spec import Table

SKIPPED = -1


@dataclass(frozen=True)
class Lines:
    rows: Array
    """For each line, its row in the stored table, or −1 if it was skipped, as a blank line is."""
    first: int = 1
    """The file's row number of the first line."""
    id_column: str | None = None
    ids: list[str] | None = None
    """The id of each stored row, if the table has a column of ids."""

    @classmethod
    def of_table(cls, stored: Bundle, codec: Codec) -> Self:
        """The lines of a stored table. Its ids are left out if the model uses that column as data."""
        table = Table.model_validate(stored.document)
        kept = np.ones(table.rows + table.skipped_rows, bool)
        if table.skipped_rows:
            kept[stored.arrays["skipped"]] = False
        rows, names = np.where(kept, np.cumsum(kept) - 1, SKIPPED), table.names
        variables = [variable for variable in [*codec.variables, codec.target] if variable]
        if codec.origin == "names" and table.header:
            used = {names.get(variable.name) for variable in variables}
        else:
            used = {variable.position for variable in variables if len(table.columns) <= codec.width}
        if table.id_column is None or names.get(table.id_column) in used:
            return cls(rows, table.first_row)
        return cls(
            rows, table.first_row, table.id_column, stored.arrays["ids"].tobytes().decode().split("\n")
        )

    def document(self) -> Json:
        """The fields of a result that say which line each answer is for."""
        document: Json = {"row_numbers": list(range(self.first, self.first + len(self.rows)))}
        if self.ids is not None:
            document |= {
                "id_column": self.id_column,
                "ids": np.array([*self.ids, ""], object)[self.rows].tolist(),
            }
        return document

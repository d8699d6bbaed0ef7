"""A table's columns that leave codes unused, as the kernels take them."""

from collections.abc import Sequence

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import ValidCodes


class Columns:
    """The columns whose codes must stay valid. The units of one column are all free, or all fixed.

    Each row of `table` is a column's first unit, its width, and the range of rows of `values` that hold the
    spins of its valid codes.
    """

    def __init__(self, valid_codes: Sequence[ValidCodes] = ()) -> None:
        self.spins = [(units, 1.0 - 2.0 * bits) for units, bits in valid_codes]
        self.table = np.zeros((len(valid_codes), 4), np.int64)
        count, widest = (
            sum(len(it.bits) for it in valid_codes),
            max((it.bits.shape[1] for it in valid_codes), default=0),
        )
        self.values, start = np.zeros((count, widest), np.float32), 0
        for row, (units, spins) in enumerate(self.spins):
            self.table[row] = units.start, spins.shape[1], start, start + len(spins)
            self.values[start : start + len(spins), : spins.shape[1]] = spins
            start += len(spins)
        self.units = np.array(
            [unit for units, _ in valid_codes for unit in range(units.start, units.stop)], np.intp
        )

    def __len__(self) -> int:
        return len(self.table)

    def loose(self, free: Array) -> Array:
        """The free units that are in no column."""
        loose = np.ones(free.shape[-1], bool)
        loose[self.units] = False
        return np.asarray(free & loose)

    def log_sums(self, fields: Array) -> Array:
        """log Σ exp(f·s) for each independent unit. A column's sum is shared evenly among its units."""
        sums = np.logaddexp(fields, -fields)
        for units, spins in self.spins:
            sums[units] = np.logaddexp.reduce(spins @ fields[units]) / spins.shape[1]
        return np.asarray(sums)

    def bits_of_choice(self, free: Array) -> Array:
        """For each row, log₂ of the number of ways to set its free units."""
        return np.asarray(free @ (self.log_sums(np.zeros(free.shape[1])) / np.log(2))).round(6)


ANY_STRING = Columns()

"""The model in which every column is independent of the others, in closed form."""

import numpy as np

from qbm_engine.core.paulis import Terms, Z, basis_indices, bit_rows, walsh
from qbm_engine.core.protocol import Array
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import Examples, Patterns, ValidCodes
from qbm_engine.models.machine import Machine

PSEUDOCOUNT = 0.5
"""The observations that are added to every value (Krichevsky and Trofimov), so that none is impossible."""
UNUSED_CODE_GAP = 12.0
"""How many nats less likely than the rarest value a machine makes a code that is no value."""


class IndependentColumns:
    """For a classifier the class is the only column, and the features are ignored."""

    def __init__(self, codec: Codec, data: Patterns | Examples) -> None:
        self.codec, self.columns, self.logs = codec, codec.columns, []
        for column in self.columns:
            values = _values(column, data)
            shares = np.bincount(values + 1, data.weights, len(column.bits) + 1)[1:].astype(float)
            shares += PSEUDOCOUNT / data.count if data.count else 1e-9
            self.logs.append(np.log(shares / shares.sum()))

    @property
    def parameters(self) -> int:
        return sum(len(logs) - 1 for logs in self.logs)

    def row_scores(self, data: Patterns | Examples) -> Array:
        """Each row's log-likelihood. A missing cell adds nothing."""
        columns = zip(self.columns, self.logs, strict=True)
        return np.asarray(sum(np.append(logs, 0)[_values(column, data)] for column, logs in columns))

    def accuracy(self, data: Examples) -> float:
        return float(data.weights @ (data.labels == self.logs[0].argmax()))

    def machine(self) -> Machine:
        """The same distribution as a Gibbs state, given that every column has a valid code."""
        grids, coefficients = [], []
        for (units, bits), logs in zip(self.columns, self.logs, strict=True):
            width = bits.shape[1]
            if width == len(bits):  # one-hot
                letters, values = np.eye(width, dtype=np.uint8), (logs - logs.max()) / 2
            else:
                table = np.full(2**width, logs.min() - UNUSED_CODE_GAP)
                table[basis_indices(bits)] = logs
                letters, values = bit_rows(np.arange(1, 2**width), width), -walsh(table)[1:] / 2**width
            grids.append(np.pad(Z * letters, [(0, 0), (units.start, self.codec.units - units.stop)]))
            coefficients.append(values)
        weights = np.pad(np.concatenate(coefficients)[None], [(0, len(self.codec.feature_names)), (0, 0)])
        return Machine(Terms.from_grid(np.vstack(grids)), self.codec.units, weights, self.codec)


def _values(column: ValidCodes, data: Patterns | Examples) -> Array:
    """The position of each row's value among the column's, or −1 if the cell is missing."""
    if isinstance(data, Examples):
        return data.labels
    bits = data.bits[:, column.units]
    one_hot = bits.shape[1] == len(column.bits)
    values = bits.argmax(axis=1) if one_hot else basis_indices(bits)
    return np.where(data.observed[:, column.units.start], values, -1)

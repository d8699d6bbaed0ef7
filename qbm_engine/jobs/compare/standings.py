"""The scores of the models that have been trained, their paired differences, and the verdict."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from qbm_engine.core.protocol import Array, Json
from qbm_engine.data.data import Examples, Patterns
from qbm_engine.data.folds import sampling_error

CLEAR_ERRORS, SMALLEST_GAIN = 2.0, 0.005
"""A difference counts if it is more than this many of its errors, and more than this many nats."""
SIMILAR_SIZE = 1.1
"""A classical model is a fair rival of a quantum one if it has at most this many times its parameters."""


@dataclass(frozen=True)
class Entry:
    """A trained model. `row` is its line in the result's `comparison`, before the differences."""

    row: Json
    test_scores: Array
    """The log-likelihood of each distinct test row."""

    @property
    def name(self) -> str:
        return str(self.row["name"])

    @property
    def validation(self) -> float:
        return float(self.row["validation_log_likelihood"])


class Standings:
    """Models are ranked on validation rows alone. The test rows only measure them."""

    def __init__(self, entries: Sequence[Entry], test: Patterns | Examples) -> None:
        self.ranked, self.test = sorted(entries, key=lambda entry: -entry.validation), test
        self.winner = self.ranked[0]

    def difference(self, entry: Entry, other: Entry) -> tuple[float, float]:
        """The mean difference over the test rows, and its error: from the rows, and from computing each."""
        if entry is other:
            return 0.0, 0.0
        by_row = entry.test_scores - other.test_scores
        computing = [each.row.get("test_log_likelihood_error", 0.0) for each in (entry, other)]
        error = np.linalg.norm([sampling_error(by_row, self.test), *computing])
        return float(self.test.weights @ by_row), float(error)

    def table(self) -> list[Json]:
        differences = (self.difference(entry, self.winner) for entry in self.ranked)
        return [
            entry.row | {"difference": difference, "difference_error": error}
            for entry, (difference, error) in zip(self.ranked, differences, strict=True)
        ]

    def verdict(self) -> str:
        """The best quantum model is set against the best classical one of at most about its size."""
        winner = f'the winner on the validation rows is "{self.winner.name}"'
        if not (quantum := next((entry for entry in self.ranked if entry.row["quantum"]), None)):
            return f"No quantum model was trained, and {winner}."
        classical = [entry for entry in self.ranked if not entry.row["quantum"]]
        most = SIMILAR_SIZE * quantum.row["parameters"] + 1
        rival = next((entry for entry in classical if entry.row["parameters"] <= most), classical[-1])
        gain, error = self.difference(quantum, rival)
        side = "above" if gain > 0 else "below"
        finding = (
            f'"{quantum.name}" is {abs(gain):.3f} ± {error:.3f} nats per test row {side} '
            f'"{rival.name}", the best classical model up to its size'
        )
        if gain <= max(CLEAR_ERRORS * error, SMALLEST_GAIN):
            return f"A quantum model shows no clear gain on this data: {finding}, and {winner}."
        if not any(quantum.row["parameters"] <= entry.row["parameters"] + 1 for entry in classical):
            return f"The comparison is undecided: {finding}, but no classical model as large was trained."
        if self.winner is quantum:
            return f"A quantum model helps on this data: {finding}."
        return f"A quantum model helps at its size, since {finding}, but {winner}."

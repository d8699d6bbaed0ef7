"""A column's cells, as they are read."""

from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qbm_engine.core.protocol import Array
from qbm_engine.data.encodings import (
    MAX_CATEGORIES,
    MAX_NUMBER,
    folded,
)
from qbm_engine.data.reading.cells import numbers_in, tidy

MAX_WORD = 200
NUMBER, EMPTY, OTHER = range(3)


@dataclass
class Cells:
    """A column as it is read. Each cell is a number, or the code of a word."""

    words: dict[str, int] = field(default_factory=lambda: {"": EMPTY})
    spellings: dict[int, str] = field(default_factory=dict)
    familiar: dict[str, int] = field(default_factory=dict)
    """Codes by the very text of a cell."""
    numbers: list[Array] = field(default_factory=list)
    codes: list[Array] = field(default_factory=list)

    def parse(self, cells: pa.Array | Array, decimal: str | None) -> tuple[Array, Array]:
        if isinstance(cells, np.ndarray):
            numbers = cells.astype(float)
            codes = np.where(np.isnan(numbers), EMPTY, NUMBER).astype(np.int16)
            for position in np.flatnonzero(np.abs(numbers) > MAX_NUMBER):
                codes[position] = self._code(str(numbers[position]))
            return numbers, codes
        if decimal != ",":
            with suppress(pa.ArrowInvalid):
                return self._parse_familiar(cells)
        encoded = cells.dictionary_encode()
        numbers = numbers_in(encoded.dictionary, decimal)
        worded = ~(np.abs(numbers) <= MAX_NUMBER)
        codes = np.zeros(len(numbers), np.int16)
        texts = encoded.dictionary.filter(worded).to_pylist()
        codes[worded] = list(map(self._code, texts))
        if len(self.familiar) + len(texts) <= MAX_CATEGORIES:
            self.familiar.update(zip(texts, codes[worded].tolist(), strict=True))
        indices = encoded.indices.to_numpy()
        return numbers[indices], codes[indices]

    def _parse_familiar(self, cells: pa.Array) -> tuple[Array, Array]:
        """The quick way, for plain numbers and texts that were met before; raises at anything else."""
        codes = np.broadcast_to(np.int16(NUMBER), len(cells))
        if self.familiar:
            found = pc.index_in(cells, pa.array(list(self.familiar), pa.string())).fill_null(-1)
            codes = np.array([*self.familiar.values(), NUMBER], np.int16)[found.to_numpy()]
            cells = cells.filter(codes == NUMBER)
        cells[:64].cast(pa.float64())  # a cast that fails takes long over it, so try a few first
        numbers = np.zeros(len(codes))
        numbers[codes == NUMBER] = cells.cast(pa.float64()).to_numpy()
        if not np.abs(numbers).max(initial=0) <= MAX_NUMBER:
            raise pa.ArrowInvalid("A number is not finite.")
        return numbers, codes

    def _code(self, text: str) -> int:
        spelling = tidy(text)
        word = folded(spelling)
        if word not in self.words:
            if len(self.words) > 2 * MAX_CATEGORIES or len(word) > MAX_WORD:
                return OTHER
            self.words[word] = OTHER + len(self.words)
            self.spellings[self.words[word]] = spelling
        return self.words[word]

    def keep(self, numbers: Array, codes: Array) -> None:
        self.numbers.append(compact(np.where(codes == NUMBER, numbers + 0.0, np.nan)))
        self.codes.append(codes if codes.any() else np.broadcast_to(np.int16(NUMBER), len(codes)))

    def blank(self, marks: list[float]) -> None:
        """Empty the cells that hold one of these numbers, as surveys write −999."""
        for position, numbers in enumerate(self.numbers if marks else ()):
            marked = np.isin(numbers, marks)
            self.numbers[position] = compact(np.where(marked, np.nan, numbers))
            self.codes[position] = np.where(marked, EMPTY, self.codes[position])


def compact(numbers: Array) -> Array:
    """The same numbers in the narrowest type that holds them exactly."""
    with np.errstate(invalid="ignore", over="ignore"):
        for narrow in np.int8, np.float32:
            if all(np.array_equal(it.astype(narrow), it, equal_nan=True) for it in (numbers[:64], numbers)):
                return numbers.astype(narrow)
    return numbers

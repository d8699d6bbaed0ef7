"""A classical dataset's rows, read and encoded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Self

import numpy as np

from qbm_engine.core.errors import shown
from qbm_engine.core.protocol import Array, Inputs, documents
from qbm_engine.data import spec as specs
from qbm_engine.data.codec import MISSING, Codec, read
from qbm_engine.data.encodings import Ignored, key
from qbm_engine.data.examples import known_rows
from qbm_engine.data.generators import BitData, generate
from qbm_engine.data.rows import EVERY, Bits, Labeled
from qbm_engine.data.table_spec import Table
from qbm_engine.data.tabular import Tabular


class Draw(IntEnum):
    """Random data gives other rows of the same distribution for each purpose."""

    TRAINING = 0
    TEST = 1
    VALIDATION = 2


@dataclass(frozen=True)
class Unscaled:
    """Examples that wait to learn which rows are for training."""

    columns: list[Array]
    labels: Array


@dataclass(frozen=True)
class Source:
    rows: Bits | Unscaled
    codec: Codec
    notes: tuple[str, ...] = ()
    """What of the table is not modeled, for the user to read."""
    numbers: Mapping[str, Array] = field(default_factory=dict)
    """The columns that a model knows only by their bins, as the table has them."""

    @classmethod
    def of(
        cls,
        dataset: BitData | Tabular,
        inputs: Inputs,
        seed: int,
        codec: Codec | None,
        pointer: str,
        draw: Draw,
        numeric: bool = False,
    ) -> Self:
        """By a model's `codec`, or else by one that is fitted to these rows."""
        seeds = (getattr(dataset, "seed", None), codec.seed if codec else None, seed)
        seed = next(choice for choice in seeds if choice is not None)
        own = {"seed": seed if hasattr(dataset, "seed") else None}
        if not isinstance(dataset, Tabular):
            bits = generate(dataset, seed, draw)
            codec = codec or Codec.of_strings(bits.bits.shape[1]).model_copy(update=own)
            return cls(codec.adopt(bits, pointer), codec)
        table = dataset.table(documents(inputs), pointer)
        cells = _cells(dataset, table, inputs, seed, draw)
        if codec:
            positions, target = dataset.locate(codec, table, pointer)
        else:
            codec = Codec.fitted(dataset.layout(table, pointer, numeric), cells).model_copy(update=own)
            positions = [variable.position for variable in codec.variables]
            target = codec.target.position if codec.target else None
        located = list(zip(codec.variables, positions, strict=True))
        columns = [read(variable, table.columns[at], cells[str(at)], pointer) for variable, at in located]
        notes = _notes(dataset, table, codec, positions) if draw == Draw.TRAINING else ()
        if not codec.has_features:
            numbers = {it.name: cells[str(at)] for it, at in located if it.name in codec.typical}
            return cls(codec.encode(columns), codec, notes, numbers)
        labels = np.full(table.rows, MISSING)
        if codec.target and target is not None:
            labels[:] = read(codec.target, table.columns[target], cells[str(target)], pointer)
        return cls(Unscaled(columns, labels), codec, notes)

    @property
    def strata(self) -> Array:
        """Each row's class, or −1 if it lacks one. Rows of bits are all of one."""
        return np.zeros(len(self.rows), np.intp) if isinstance(self.rows, Bits) else self.rows.labels

    def encoded(self, training: Array | slice = EVERY) -> tuple[Bits | Labeled, Codec]:
        """Features are scaled by the training rows, unless the codec has scales already."""
        if isinstance(self.rows, Bits):
            return self.rows, self.codec
        codec = self.codec if self.codec.centers else self.codec.standardized(self.rows.columns, training)
        features = codec.features(self.rows.columns)
        return Labeled(features, self.rows.labels, len(codec.classes), merged=not codec.numeric), codec


def _cells(dataset: Tabular, table: Table, inputs: Inputs, seed: int, draw: Draw) -> Mapping[str, Array]:
    match dataset:
        case specs.Stored():
            return inputs[dataset.id].arrays
        case specs.Known():
            columns = list(known_rows(dataset, seed, draw).T)
        case specs.Points():
            columns = list(dataset.matrix().T)
            if dataset.labels:
                codes = {key(value): code for code, value in enumerate(table.columns[-1].values or ())}
                texts = list(map(str, dataset.labels))
                by_text = {text: codes[key(text)] for text in set(texts)}
                columns.append(np.array([by_text[text] for text in texts]))
    return {str(position): column for position, column in enumerate(columns)}


def _notes(dataset: Tabular, table: Table, codec: Codec, modeled: list[int]) -> tuple[str, ...]:
    chosen, target = dataset.selection(table, "")
    settled, notes = {*modeled, *dataset.overrides(table, ""), target}, []
    for position, column in enumerate(table.columns):
        if not chosen and position not in settled:
            reason = column.encoding.reason if isinstance(column.encoding, Ignored) else "it holds words"
            notes.append(f"Column {shown(column.name)} is not modeled: {reason}.")
    if codec.numeric and (missing := sum(table.columns[position].missing for position in modeled)):
        notes.append(f"{missing:,} missing cells were given their column's mean.")
    return tuple(notes)

"""A classical dataset's rows, read and encoded."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np

from qbm_engine.core.errors import shown
from qbm_engine.core.protocol import Array, Inputs, documents
from qbm_engine.data.codec import Codec
from qbm_engine.data.column_codes import MISSING, blank_value, read_column
from qbm_engine.data.encodings import Bins, Ignored, Listed
from qbm_engine.data.example_spec import ExampleSet
from qbm_engine.data.examples import example_rows
from qbm_engine.data.generators import BitData, generate
from qbm_engine.data.layouts import Variable
from qbm_engine.data.rows import Bits, Labeled, Subset
from qbm_engine.data.stored_spec import Points, Stored
from qbm_engine.data.table_spec import Table
from qbm_engine.data.tabular import Tabular
from qbm_engine.data.values import BLANK, TRUTH, key, spelling


class Draw(IntEnum):
    """The purpose of a set of rows. A random dataset draws different rows for each purpose."""

    TRAINING = 0
    TEST = 1
    VALIDATION = 2


@dataclass(frozen=True)
class RawColumns:
    """A table's modeled columns, before bins and scales are fitted to the training rows."""

    variables: list[Array]
    labels: Array
    """Each row's class, or −1 if it lacks one. It is 0 throughout if the model has no features."""


@dataclass(frozen=True)
class LoadedRows:
    rows: Bits | RawColumns
    codec: Codec
    fitted: bool = True
    """Whether the codec's bins and scales are already fitted."""
    weights: Array | None = None
    """The weight of each row, if the table has a column of weights. Integers count observations."""
    notes: tuple[str, ...] = ()
    """Notes for the user on which columns are not modeled, and why."""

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
        blank_row: bool = False,
    ) -> Self:
        """Read the rows by a model's `codec`, or else by a new one. `blank_row` adds an empty last row."""
        seeds = (getattr(dataset, "seed", None), codec.seed if codec else None, seed)
        seed = next(choice for choice in seeds if choice is not None)
        own = {"seed": seed if hasattr(dataset, "seed") else None}
        if not isinstance(dataset, Tabular):
            bits = generate(dataset, seed, draw)
            codec = codec or Codec.of_strings(bits.bits.shape[1]).model_copy(update=own)
            return cls(codec.checked_strings(bits, pointer), codec)
        table = dataset.table(documents(inputs), pointer)
        cells, fitted = _cells(dataset, table, inputs, seed, draw), codec is not None
        weighed_by = dataset.weights_column(table, pointer, codec)
        if codec:
            positions, target = dataset.locate(codec, table, pointer)
        else:
            codec = Codec(**dict(dataset.layout(table, pointer, numeric))).model_copy(update=own)
            positions = [variable.position for variable in codec.variables]
            target = codec.target.position if codec.target else None

        def column(variable: Variable, at: int) -> Array:
            values = read_column(
                variable, table.columns[at], cells[str(at)], cells.get(f"{at} empty"), pointer
            )
            return np.append(values, blank_value(variable)) if blank_row else values

        variables = list(map(column, codec.variables, positions))
        labels = np.full(table.rows + blank_row, MISSING if codec.has_features else 0)
        if codec.target and target is not None and table.columns[target].values != []:
            labels[: table.rows] = column(codec.target, target)[: table.rows]
        weights = None
        if weighed_by is not None:
            weights = np.pad(cells[str(weighed_by)], (0, int(blank_row)))
            weights = weights.astype(np.int64 if table.columns[weighed_by].counts else float)
        notes = _notes(dataset, table, codec, positions, weighed_by) if draw == Draw.TRAINING else ()
        return cls(RawColumns(variables, labels), codec, fitted, weights, notes)

    @property
    def strata(self) -> Array:
        """Each row's class, or −1 if it lacks one. Rows of a model without features are all of class 0."""
        return np.zeros(len(self.rows), np.intp) if isinstance(self.rows, Bits) else self.rows.labels

    @property
    def categories(self) -> list[Array]:
        """The codes of the categorical columns. A split keeps each of their values for training."""
        return [
            column
            for variable, column in self._table_columns()
            if isinstance(variable.encoding, Listed)
            and not (self.fitted or variable.reading == 1)
            and not all(key(value) in (*TRUTH, BLANK, -1) for value in variable.encoding.values)
        ]

    @property
    def numbers(self) -> dict[str, Array]:
        """The original numbers of each binned column, by the column's name."""
        return {it.name: column for it, column in self._table_columns() if isinstance(it.encoding, Bins)}

    def encoded(self, training: Subset) -> tuple[Bits | Labeled, Codec]:
        """Encode all rows. A codec that is not yet fitted is first fitted to the training rows."""
        if isinstance(self.rows, Bits):
            return self.rows, self.codec
        columns = self.rows.variables
        codec = self.codec if self.fitted else self.codec.binned(columns, training)
        if not codec.has_features:
            shares = (
                self.weights is not None and abs(self.weights.sum() - 1) < 0.01
            )  # so they are probabilities
            return replace(codec.encode(columns), sampled=not shares), codec
        codec = codec if self.fitted else codec.standardized(columns, training)
        features = codec.features(columns)
        return Labeled(features, self.rows.labels, len(codec.classes), merged=not codec.numeric), codec

    def _table_columns(self) -> list[tuple[Variable, Array]]:
        columns = self.rows.variables if isinstance(self.rows, RawColumns) else []
        return list(zip(self.codec.variables, columns, strict=False))


def _cells(dataset: Tabular, table: Table, inputs: Inputs, seed: int, draw: Draw) -> Mapping[str, Array]:
    match dataset:
        case Stored():
            return inputs[dataset.id].arrays
        case ExampleSet():
            columns = list(example_rows(dataset, seed, draw).T)
        case Points():
            columns = list(dataset.matrix().T)
            if dataset.labels:
                codes = {text: code for code, text in enumerate(dataset.label_values)}
                texts = list(map(str, dataset.labels))
                labels = dict(zip(texts, dataset.labels, strict=True))
                by_text = {text: codes[spelling(label)] for text, label in labels.items()}
                columns.append(np.array([by_text[text] for text in texts]))
    return {str(position): column for position, column in enumerate(columns)}


def _notes(
    dataset: Tabular, table: Table, codec: Codec, modeled: list[int], weights: int | None
) -> tuple[str, ...]:
    chosen, target = dataset.selection(table, "")
    settled, notes = {*modeled, *dataset.overrides(table, ""), target, weights}, []
    counted_bit_strings = table.weights and not table.header
    if weights is not None and not counted_bit_strings:
        column = table.columns[weights]
        total = f", {column.counts:,} observations in all" if column.counts else ""
        notes.append(f"Column {shown(column.name)} weighs the rows{total}.")
    for position, column in enumerate(table.columns):
        if not chosen and position not in settled:
            held = "it holds dates" if column.kind == "date" else "it holds words"
            reason = column.encoding.reason if isinstance(column.encoding, Ignored) else held
            notes.append(f"Column {shown(column.name)} is not modeled: {reason}.")
    if codec.numeric and (missing := sum(table.columns[position].missing for position in modeled)):
        notes.append(f"{missing:,} missing cells were given their column's mean.")
    return tuple(notes)

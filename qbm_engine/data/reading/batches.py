"""Collecting the batches of a long text file into columns, in little memory."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qbm_engine.core.protocol import Array
from qbm_engine.data.defaults import ID_NAME
from qbm_engine.data.reading.cells import matching, numbers_in

TEXT_ROWS = 8_192
"""At least this many rows keep their text, so the rules for headers and columns see it as typed."""


def gather(
    batches: Iterable[pa.RecordBatch], width: int, room: int
) -> tuple[list[pa.ChunkedArray], dict[int, Array]]:
    """The columns of text, and the numbers of the columns of measurements.

    A long fraction takes twice the memory as text, so it is parsed at once, and its text becomes null.
    Columns of single characters, such as bits, share their offsets, which are four fifths of their memory.
    """
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    numbers: dict[int, Array] = {}
    start = 0
    for batch in batches:
        end = start + len(batch)
        unit_offsets = pa.py_buffer(np.arange(len(batch) + 1, dtype=np.int32))
        for at, texts in enumerate(batch.columns):
            if at in numbers:
                numbers[at][start:end] = parsed = numbers_in(texts, ".")
                texts = texts.take(pa.array(np.arange(len(texts)), mask=~np.isnan(parsed)))
            elif texts.buffers()[1].equals(unit_offsets):
                texts = pa.StringArray.from_buffers(len(texts), unit_offsets, texts.buffers()[2])
            chunks[at].append(texts)
            if start < TEXT_ROWS <= end < room and _are_measurements(pa.concat_arrays(chunks[at])):
                numbers[at] = np.empty(room)
        start = end
    return [pa.chunked_array(column, pa.string()) for column in chunks], numbers


def _are_measurements(texts: pa.Array) -> bool:
    """Whether most cells are different fractions of four or more decimals, under no name of an id."""
    distinct = pc.utf8_trim_whitespace(texts).unique()
    is_fraction = matching(distinct, r"^[+-]?\d*\.\d{4,}([eE][+-]?\d+)?$")
    words = filter(None, distinct.filter(~is_fraction).to_pylist())
    return is_fraction.sum() > 0.75 * len(texts) and not any(map(ID_NAME.search, words))

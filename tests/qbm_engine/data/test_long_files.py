"""Files that are read in several batches, and whose measurements are parsed on the way."""

import numpy as np
import pytest

from qbm_engine.core.errors import SpecError
from qbm_engine.data.reading import batches
from tests.qbm_engine.data.test_tables import text

NUMBERS = np.random.default_rng(0).random(20_000)
ROWS = [[number, "ab"[at % 2], at % 3] for at, number in enumerate(NUMBERS.tolist())]
NAMES = ["x", "kind", "level"]


def with_rows(*rows, names=NAMES):
    return text([names, *ROWS[:18_000], *rows, *ROWS[18_000:]])


def with_cells(*cells, names=NAMES):
    return with_rows(*([cell, "a", 0] for cell in cells), names=names)


FILES = {
    "gaps": (with_cells("", "NA", "-", " 2.5", "$3", "-1"), {}),
    "a number as the mark": (with_cells(-999), {"missing": "-999"}),
    "thousands": (with_cells("1.234"), {"decimal": ","}),
    "ids": (with_cells("7.50000", names=["id", "kind", "level"]), {}),
    "rows that are no data": ("Title\n" + with_rows([], ["# later"], NAMES, ["", "", ""]) + "\n\n", {}),
    "a repeated name that is a number": (with_rows([400.5, "k", "l"], names=[400.5, "k", "l"]), {}),
    "totals": (with_rows() + "9.5,Total,7\nSource: us\n", {}),
    "bit strings": (text([["prob", "bits"], *([n, f"{at:015b}"] for at, n in enumerate(NUMBERS))]), {}),
}


@pytest.mark.parametrize("name", FILES)
def test_measurements_read_as_they_do_from_their_text(upload, monkeypatch, name):
    content, options = FILES[name]
    parsed = upload(content, **options)
    monkeypatch.setattr(batches, "TEXT_ROWS", 10**9)
    expected = upload(content, **options)
    assert parsed.document == expected.document
    np.testing.assert_equal(dict(parsed.arrays), dict(expected.arrays))


@pytest.mark.parametrize("cell", ["about 3", "1e200"])
def test_a_word_among_measurements_is_named_and_does_not_make_them_ids(upload, cell):
    document = upload(with_cells(cell)).document
    assert f"it holds {cell!r} among numbers" in document["columns"][0]["encoding"]["reason"]
    assert document["id_column"] is None


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("charset", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_long_file_keeps_every_number_and_its_last_accent(upload, charset, end):
    table = upload(text([NAMES, *ROWS, [0.5, "é", 0], [], []], end=end).encode(charset))
    assert table.document["skipped_rows"] == 0
    assert table.arrays["0"].tolist() == [*NUMBERS, 0.5]
    assert table.arrays["2"].tolist() == [*(row[2] for row in ROWS), 0]
    assert table.document["columns"][1]["values"] == ["a", "b", "é"]


def test_padding_and_a_long_cell_far_down_a_file_are_read(upload):
    table = upload(with_rows([0.5, ' "a"', 0], [0.5, "a", '"' + "words\n" * 200_000 + '"']))
    assert (table.document["rows"], table.document["columns"][1]["values"]) == (20_002, ["a", "b"])


def test_an_unclosed_quote_far_down_a_file_is_refused(upload):
    with pytest.raises(SpecError, match="Line 18002 has a quote"):
        upload(with_rows([0.5, "a", '"0']))

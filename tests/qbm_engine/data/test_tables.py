import gzip
import io
import json
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from qbm_engine.core.errors import SpecError
from tests.support.tables import rows_of

NAMES = ["city", "age", "score", "smoker"]
ROWS = [[["Zoë", "Oslo", "Rome"][i % 3], 20 + i * 7 % 31, i / 4, ["yes", "no"][i % 2]] for i in range(300)]


def text(rows, delimiter=",", end="\n"):
    return "".join(delimiter.join(map(str, row)) + end for row in rows)


def workbook(**sheets):
    with xlsxwriter.Workbook(file := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    return file.getvalue()


def npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def arff(rows):
    kinds = "{Zoë,Oslo,Rome}", "integer", "real", "string"
    lines = [f"@ATTRIBUTE '{name}' {kind}" for name, kind in zip(NAMES, kinds, strict=True)]
    return "\n".join(["% a comment", "@RELATION r", *lines, "@DATA", *(repr(row)[1:-1] for row in rows)])


def bomb():
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(1 << 25))
    return file.getvalue()


FORMS = {
    "plain": lambda rows: text([NAMES, *rows]),
    "tabs and CRLF": lambda rows: text([NAMES, *rows], "\t", "\r\n"),
    "spaces": lambda rows: text([NAMES, *rows], "  "),
    "decimal commas": lambda rows: text([NAMES, *rows], ";").replace(".", ","),
    "quotes after spaces": lambda rows: text([[f'"{cell}"' for cell in row] for row in [NAMES, *rows]], ", "),
    "UTF-16": lambda rows: text([NAMES, *rows]).encode("utf-16"),
    "UTF-16 without its mark": lambda rows: text([NAMES, *rows]).encode("utf-16-le"),
    "byte-order mark": lambda rows: text([NAMES, *rows]).encode("utf-8-sig"),
    "title": lambda rows: text([["Survey"], [], ["Exported", "today", "", ""], NAMES, *rows]),
    "units": lambda rows: text([NAMES, ["", "years", "points", ""], *rows]),
    "empty rows": lambda rows: text([NAMES, *rows[:5], [], [""] * 4, *rows[5:], ["  "]]),
    "header again": lambda rows: text([NAMES, *rows[:5], NAMES, *rows[5:]]),
    "totals": lambda rows: text([NAMES, *rows, ["Total", 99, 99, ""]]),
    "closing delimiter": lambda rows: text([NAMES, *rows], end=",\n"),
    "letter case": lambda rows: text([NAMES, *rows[:-4]]) + text(rows[-4:]).upper(),
    "records": lambda rows: json.dumps([dict(zip(NAMES, row, strict=True)) for row in rows]),
    "JSON Lines": lambda rows: "\n".join(json.dumps(dict(zip(NAMES, row, strict=True))) for row in rows),
    "columns": lambda rows: json.dumps(dict(zip(NAMES, zip(*rows, strict=True), strict=True))),
    "split": lambda rows: json.dumps({"columns": NAMES, "data": rows}),
    "workbook": lambda rows: workbook(cover=[["Survey"]], data=[["Title"], [], NAMES, *rows]),
    "Parquet": lambda rows: parquet(**dict(zip(NAMES, zip(*rows, strict=True), strict=True))),
    "ARFF": arff,
    "gzip": lambda rows: gzip.compress(text([NAMES, *rows]).encode()),
    "Windows-1252": lambda rows: text([NAMES, *rows]).encode("cp1252"),
    "old Mac line ends": lambda rows: text([NAMES, *rows], end="\r"),
    "title with a comma": lambda rows: text([["Survey, spring"], NAMES, *rows]),
    "padded title": lambda rows: text([["Survey", "", "", ""], ["By", "me", "", ""], NAMES, *rows]),
    "groups": lambda rows: text([["", "Person", "", "Habits"], NAMES, *rows]),
    "questions": lambda rows: text([NAMES, ["Where?", "How old?", "How good?", "Do you?"], *rows]),
    "savetxt": lambda rows: "# made by a script\n# " + text([NAMES, *rows], " "),
    "savetxt with commas": lambda rows: "# " + text([NAMES, *rows]),
    "comments": lambda rows: text([["# a, b"], NAMES, *rows[:3], ["# later"], *rows[3:]]),
    "footers": lambda rows: text(
        [NAMES, *rows, [], ["Total", 9, 9, ""], ["Source: us", "", "", ""], ["(c) me"]]
    ),
    "workbook with a footer": lambda rows: workbook(a=[NAMES, *rows, [], ["Source:", "a notebook"]]),
    "npy": lambda rows: npy(np.rec.fromrecords(rows, names=NAMES)),
}


@pytest.mark.parametrize("rows", [ROWS[:12], ROWS], ids=["short", "long"])
@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_table_reads_alike(upload, form, rows):
    table = upload(FORMS[form](rows))
    assert [column["name"] for column in table.document["columns"]] == NAMES
    assert rows_of(table) == rows


@pytest.mark.parametrize(
    ("content", "header", "rows"),
    [
        ("0,1\n1,1\n0,0\n", False, 3),
        ("a,b\n0,1\n", True, 1),
        ("0,1,2\n0,1,1\n1,0,0\n", True, 2),
        ("x,y\ny,n\nn,y\ny,y\n", True, 3),
        ("red,y,?\nblue,n,y\nred,n,n\n", False, 3),
        ("ann,1.5,2\nbob,2.5,3\n", False, 2),
        ("Report,,\n0,1,1\n1,1,0\n", False, 2),
        ("red,,\nred,1,1\nblue,1,0\n", False, 3),
        ("x,y\n0,1\n1,0\n", True, 2),
        ("t,f\n0,1\n1,0\n", True, 2),
        ("0110\n0011\n", False, 2),
        ("a,b\n?,?\n0,1\n", True, 2),
    ],
)
def test_a_header_is_told_from_data(upload, content, header, rows):
    document = upload(content).document
    assert (document["header"], document["rows"]) == (header, rows)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Y", " n", "yes", "?"], {"type": "binary", "values": ["n", "Y"]}),
        (["ja", "nein"], {"type": "binary", "values": ["nein", "ja"]}),
        (["+1", "-1"], {"type": "binary", "values": [1, -1]}),
        ([1, 1], {"type": "binary", "values": [0, 1]}),
        (["none", "mild", "severe"], {"type": "category", "values": ["mild", "none", "severe"]}),
        ([1, 3, 2, "-"], {"type": "category", "values": [1, 2, 3]}),
        ([0.5, 1.5, *[9.5] * 9], {"type": "bins", "edges": [1.5]}),
        (range(20), {"type": "ignored"}),
        ([f"user {i}" for i in range(900)], {"type": "ignored"}),
        ([*np.linspace(0, 1, 30), "about 3"], {"type": "ignored"}),
    ],
)
def test_a_column_gets_its_rule(upload, cells, expected):
    encoding = upload(text([["x", "bit"], *([cell, 0] for cell in cells)])).document["columns"][0]["encoding"]
    assert encoding.items() >= expected.items()


def test_options_settle_what_the_file_leaves_open(upload):
    assert rows_of(upload("a;b\n1,234;-9\n", decimal=",", missing="-9")) == [[1.234, None]]
    assert rows_of(upload("a;b\n1,234;NA\n", decimal=".", missing="")) == [[1234, "NA"]]
    assert rows_of(upload("x\ny\n0|é\n".encode("cp1252"), charset="cp1252", skip_rows=2, header=False)) == [
        [0, "é"]
    ]
    assert rows_of(upload(workbook(a=ROWS, b=[[1, 0]]), sheet="b")) == [[1, 0]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (lambda: "", "empty"),
        (lambda: "a,b\n", "no rows"),
        (lambda: text([NAMES, *ROWS, [1, 2]]), "line 302"),
        (lambda: text([NAMES, *ROWS, [1, 2, 3, '"no'], *ROWS]), "Line 302 has a quote"),
        (lambda: "a;b\n1,234;0\n", "decimals or thousands"),
        (lambda: "a,b\n" + "0" * 2**24, "bytes in a line"),
        (lambda: "[" * 100_000, "nested too deeply"),
        (lambda: '[{"a": [1]}]', "single value"),
        (lambda: text([[0] * 6000]), "5,000 columns"),
        (lambda: gzip.compress(b"0,1")[:-4], "complete gzip"),
        (lambda: b"%PDF-1.7", "another format"),
        (lambda: parquet(a=[1, 2])[:-9], "damaged"),
        (lambda: parquet(a=[[1], [2]]), "Flatten"),
        (lambda: "@relation r\n@attribute a real\n@data\n1,2\n", "2 in line 4"),
        (lambda: npy(np.array([{}])), "objects"),
        (lambda: npy(np.eye(9))[:-8], "complete .npy"),
        (lambda: workbook(a=ROWS)[:900], "damaged"),
        (bomb, "unpacked"),
    ],
)
def test_a_refusal_names_the_cause(upload, content, cause):
    with pytest.raises(SpecError, match=cause):
        upload(content())

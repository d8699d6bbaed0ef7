"""Each rule of the reader, on files of its kind and on ones that only look like them."""

import io
import json

import numpy as np
import pyarrow as pa
import pytest

from qbm_engine.core.errors import SpecError
from qbm_engine.data.loading import load
from qbm_engine.data.stored_spec import Stored
from tests.qbm_engine.data.test_tables import parquet, text, workbook
from tests.support.tables import rows_of

BITS = "0,1,1\n1,0,0\n1,1,0\n0,0,1\n1,0,1\n0,1,0\n"


def column_of(cells, delimiter=","):
    return text([["x", "bit"], *([cell, at % 2] for at, cell in enumerate(cells))], delimiter)


def decoded(table, codec=None, **fields):
    loaded = load(Stored(id="t", **fields), {"t": table}, 0, codec)
    return [row["x"] for row in loaded.codec.decode(loaded.data.bits[loaded.row_of])]


@pytest.mark.parametrize(
    "cells",
    [
        ["AA", "Aa", "aa"],
        ["AABB", "aabb", "AaBb"],
        ["AAA", "aaa", "AA", "aa"],
        ["mW", "MW", "kW"],
        ["T", "F", "N"],
        ["T", "t"],
        ["A", "a", "T", "t"],
        ["on", "off", "no", "ON1"],
        ["00501", "501", "12345"],
        ["3.1", "3.10", "3.2"],
        ["3.9", "3.10", "3.11"],
        ["x", "X", ""],
        ["12345678901234567890", "12345678901234567891"],
        ["Na", "K", "Li"],
        ["+", "-", "±"],
        ["5%", "10%", "more"],
    ],
    ids="|".join,
)
def test_values_stay_as_typed(upload, cells):
    assert decoded(upload(column_of(cells * 3))) == cells * 3


@pytest.mark.parametrize(
    "cells",
    [["Red", "RED", "red", "blue"], ["Y", "y", "yes", "N"], ["new york", "New York", "NEW YORK", "NY"]],
)
def test_the_usual_cases_of_a_word_are_one_value_unless_they_are_listed(upload, cells):
    table = upload(column_of(cells))
    assert decoded(table) == [cells[0]] * 3 + cells[3:]
    assert f"{cells[1]!r} as {cells[0]!r}" in table.document["warnings"][0]
    assert decoded(table, encodings={"x": {"type": "category", "values": cells}}) == cells


@pytest.mark.parametrize(
    ("trained", "given", "meant"),
    [
        (["3.1", "3.10"], ["3.10", "3.10"], "3.10"),
        (["00501", "12345"], ["12345", "12345"], "12345"),
        (["red", "blue"], ["RED", "RED"], "red"),
        (["x", ""], ["", ""], ""),
        (["AA", "Aa"], ["aa", "aa"], None),
        (["T", "F"], ["N", "N"], None),
    ],
)
def test_another_table_is_matched_to_the_values_as_typed(upload, trained, given, meant):
    codec = load(Stored(id="t"), {"t": upload(column_of(trained * 2))}, 0).codec
    if meant is None:
        with pytest.raises(SpecError, match="Unknown value"):
            decoded(upload(column_of(given)), codec)
    else:
        assert decoded(upload(column_of(given)), codec) == [meant] * 2


def test_a_blank_can_be_a_value_while_a_mark_stays_a_gap(upload):
    table = upload(column_of(["a", "", "?", "b"]))
    rule = {"x": {"type": "category", "values": ["", "a", "b"]}}
    for encodings, seen in ({}, [True, False, False, True]), (rule, [True, True, False, True]):
        loaded = load(Stored(id="t", encodings=encodings), {"t": table}, 0)
        assert loaded.data.observed[loaded.row_of, 0].tolist() == seen


def test_blanks_are_gaps_where_a_like_column_shows_both_values_and_blanks(upload):
    columns = upload("a,b,c\n1,0,0\n,1,1\n1,,0\n").document["columns"]
    assert (columns[0]["encoding"]["values"], columns[0]["missing"]) == ([0, 1], 1)


def test_a_blank_row_of_tick_boxes_is_a_row(upload):
    assert upload("a,b\nx,\n,\n,x\nx,x\n,\n").document["rows"] == 5


def test_a_spin_of_plus_one_is_the_bit_zero(upload):
    loaded = load(Stored(id="t"), {"t": upload("a,b,c\n1,-1,1\n-1,-1,1\n")}, 0)
    assert loaded.data.bits[loaded.row_of].tolist() == [[0, 1, 0], [1, 1, 0]]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %Y", '"%B %d, %Y"', "%Y-%m-%dT%H:%M:%SZ"]
)
def test_dates_are_ordered_and_come_back_as_dates(upload, form):
    days = np.array(["2024-03-01", "2023-12-25", "2024-01-02", "2024-02-29"], "M8[s]").tolist()
    table = upload(column_of([day.strftime(form) for day in days]))
    assert table.document["columns"][0]["encoding"]["edges"] == ["2024-01-02"]
    assert decoded(table) == ["2024-03-01", "2024-01-02", "2024-01-02", "2024-03-01"]
    codec = load(
        Stored(id="t", encodings={"x": {"type": "bins", "edges": ["2024-01-01"]}}), {"t": table}, 0
    ).codec
    assert [codec.condition({"x": day}).bits[0, 0] for day in ("2023-12-31", "2024-01-02")] == [0, 1]


def test_times_are_ordered_across_zones_and_halves_of_the_day(upload):
    cells = ["2024-01-01 12:30 AM", "2024-01-01 1:00 PM", "2024-01-01 12:00:00+02:00"]
    hours = (upload(column_of(cells)).arrays["0"] - 19723) * 24
    assert hours == pytest.approx([0.5, 13, 10])


def test_dates_that_go_either_way_stay_text_until_an_option_settles_them(upload):
    content = column_of(["01/02/2024", "02/01/2024", "03/01/2024"])
    assert "day_first" in upload(content).document["warnings"][0]
    assert upload(content, day_first=True).document["columns"][0]["values"][0] == "02/01/2024"


def test_missing_can_be_set_for_one_column(upload):
    table = upload("a,b\nNA,NA\nEU,-9\n-9,1\n", missing='{"A": "-9"}')
    assert rows_of(table) == [["NA", None], ["EU", -9], [None, 1]]
    with pytest.raises(SpecError, match="Unknown column 'z'"):
        upload("a,b\n0,1\n", missing={"z": "-"})


def test_thousands_with_semicolons_get_a_note(upload):
    content = column_of(["5.534", "950", "12.100"], ";")
    assert [row[0] for row in rows_of(upload(content))] == [5534, 950, 12100]
    assert "Set decimal" in upload(content).document["warnings"][0]
    assert rows_of(upload(content, decimal="."))[0][0] == 5.534
    assert rows_of(upload(column_of(["5.534", "0.125", "1.5"], ";")))[0][0] == 5.534


def test_a_workbooks_numbers_stay_themselves_beside_text_with_decimal_commas(upload):
    rows = [["a", "b"], ["1,5", 1.269], ["2,25", "1.269"], [3.5, 7]]
    assert rows_of(upload(workbook(a=rows))) == [[1.5, 1.269], [2.25, 1269], [3.5, 7]]


def test_accountants_negative_numbers_are_read(upload):
    assert [row[0] for row in rows_of(upload(column_of(["(1.5)", "2.5-", "-$3", "4%"])))] == [
        -1.5,
        -2.5,
        -3,
        4,
    ]


@pytest.mark.parametrize(
    ("top", "names"),
    [
        ("2019,2020,2021\n", ["2019", "2020", "2021"]),
        ("101,350,207\n", ["101", "350", "207"]),
        ("1,2,3\n", ["1", "2", "3"]),
        ('"1","0","2"\n', ["1", "0", "2"]),
        ("Before,,After\nx,y,x\n", ["Before: x", "Before: y", "After"]),
        ("a,a,b\nx,y,x\n", ["a: x", "a: y", "b"]),
        ("Plots, north, 2024\na,b,c\n", ["a", "b", "c"]),
        ("Plots, north, 2024\nExported in May\n\na,b,c\n", ["a", "b", "c"]),
        ("Plots,north,wet\n\na,b,c\n", ["a", "b", "c"]),
        ("Title\nSubtitle\nSite: north\n\na,b,c\n", ["a", "b", "c"]),
        ("# a b c\n", ["a", "b", "c"]),
        ("sep=,\na,b,c\n", ["a", "b", "c"]),
        ("# just a comment here\n", ["0", "1", "2"]),
    ],
)
def test_the_header_is_found(upload, top, names):
    document = upload(top + BITS).document
    assert ([column["name"] for column in document["columns"]], document["rows"]) == (names, 6)


@pytest.mark.parametrize(
    "content",
    [
        "1,2,3\n4,5,6\n7,8,9\n",
        "dose,n\n10,4\n11,5\n",
        '"0","1"\n0,1\n1,1\n0,1\n',
        'box\n""\nx\nx\n""\nx\n',
        "name,town\nann,Oslo\nbob,Rome\ncy,Rome\ndi,Rome\ned,Rome\n",
        "town,a,b\neast,x,\neast,,x\nwest,x,x\nnorth,,\n",
        "name,age\nann,unsure\nbob,3\ncy,4\ndi,5\n",
        "at,n\n10:30,1\n11:30,0\n12:30,1\n13:45,\n",
        "color,n\n#ff0000,1\n#00ff00,1\n#ff0000,0\n",
        "city\nNew York\nSan Jose\nNew York\nSan Jose\nNew York\nSan Jose\n",
        "q,a\nx,yes\ny,no\nz,no\nw,I do not really know\n",
    ],
)
def test_unusual_rows_of_data_are_not_taken_for_headers_or_footers(upload, content):
    document = upload(content).document
    assert document["rows"] == content.count("\n") - document["header"]
    assert len(document["columns"]) == content.partition("\n")[0].count(",") + 1


def test_options_overrule_the_header_and_the_footer(upload):
    content = "a,b,c\n" + BITS
    assert upload(content, header_rows=2, footer_rows=1).document["rows"] == 4
    assert upload(content + "Total,3,3\n", header_rows=0, footer_rows=0).document["rows"] == 8


def test_r_leaves_its_row_names_unnamed(upload):
    document = upload('"a" "b"\n"1" 0 1\n"2" 1 1\n"3" 1 0\n').document
    assert ([column["name"] for column in document["columns"]], document["rows"]) == (["0", "a", "b"], 3)


def test_a_header_of_thousands_of_long_names_is_read(upload):
    names = [f"a rather long name for the column number {at}" for at in range(4500)]
    document = upload(text([names, [0] * 4500, [1] * 4500])).document
    assert [column["name"] for column in document["columns"]] == names


@pytest.mark.parametrize(
    "content",
    [
        "011,5\n100,3\n",
        "state,shots\n011,5\n100,3\n",
        "count;outcome\n5;011\n3;100\n",
        json.dumps({"0 11": 5, "1 00": 3}),
        json.dumps({"counts": {"011": 5, "100": 3}, "shots": 8}),
        json.dumps([["011", 5], ["100", 3]]),
        json.dumps({"011": 0.625, "100": 0.375}),
        "bits,count\n011,2\n100,3\n011,3\n",
    ],
)
def test_bit_strings_with_counts_are_those_rows(upload, content):
    data = load(Stored(id="t"), {"t": upload(content)}, 0).data
    assert (data.bits.tolist(), data.weights.tolist()) == ([[0, 1, 1], [1, 0, 0]], [0.625, 0.375])


@pytest.mark.parametrize(
    ("content", "weights"),
    [
        ("color,Freq\na,1\nb,2\nc,3\nd,4\ne,5\nf,6\n", "Freq"),
        (",sex,n\n1,m,4\n2,f,9\n", "n"),
        ("sex,count\nm,4\nf,9\nm,2\n", None),
        ("sex,ill,Number of people\nm,no,40\nm,yes,3\nf,no,52\nf,yes,9\n", "Number of people"),
        ("sex,number of teeth\nm,32\nf,28\n", None),
        ("sex,weight\nm,80\nf,60\n", None),
        ("temp,wind,count\n1.5,2.5,4\n2.5,1.5,9\n3.5,0.5,2\n", None),
    ],
)
def test_only_a_plain_tally_is_weighed_by_default(upload, content, weights):
    document = upload(content).document
    assert document["weights"] == weights
    assert document["columns"][-2]["units"] > 0


def test_a_cross_table_with_another_name_for_its_numbers_gets_a_note(upload):
    rows = "m,no,40\nm,yes,3\nf,no,52\nf,yes,9\n"
    crossed, repeated = (upload("sex,ill,patients\n" + body).document for body in (rows, rows * 2))
    assert crossed["weights"] is None
    assert crossed["warnings"] == ["Column 'patients' is data. If it counts the rows, set weights to it."]
    assert repeated["warnings"] == []


def test_two_years_above_measurements_are_a_header_but_not_above_other_years(upload):
    assert upload("region,2022,2023\nN,12,870\nS,640,55\nN,300,910\nS,899,20\n").document["header"]
    assert not upload("ann,1990,1991\nbob,1984,1999\ncy,2001,2004\n").document["header"]


def test_parquet_is_taken_as_it_is_typed(upload):
    sizes = pa.DictionaryArray.from_arrays([2, None, 0, 1], ["S", "M", "L"], ordered=True)
    days = pa.array([3, None, 1, 2], pa.date32())
    table = upload(parquet(size=sizes, code=["10", None, "11", "Total"], day=days))
    assert [column["values"] for column in table.document["columns"]] == [
        ["S", "M", "L"],
        ["10", "11", "Total"],
        ["1970-01-02", "1970-01-03", "1970-01-04"],
    ]
    assert rows_of(table)[1] == [None] * 3


def test_utf8_with_a_stray_byte_is_refused_and_not_garbled(upload):
    with pytest.raises(SpecError, match="mixes UTF-8"):
        upload("drink,hot\ncafé,1\n".encode() + "thé,0\n".encode("cp1252"))


def test_sparse_arff_rows_are_filled(upload):
    content = "@relation r\n@attribute a {no,yes}\n@attribute 'b c' real\n@data\n{0 yes}\n{1 2.5}\n"
    assert rows_of(upload(content)) == [["yes", 0], ["no", 2.5]]


def test_savetxt_is_read_with_its_header(upload):
    np.savetxt(file := io.BytesIO(), np.eye(2), header="first second")
    table = upload(file.getvalue())
    assert ([it["name"] for it in table.document["columns"]], rows_of(table)) == (
        ["first", "second"],
        [[1, 0], [0, 1]],
    )


@pytest.mark.parametrize("counts", [{"0x0": 5, "0x3": 3}, {"counts": {"0x1A": 5}, "shots": 5}])
def test_counts_with_hexadecimal_keys_are_refused_for_that_cause(upload, counts):
    with pytest.raises(SpecError, match=r"hexadecimal key '0x.*get_counts"):
        upload(json.dumps(counts))


@pytest.mark.parametrize(
    ("content", "header"),
    [
        ("a,b\nA,B\nB,A\nA,A\n", True),
        ("a,b,c\nA,B,A\nB,A,B\n", True),
        ("a,b\nA,B\na,b\nB,A\n", False),
        ("red,blue\nRED,RED\nBLUE,BLUE\n", False),
        ("y,n\nY,N\nN,Y\n", False),
    ],
)
def test_names_that_are_values_in_another_case_get_a_warning_of_what_was_assumed(upload, content, header):
    document = upload(content).document
    assert (document["header"], document["rows"]) == (header, content.count("\n") - header)
    assert any("Set header to" in warning for warning in document["warnings"])

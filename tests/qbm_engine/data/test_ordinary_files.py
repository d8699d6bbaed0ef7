"""Files as people have them. Each trains with no options, and its samples have the right shares."""

from pathlib import Path

import pytest

from qbm_engine import solve
from qbm_engine.data.table_spec import TableOptions
from qbm_engine.data.tables import read_table

FILES = Path(__file__).parent / "files"
FRUIT = [f"Rank the fruit: {name}" for name in ("Apples", "Pears", "Plums", "Figs", "Dates")]
EXPECTED = {
    # rows, the modeled columns, and the shares of some values
    "tick-boxes-ones.csv": (20, ["town", "apples", "pears"], {("apples", 1): 0.25, ("pears", "yes"): 0.2}),
    "tick-boxes.csv": (
        16,
        ["town", "apples", "pears", "plums"],
        {("apples", "x"): 8 / 16, ("pears", "x"): 7 / 16, ("plums", "x"): 5 / 16, ("plums", ""): 11 / 16},
    ),
    "case-merged.csv": (12, ["seed", "ok"], {("seed", value): 0.25 for value in ("AA", "Aa", "aa", "BB")}),
    "padded-codes.csv": (12, ["zone", "open"], {("zone", "00501"): 1 / 3}),
    "genotype-dash.csv": (16, ["m1", "m2"], {("m1", "-"): 0}),
    "counts-table.csv": (4, ["smoker", "cough"], {("smoker", "yes"): 0.05, ("cough", "yes"): 0.08}),
    "qiskit-counts.json": (4, ["0", "1"], {("0", 1): 524 / 1024, ("1", 1): 532 / 1024}),
    "thousands-points.xlsx": (12, ["weight", "seeds"], {("seeds", 1269): 0.5}),
    "dates.csv": (200, ["day", "rain"], {}),
    "plus-minus.csv": (20, ["strand", "change"], {}),
    "title-with-comma.csv": (14, ["ripe", "bruised", "picked"], {}),
    "survey-second-header.csv": (12, ["Do you cycle?", "Do you swim?"], {("Do you swim?", "Response"): 0}),
    "survey-question-row-lost.csv": (12, ["Do you cycle?", "Do you swim?", *FRUIT], {}),
    "survey-three-headers.csv": (40, ["Q1", "Q2", "Q3"], {}),
    "numbered-header.csv": (12, ["0", "1", "2", "label"], {("2", 2): 0}),
    "one-word-header.csv": (12, ["label", "0", "1", "0 (3)"], {("label", 1): 8 / 12}),
    "savetxt-header.txt": (8, ["a", "b", "c"], {}),
    "footnote.xlsx": (14, ["plot", "height", "watered"], {("plot", "east"): 9 / 14}),
    "padded-footer.csv": (14, ["site", "frost", "depth"], {}),
    "windows-1252.csv": (12, ["drink", "hot"], {("drink", "café"): 7 / 12}),
    "table.csv.gz": (12, ["a", "b"], {}),
    "table.parquet": (12, ["a", "b"], {}),
    "weather.arff": (30, ["sky", "wet"], {}),
}


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_is_learned_as_its_owner_means_it(name):
    rows, columns, shares = EXPECTED[name]
    table = read_table(FILES / name, name, TableOptions())
    modeled = [it["name"] for it in table.document["columns"] if it["units"]]
    assert (table.document["rows"], [it for it in modeled if it != table.document["weights"]]) == (
        rows,
        columns,
    )
    if shares:
        spec = {"dataset": {"id": "t"}, "preparation": "exact", "objective": {"l2": 0}, "seed": 1}
        model = solve(spec, {"t": table}).model
        samples = solve({"type": "sample", "model_id": "m", "count": 8000, "seed": 1}, {"m": model}).document
        assert samples["columns"] == columns
        for (column, value), share in shares.items():
            assert sum(row[column] == value for row in samples["samples"]) / 8000 == pytest.approx(
                share, abs=0.02
            )


@pytest.mark.parametrize(
    ("name", "remark"),
    [
        ("tick-boxes-ones.csv", "'apples' has one value and blanks"),
        ("genotype-dash.csv", "'-' count as missing"),
        ("counts-table.csv", "'count' counts the rows"),
        ("title-with-comma.csv", "Set skip_rows"),
        ("survey-three-headers.csv", "Lines 1 to 3 make the header. Set header_rows"),
        ("footnote.xlsx", "Set footer_rows"),
    ],
)
def test_an_assumption_gets_a_note(name, remark):
    document = read_table(FILES / name, name, TableOptions()).document
    assert any(remark in note and note in document["notes"] for note in document["warnings"])

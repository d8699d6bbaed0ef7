"""`predict` and `score` answer a file line for line, in CSV files that can be read again."""

import csv
import io

import pytest

from app.spreadsheets import cell, result_table
from qbm_engine import solve
from tests.support.tables import rows_of

TRAINING = "2,1,sign\n" + "=a,0,+\n@b,1,-\n'-c,1,-\n" * 3
ASKED = "Asked today\npatient id,2,1\n007,=a,0\n,,\n\n009,@b,\n"


@pytest.fixture
def use(upload):
    def run(kind, content=None, **dataset):
        spec = {"dataset": {"id": "t", **dataset}, "preparation": "exact", "seed": 1}
        inputs = {"m": solve(spec, {"t": upload(TRAINING.replace("'-c", "''-c"))}).model}
        asked = {"dataset": {"id": "u"}} if content else {}
        inputs |= {"u": upload(content)} if content else {}
        return solve({"type": kind, "model_id": "m", "seed": 1, **asked}, inputs).document

    return run


def as_csv(result):
    header, rows = result_table(result)
    csv.writer(file := io.StringIO()).writerows(map(cell, line) for line in [header, *rows])
    return file.getvalue()


def test_a_blank_row_shifts_no_prediction(use):
    header, rows = result_table(use("predict", ASKED, target="sign"))
    first, blank, _, last = rows
    assert header == ["row", "patient id", "prediction", "p(-)", "p(+)"]
    assert (first[:3], blank[:2], last[:3]) == ((3, "007", "+"), (4, ""), (6, "009", "-"))
    assert first[4] > 0.9


def test_a_blank_row_has_no_score_and_is_filled_like_any_gap(use):
    scored = use("score", ASKED, columns=[0, 1])
    assert [score is None for score in scored["log_likelihoods"]] == [False, True, True, False]
    assert scored["row_numbers"] == [3, 4, 5, 6]
    assert [row["1"] for row in use("predict", ASKED, columns=[0, 1])["predictions"]] == [0, 1, 1, 1]


def test_samples_are_read_back_as_they_were_drawn(use, upload):
    result = use("sample")
    table = upload(as_csv(result))
    assert [column["name"] for column in table.document["columns"]] == ["2", "1", "sign"]
    assert rows_of(table) == [list(row.values()) for row in result["samples"]]
    assert {row["2"] for row in result["samples"]} == {"=a", "@b", "'-c"}
    assert not any(line.startswith(("=", "@")) or ",+" in line for line in as_csv(result).splitlines())


def test_predictions_can_be_predicted_from(use):
    first = use("predict", ASKED, columns=[0, 1])
    assert use("predict", as_csv(first), columns=[0, 1])["predictions"] == first["predictions"]


def test_predicted_bit_strings_are_read_back(upload):
    table = upload(as_csv({"predictions": ["011", "100", "011"], "row_numbers": [1, 2, 3]}))
    assert [column["units"] for column in table.document["columns"]] == [1, 1, 1, 0]

import pytest
from pydantic import TypeAdapter

from qbm_engine.core.errors import SpecError
from qbm_engine.core.parsing import parse
from qbm_engine.data.bit_spec import BarsAndStripes, Ghz, Parity
from qbm_engine.data.spec import Dataset, check_fractions
from qbm_engine.data.stored_spec import Stored

ADAPTER = TypeAdapter(Dataset)
BIT = {"kind": "number", "encoding": {"values": [0, 1]}, "units": 1, "missing": 0, "values": [0, 1]}
COLUMNS = [{"name": name, **BIT} for name in ("crime", "water", "aid")]
DOCUMENTS = {"t": {"rows": 50, "header": True, "notes": [], "columns": COLUMNS}}


@pytest.mark.parametrize(
    ("spec", "pointer", "cause"),
    [
        ({"type": "samples", "rows": ["01", "011"]}, "/rows/1", "row 1"),
        ({"type": "samples", "rows": ["0x1"]}, "/rows/0", "0, 1"),
        ({"type": "distribution", "probabilities": {"00": 1.2, "11": -0.2}}, "/probabilities/11", "negative"),
        ({"type": "distribution", "probabilities": {"0": 3}}, "/probabilities", "sum to 1"),
        ({"type": "bars_and_stripes", "rows": 1, "columns": 1, "solid": False}, "/solid", "always solid"),
        ({"type": "density_matrix", "real": [[0.5, 0.2], [0, 0.5]]}, "/real/0/1", "Hermitian"),
        ({"type": "density_matrix", "real": [[0.5, 0.9], [0.9, 0.5]]}, "/real", "semidefinite"),
        ({"type": "density_matrix", "real": [[1, 0], [0, 1]]}, "/real", "trace"),
        ({"type": "expectations", "values": {"Z": 2}}, "/values/Z", "−1 to 1"),
        ({"type": "points", "features": [[1], [2]], "labels": [0]}, "/labels", "each of 2"),
        ({"type": "parity", "units": 40}, "", "at most 10,000,000 rows"),
        ({"id": "t", "columns": ["crme"]}, "/columns/0", "Did you mean 'crime'"),
        ({"id": "t", "columns": [0, "crime"]}, "/columns/1", "once"),
        ({"id": "t", "target": 3}, "/target", "0 to 2"),
        ({"id": "t", "encodings": {"aid": {"values": [0, 2]}}}, "/encodings/aid", "Unknown value 1"),
        ({"id": "t", "encodings": {"aid": "number"}}, "/encodings/aid", "target"),
    ],
)
def test_a_refusal_points_at_the_cause(spec, pointer, cause):
    with pytest.raises(SpecError, match=cause) as refusal:
        parse(ADAPTER, spec).shape(DOCUMENTS, "")
    assert refusal.value.faults[0].pointer == pointer


def test_vast_datasets_have_a_shape():
    assert Ghz(units=10**9).shape({}, "").units == 10**9
    assert BarsAndStripes(rows=10**9, columns=10**9).shape({}, "").units == 10**18


def test_narrowing_gives_the_nearest_that_fits():
    assert BarsAndStripes(rows=4, columns=4).narrowed(7, {}) == BarsAndStripes(rows=2, columns=3)
    assert Ghz(units=10**9).narrowed(6, {}) == Ghz(units=6)
    assert Parity(units=99).narrowed(50, {}) == Parity(units=23)
    assert Stored(id="t").narrowed(2, DOCUMENTS).columns == ["crime", "water"]


def test_a_target_makes_examples():
    shape = Stored(id="t", target="aid").shape(DOCUMENTS, "")
    assert (shape.kind, shape.units, shape.features, shape.classes) == ("examples", 1, 2, 2)


def test_fractions_must_leave_rows_to_train_on():
    with pytest.raises(SpecError, match="validation_fraction"):
        check_fractions(Ghz().shape({}, ""), 0.5, 0.5)


def test_a_spec_survives_json():
    spec = parse(ADAPTER, {"id": "t", "encodings": {"a": "one_hot", "b": {"type": "bins", "count": 4}}})
    assert parse(ADAPTER, spec.model_dump(mode="json")) == spec
    assert "Stored" in ADAPTER.json_schema()["$defs"]

import numpy as np
import pytest
from qiskit.circuit.library import zz_feature_map
from qiskit.quantum_info import Statevector
from scipy.optimize import linprog

from qbm_engine.data.example_spec import AdHoc, BreastCancer, Linear
from qbm_engine.data.loading import load, load_splits


@pytest.mark.parametrize(
    ("dataset", "sizes"), [(AdHoc(), [100, 100, 50, 50]), (BreastCancer(), [159, 268, 53, 89])]
)
def test_known_sets_bring_their_own_test_rows(dataset, sizes):
    splits = load_splits(dataset, {}, 0, numeric=True)
    assert [*np.bincount(splits.train.labels), *np.bincount(splits.test.labels)] == sizes
    assert not set(splits.train.features.sum(axis=1)) & set(splits.test.features.sum(axis=1))


def test_linear_is_split_by_its_line():
    loaded = load(Linear(), {}, 0, numeric=True)
    x, y = loaded.codec.unscaled(loaded.data.features).T
    assert np.array_equal(loaded.data.labels, y > 0.6 * x - 0.2)
    assert 0.95 < np.abs([x, y]).max() <= 1


def test_one_observable_of_the_zz_states_parts_ad_hoc_in_a_later_job_too():
    first = load(AdHoc(rows=60), {}, 5, numeric=True)
    later = load(AdHoc(rows=60), {}, 6, first.codec)
    rows = first.codec.unscaled(np.vstack([first.data.features, later.data.features]))
    matrices = np.array(
        [Statevector(zz_feature_map(2).assign_parameters(row)).to_operator().data.ravel() for row in rows]
    )
    signed = (
        np.hstack([matrices.real, matrices.imag])
        * (2 * np.r_[first.data.labels, later.data.labels] - 1)[:, None]
    )
    assert linprog(np.zeros(32), -signed, np.full(120, -0.3), bounds=(-1, 1)).success

import numpy as np
import pandas as pd
import pytest
from qiskit.quantum_info import DensityMatrix, Statevector, random_density_matrix

from qbm_client import QbmError
from qbm_client.states import as_state

RELATIVE_ENTROPY = {"type": "train", "objective": "relative_entropy"}
MIXED = random_density_matrix(4, seed=1)


@pytest.mark.parametrize(
    ("data", "job"),
    [
        (MIXED.data, {"type": "train"}),
        (MIXED, {"type": "gan"}),
        (Statevector.from_label("r0"), {"type": "train"}),
        ([[0.5, 0.25], [0.25, 0.5]], {"type": "train"}),
        (pd.DataFrame(np.eye(4) / 4), {"type": "train", "objective": {"type": "relative_entropy"}}),
        (np.diag([1, 0, 0, 0]), RELATIVE_ENTROPY),
    ],
)
def test_what_can_only_be_meant_as_a_state_is_one(data, job):
    dataset = as_state(data, job)
    expected = DensityMatrix(data.to_numpy() if isinstance(data, pd.DataFrame) else data).data
    assert dataset["real"] + 1j * dataset.get("imag", 0) == pytest.approx(expected)


def test_a_square_table_stays_a_table_unless_it_is_ambiguous():
    assert as_state(np.tri(4), RELATIVE_ENTROPY) is None
    assert as_state(np.eye(4), {"type": "train"}) is None
    assert as_state(np.eye(4) / 4, {"type": "pca"}) is None
    for matrix, flaw in (np.eye(4), "trace is 4"), (np.tri(4) / 4, "not symmetric"):
        with pytest.raises(QbmError, match=f"ambiguous.*{flaw}"):
            as_state(matrix, RELATIVE_ENTROPY)

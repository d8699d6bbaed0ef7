"""Telling a density matrix from a table of numbers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from qbm_client.connection import Json
from qbm_client.errors import QbmError

if TYPE_CHECKING:
    from numpy.typing import NDArray

TOLERANCE = 0.01
"""How far from symmetric, and from a trace of 1, a matrix may be and still be meant as a state.

The service is stricter, and its refusal names the entry that is wrong.
"""


def as_state(data: Any, job: Mapping[str, Any]) -> Json | None:
    """The `density_matrix` dataset that `data` stands for in this job, or None if `data` is a table.

    Qiskit's states and complex square matrices are always states. A real square matrix is one if it is
    symmetric with a trace of 1, unless it holds only whole numbers and the objective does not ask for a
    state. With the objective `relative_entropy`, a square matrix that could be either is refused.
    """
    import numpy as np

    if hasattr(data, "purity"):  # Qiskit's DensityMatrix or Statevector
        return _dataset(np.outer(data.data, data.data.conj()) if data.data.ndim == 1 else data.data)
    if job.get("type") not in ("train", "score") or (matrix := _square_matrix(data)) is None:
        return None
    if np.iscomplexobj(matrix):
        return _dataset(matrix)
    objective = job.get("objective")
    wants_state = "relative_entropy" in (objective, isinstance(objective, Mapping) and objective.get("type"))
    symmetric = np.allclose(matrix, matrix.T, rtol=0, atol=TOLERANCE)
    fractional = (matrix != matrix.round()).any()
    if symmetric and abs(matrix.trace() - 1) <= TOLERANCE and (wants_state or fractional):
        return _dataset(matrix)
    if wants_state and (symmetric or fractional):
        flaw = f"its trace is {matrix.trace():.6g}, not 1" if symmetric else "it is not symmetric"
        raise QbmError(
            f"This {len(matrix)}×{len(matrix)} matrix is ambiguous: it could be a table of rows, or a "
            f"density matrix, though {flaw}. For a state, correct the matrix. For a table, pass "
            "client.upload(matrix)."
        )
    return None


def _square_matrix(data: Any) -> "NDArray[Any] | None":
    """`data` as an array, if it is a square matrix of finite numbers with at least two rows."""
    import numpy as np

    if isinstance(data, list | tuple):
        square = all(isinstance(row, list | tuple | np.ndarray) and len(row) == len(data) for row in data)
    else:
        square = getattr(data, "ndim", None) == 2 and data.shape[0] == data.shape[1]
    if not square or np.ma.is_masked(data) or (matrix := np.asarray(data)).ndim != 2:
        return None
    if len(matrix) < 2 or matrix.dtype.kind not in "iufc" or not np.isfinite(matrix).all():
        return None
    return matrix


def _dataset(matrix: "NDArray[Any]") -> Json:
    imaginary = {"imag": matrix.imag} if matrix.imag.any() else {}
    return {"type": "density_matrix", "real": matrix.real, **imaginary}

"""A learned Hamiltonian as files that NumPy, Qiskit and dimod load."""

import io

import numpy as np
import orjson

from qbm_engine.core.limits import DENSE_LABEL_UNITS
from qbm_engine.core.paulis import LETTERS, Terms
from qbm_engine.core.protocol import Array, Json


def exports(terms: Terms, coefficients: Array, by_label: dict[str, float] | None) -> dict[str, bytes]:
    letters = np.array(list(LETTERS), "S1")[terms.letters].view(f"S{terms.letters.shape[1]}").ravel()
    sparse = io.BytesIO()
    np.savez(
        sparse, units=terms.units, sites=terms.sites, letters=letters.astype(str), coefficients=coefficients
    )
    files = {"hamiltonian.npz": sparse.getvalue()}
    if by_label and terms.units <= DENSE_LABEL_UNITS:
        files["sparse_pauli_op.json"] = orjson.dumps(list(by_label.items()))
    if terms.diagonal and terms.weights.max() <= 2:
        files["dimod_bqm.json"] = orjson.dumps(_quadratic_model(terms, coefficients))
    return files


def _quadratic_model(terms: Terms, coefficients: Array) -> Json:
    """What dimod's `BinaryQuadraticModel.from_serializable` reads. Variable i is unit i's value of Z."""
    fields, edges = terms.weights == 1, terms.weights == 2
    return {
        "type": "BinaryQuadraticModel",
        "version": {"bqm_schema": "3.0.0"},
        "use_bytes": False,
        "index_type": "int32",
        "bias_type": "float64",
        "num_variables": terms.units,
        "num_interactions": int(edges.sum()),
        "variable_labels": list(range(terms.units)),
        "variable_type": "SPIN",
        "offset": float(coefficients[terms.weights == 0].sum()),
        "info": {},
        "linear_biases": np.bincount(terms.sites[fields, 0], coefficients[fields], terms.units).tolist(),
        "quadratic_biases": coefficients[edges].tolist(),
        "quadratic_head": terms.sites[edges, 0].tolist(),
        "quadratic_tail": terms.sites[edges, -1].tolist(),
    }

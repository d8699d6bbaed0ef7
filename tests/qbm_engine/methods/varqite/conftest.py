import numpy as np
import pytest

from qbm_engine.core.paulis import Terms
from qbm_engine.methods.method import method_for
from qbm_engine.methods.varqite.spec import Varqite


@pytest.fixture
def prepare():
    """Gives the state that VarQITE prepares with its first settings, before any refinement."""

    def prepared(hamiltonian, differentiable=False, **fields):
        terms = Terms.from_labels(hamiltonian)
        method = method_for(Varqite.model_validate(fields), terms, terms.units)
        return method.prepare(np.array([*hamiltonian.values()], float), differentiable)

    return prepared

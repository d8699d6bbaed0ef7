"""Which training jobs start from their twin, and step in the Fisher metric."""

from typing import TYPE_CHECKING

from qbm_engine.backends.spec import Statevector
from qbm_engine.core.limits import MATRIX_UNITS
from qbm_engine.core.paulis import Terms
from qbm_engine.core.structure import classical_units
from qbm_engine.data.shapes import Shape
from qbm_engine.jobs.train.checks import MAX_NATURAL_PARAMETERS
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.varqite.spec import Varqite
from qbm_engine.objectives.spec import Conditional, Likelihood, LikelihoodBound, RelativeEntropy
from qbm_engine.optimizers.spec import Lbfgs

if TYPE_CHECKING:
    from qbm_engine.jobs.train.spec import Train

FEWEST_EXACT_UNITS = 7
"""On fewer units an exact state costs less than its metric."""


def is_preconditioned(job: "Train", shape: Shape, terms: Terms) -> bool:
    """Whether L-BFGS steps in the Fisher metric, which pays where a state costs more than that does."""
    return (
        isinstance(job.optimizer, Lbfgs)
        and job.optimizer.max_iterations > 0
        and not job.objective.l1
        and len(terms) * (1 + shape.features) <= MAX_NATURAL_PARAMETERS
        and (_evolves_freely(job, shape, terms) or _has_costly_exact_state(job, shape, terms))
    )


def _evolves_freely(job: "Train", shape: Shape, terms: Terms) -> bool:
    """The twin is a cold start, which VarQITE can take only if it is free to refine its settings."""
    method = job.preparation
    return (
        shape.kind in ("patterns", "examples")
        and isinstance(method, Varqite)
        and isinstance(method.backend, Statevector)
        and not method.pinned
        and isinstance(job.objective, Likelihood | LikelihoodBound | RelativeEntropy | Conditional)
        and (terms.units <= MATRIX_UNITS or shape.kind == "patterns")
    )


def _has_costly_exact_state(job: "Train", shape: Shape, terms: Terms) -> bool:
    """Hidden units that are traced out in closed form make a state far cheaper than its metric."""
    return (
        shape.kind == "patterns"
        and isinstance(job.preparation, Exact)
        and isinstance(job.objective, Likelihood)
        and not job.model.every_string
        and terms.units >= FEWEST_EXACT_UNITS
        and (classical_units(terms, shape.units) is None or terms.units == shape.units)
    )

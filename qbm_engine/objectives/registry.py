"""Losses of a Gibbs state against data. None knows how the state was prepared."""

from qbm_engine.core.paulis import Terms
from qbm_engine.data.data import Data, Examples, Expectations, Patterns, QuantumState
from qbm_engine.objectives import spec as specs
from qbm_engine.objectives.base import Objective
from qbm_engine.objectives.bound import LikelihoodBound
from qbm_engine.objectives.conditional import Conditional
from qbm_engine.objectives.likelihood import Likelihood
from qbm_engine.objectives.relative_entropy import MomentMatching, RelativeEntropy


def objective_for(spec: specs.Objective, data: Data, terms: Terms) -> Objective:
    match spec, data:
        case specs.Likelihood(), Patterns() as patterns:
            return Likelihood(patterns)
        case specs.LikelihoodBound(), Patterns() as patterns:
            return LikelihoodBound(patterns, terms)
        case specs.RelativeEntropy(), Expectations(values=values):
            return MomentMatching(values, terms)
        case specs.RelativeEntropy(embedding=embedding), Patterns() as patterns:
            return RelativeEntropy.of_patterns(patterns, terms, pure=embedding == "pure")
        case specs.RelativeEntropy(), QuantumState(matrix=matrix):
            return RelativeEntropy.of_matrix(matrix, terms)
        case specs.Conditional(), Examples() as examples:
            return Conditional(examples)
    raise TypeError(f"The spec's checks let {type(data).__name__} through to {spec.type}.")

"""The preparation `auto`, which chooses a method by a job's sizes and the structure of its terms."""

from typing import Literal

from qbm_engine.core.capabilities import NOTHING
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import MATRIX_UNITS
from qbm_engine.core.paulis import Terms
from qbm_engine.core.structure import classical_units, obstacle_to_sampling
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.lanczos.spec import Lanczos
from qbm_engine.methods.markov_chain.cost import within_exact_reach
from qbm_engine.methods.markov_chain.spec import MarkovChain
from qbm_engine.methods.quantum_monte_carlo.spec import QuantumMonteCarlo
from qbm_engine.methods.spec import MethodSpec, Workload
from qbm_engine.methods.tensor_network.spec import TensorNetwork, is_chain
from qbm_engine.methods.varqite.spec import Varqite

VARQITE_GIBBS, VARQITE_TRAINING = 2**28, 2**22
"""The most states × amplitudes × terms² that VarQITE takes. The ansatz grows with the terms, and a stage
costs its amplitudes times its angles squared. These admit 8 and 6 units of a full transverse-field model."""
VARQITE_BRIEF_TRAINING = 2**27
"""The same for training that needs only tens of evaluations, which admits 8 units. A model with fewer terms
than a full Ising model does not get it, since it needs a much deeper ansatz to pass its check."""
LEAST_VARQITE_WORK = 2**11
"""A state counts as at least this, since even one unit takes many stages. A classifier has one per row."""
DENSE_TRAINING_UNITS, ENUMERATED_TRAINING = 9, 2**21
"""Training takes the exact state on up to DENSE_TRAINING_UNITS units. Where the terms allow enumeration, it
takes it while strings × (2 + their fields) is at most ENUMERATED_TRAINING. Hundreds of evaluations then still
take less than a minute."""
QUICK_DENSE_UNITS, QUICK_ENUMERATED = 8, 2**18
"""The same sizes up to which the exact state is also quicker than a sampler."""
BRIEF_DENSE_UNITS = 11
"""For training that needs only tens of exact states, this takes the place of both limits on units."""
SAMPLERS = MarkovChain(), QuantumMonteCarlo()


class Auto(MethodSpec):
    """The job chooses: VarQITE if it is small, then the exact state, then the method that suits its terms."""

    type: Literal["auto"] = "auto"
    offers = differentiates = ~NOTHING

    def estimate(self, work: Workload) -> Estimate:
        raise TypeError("A job must replace `auto` by one of its candidates before it estimates a method.")

    def reader(self, terms: Terms, visible: int) -> MethodSpec:
        """The method that reads a classical model which no method has trained."""
        if within_exact_reach(terms, visible):
            return Exact()
        return QuantumMonteCarlo() if obstacle_to_sampling(terms, visible) else MarkovChain()

    def quickest(self, terms: Terms, visible: int, brief: bool) -> list[MethodSpec]:
        """In order of preference, for a model that is trained only to be compared with."""
        dense = classical_units(terms, visible) is None
        quick = (
            terms.units <= (BRIEF_DENSE_UNITS if brief else QUICK_DENSE_UNITS)
            if dense
            else within_exact_reach(terms, visible, QUICK_ENUMERATED)
        )
        return [Exact(), *SAMPLERS] if quick else [*SAMPLERS, Exact()]


# Each list below is in order of preference. The first method that accepts the whole job runs it.


def varqite_for_gibbs(terms: Terms) -> list[MethodSpec]:
    return [Varqite()] if _varqite_work(terms) <= VARQITE_GIBBS else []


def varqite_for_training(terms: Terms, states: int = 1, brief: bool = False) -> list[MethodSpec]:
    """Training is `brief` if VarQITE would need only tens of evaluations for it."""
    full = len(terms) >= terms.units * (terms.units + 1) // 2
    most = VARQITE_BRIEF_TRAINING if brief and full else VARQITE_TRAINING
    return [Varqite()] if states * _varqite_work(terms) <= most else []


def for_one_state(terms: Terms) -> list[MethodSpec]:
    """A chain's bonds stay small even when it is cold. Those of wider models grow exponentially."""
    if is_chain(terms):
        return [Exact(), TensorNetwork(), Lanczos(), *SAMPLERS]
    return [Exact(), Lanczos(), *SAMPLERS, TensorNetwork()]


def for_a_curve(terms: Terms) -> list[MethodSpec]:
    """A large matrix is slower than the methods that cool one state through all temperatures."""
    if terms.diagonal or terms.units <= MATRIX_UNITS:
        return for_one_state(terms)
    cooling = [TensorNetwork(), Lanczos()] if is_chain(terms) else [Lanczos(), TensorNetwork()]
    return [*cooling, Exact(), *SAMPLERS]


def for_rows(terms: Terms, visible: int, brief: bool) -> list[MethodSpec]:
    if _trains_exactly(terms, visible) or (brief and terms.units <= BRIEF_DENSE_UNITS):
        return for_one_state(terms)
    return [*SAMPLERS, Exact(), Lanczos(), TensorNetwork()]


def for_moments(terms: Terms, visible: int) -> list[MethodSpec]:
    """The samplers come late, since their noise would limit the coefficients."""
    if _trains_exactly(terms, visible) or classical_units(terms, visible) is not None:
        return for_one_state(terms)
    quicker_first = [Lanczos(), Exact()] if terms.units > MATRIX_UNITS else [Exact(), Lanczos()]
    others = [*quicker_first, *SAMPLERS]
    return [TensorNetwork(), *others] if is_chain(terms) else [*others, TensorNetwork()]


def _varqite_work(terms: Terms) -> int:
    return max(int((2 if terms.diagonal else 4) ** terms.units * len(terms) ** 2), LEAST_VARQITE_WORK)


def _trains_exactly(terms: Terms, visible: int) -> bool:
    if classical_units(terms, visible) is None:
        return terms.units <= DENSE_TRAINING_UNITS
    return within_exact_reach(terms, visible, ENUMERATED_TRAINING)

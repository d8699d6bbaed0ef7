"""The finite-temperature Lanczos method: which vectors it takes, and when it takes more."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import asdict, replace
from functools import cached_property

import numpy as np

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array, Bundle, Json
from qbm_engine.methods.lanczos import cost
from qbm_engine.methods.lanczos.krylov import Hamiltonian, Hamiltonians
from qbm_engine.methods.lanczos.run import Run
from qbm_engine.methods.lanczos.spec import Lanczos
from qbm_engine.methods.lanczos.state import LanczosState
from qbm_engine.methods.lanczos.strings import Strings
from qbm_engine.methods.lanczos.vectors import Plan, Vectors
from qbm_engine.methods.method import Method, Task
from qbm_engine.methods.state import State

GROWTH, LEAST_GROWTH = 4, 1.5
"""A refinement multiplies the vectors by at most GROWTH. It is skipped if it could not reach LEAST_GROWTH."""
WORTH_DEFLATING = 0.1
"""Vectors are deflated if their number is at least this share of 1/Tr ρ², the number of occupied states."""
MOVED = 0.15
"""Training deflates anew once the coefficients have moved by this share of their norm."""
MOST_ROUNDS = 10


class FiniteTemperatureLanczos(Method):
    """Training keeps its vectors until it asks for better ones. Any other state is refined as it is made."""

    spec: Lanczos
    binding = True

    def __init__(self, spec: Lanczos, task: Task) -> None:
        super().__init__(spec, task.work.terms, task.work.visible)
        self.work, self.family = task.work, Hamiltonians(self.terms)
        self.own = Strings(self.terms, self.family.space)
        whole = self.family.space.dimension <= (spec.vectors or cost.SMALL_DIMENSION)
        plan, anchor = Plan(0 if whole else cost.FIRST_VECTORS), np.zeros(len(self.terms))
        if task.saved and "plan" in task.saved.document:
            plan, anchor = Plan(**task.saved.document["plan"]), task.saved.arrays["anchor"]
        self.vectors = Vectors(self.family, plan, task.seed, anchor)

    @cached_property
    def measured(self) -> Terms:
        """What each state measures as it is made. Any other term takes another pass over the vectors."""
        work = self.work
        if work.training or not (work.observables or work.curve):
            return self.terms
        labels = dict.fromkeys([*(() if work.curve else self.terms.labels), *work.observables])
        return Terms.from_labels(labels, self.terms.units)

    def prepare(self, coefficients: Array, differentiable: bool = False) -> LanczosState:
        return self._states(coefficients, np.ones(1), differentiable)[0]

    def cooled(self, hamiltonian: Array, betas: Array) -> Iterator[State]:
        coldest = betas[-1] or 1.0
        return iter(self._states(coldest * hamiltonian, betas / coldest))

    def refined(self, state: State) -> Method | None:
        assert isinstance(state, LanczosState)
        return self._refined([state]) if self.work.training else None

    def with_fewer_vectors(self, share: float) -> "FiniteTemperatureLanczos":
        """The same deflated vectors, and this share of the random ones, or as many as a state starts with."""
        count, method = self.vectors.plan.random, copy(self)
        method.vectors = copy(self.vectors)
        method.vectors.plan = replace(
            self.vectors.plan, random=min(count, max(cost.FIRST_VECTORS, int(share * count)))
        )
        return method

    def why_not_refined(self, state: State) -> str:
        return "The number of vectors is at its limit. Raise target_error, or set more vectors."

    @property
    def settings(self) -> Json:
        return {"vectors": len(self.vectors), "random_vectors": self.vectors.plan.random}

    def save(self) -> Bundle:
        return Bundle({"plan": asdict(self.vectors.plan)}, {"anchor": self.vectors.anchor})

    def _states(self, coefficients: Array, betas: Array, differentiable: bool = False) -> list[LanczosState]:
        hamiltonian, method = Hamiltonian(self.family, coefficients), self
        while True:
            run = Run(method, hamiltonian, betas, self.measured, differentiable)
            states = [LanczosState(run, position) for position in range(len(betas))]
            if self.work.training or not (better := method._refined(states)):
                return states
            method = better

    def _refined(self, states: Sequence[LanczosState]) -> "FiniteTemperatureLanczos | None":
        """The method with better vectors for these states of one run, if they need them and there are any."""
        plan, run, dimension = self.vectors.plan, states[0].run, self.family.space.dimension
        excess = np.inf if self.spec.vectors and not self.spec.target_error else max(it.miss for it in states)
        if excess <= 1 or not plan.random or plan.round == MOST_ROUNDS:
            return None
        most = self.spec.most_vectors(self.work, run.steps)
        growth = excess if excess == np.inf else np.clip(1.3 * excess**2, 2, GROWTH)
        wanted = int(min(most, growth * plan.cost))
        if most < LEAST_GROWTH * wanted:
            wanted = most
        coefficients, anchor = run.hamiltonian.coefficients, self.vectors.anchor
        moved = plan.deflated and np.linalg.norm(coefficients - anchor) > MOVED * np.linalg.norm(coefficients)
        if wanted < (plan.cost + 1 if self.spec.vectors else LEAST_GROWTH * plan.cost) and not moved:
            return None
        better = Plan(0) if dimension <= wanted else self._divided(max(wanted, plan.cost), states)
        method = copy(self)
        method.vectors = Vectors(
            self.family, replace(better, round=plan.round + 1), self.vectors.seed, coefficients
        )
        return method

    def _divided(self, count: int, states: Sequence[LanczosState]) -> Plan:
        """Half of the work goes to deflation, if any of the states is cold enough to gain by it."""
        deflated = min(count // 4, cost.most_deflated(self.family.space.size))
        cold = [state.beta for state in states if state.beta and deflated * state.purity >= WORTH_DEFLATING]
        if not cold:
            return Plan(count)
        return Plan(
            count - 2 * deflated, deflated, warmest=1.5 * cold[0], coldest=max(1.5 * cold[0], cold[-1])
        )

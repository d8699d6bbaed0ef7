"""Where a learner's circuits run: outcomes and their gradients, exact or from shots."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from qbm_engine.backends import executor_for
from qbm_engine.backends.spec import Statevector
from qbm_engine.core.protocol import Array, Bundle, Inputs, Json, Remote, documents
from qbm_engine.core.result import Report
from qbm_engine.learners import simulation
from qbm_engine.learners.gates import Gates
from qbm_engine.learners.spec import Learner

if TYPE_CHECKING:
    from qbm_engine.backends.executor import Executor
    from qbm_engine.backends.outcomes import Outcomes
    from qbm_engine.circuits.qiskit_form import QiskitForm


class Odds(NamedTuple):
    probabilities: Array
    """For each run, of each string of the measured qubits."""
    pull_back: Callable[[Array], Array]
    """The gradient of Σ weights · probabilities in the trained angles, which all runs share."""


class Exact:
    shots = None

    def run(self, gates: Gates, measured: int, trained: int = 0) -> Odds:
        """Measure so many leading qubits. The `trained` angles are the last so many."""
        states = simulation.prepare(gates)
        parts = states.reshape(len(states), -1, 2**measured, 2 ** (gates.qubits - measured))

        def pull_back(weights: Array) -> Array:
            cotangents = (2 * parts * weights[:, None, :, None]).reshape(states.shape)
            return simulation.pull_back(gates, states, cotangents, gates.size - trained)

        return Odds(np.einsum("rpma,rpma->rm", parts, parts), pull_back)

    def save(self) -> Json:
        return {}

    def report(self) -> Report:
        return Report()


class Measured:
    """Each call is one submission to the backend."""

    def __init__(self, executor: "Executor") -> None:
        self.executor, self.shots = executor, executor.shots
        self._forms: dict[object, QiskitForm] = {}

    def run(self, gates: Gates, measured: int, trained: int = 0) -> Odds:
        """The gradient is by parameter shift: half the difference between runs at ω + π/2 and ω − π/2."""
        turns = np.pi / 2 * np.eye(trained, gates.size, gates.size - trained)
        shifted = gates.angles + np.vstack([np.zeros(gates.size), turns, -turns])[:, None]
        (odds,) = self.distributions([gates.at(shifted.reshape(-1, gates.size))], measured)
        odds = odds.reshape(1 + 2 * trained, len(gates.angles), -1)
        return Odds(
            odds[0], lambda weights: np.tensordot(odds[1 : 1 + trained] - odds[1 + trained :], weights / 2)
        )

    def distributions(self, circuits: Sequence[Gates], measured: int) -> list[Array]:
        return [outcomes.probabilities() for outcomes in self._counted(circuits, measured)]

    def zeros(self, gates: Gates, measured: int) -> Array:
        """The probability that all the measured qubits read 0."""
        return self._counted([gates], measured)[0].zeros()

    def save(self) -> Json:
        """What a checkpoint's document needs."""
        return {"usage": self.executor.save()}

    def report(self) -> Report:
        return Report(details={"usage": self.executor.document()})

    def _counted(self, circuits: Sequence[Gates], measured: int) -> list["Outcomes"]:
        from qbm_engine.backends.executor import Request
        from qbm_engine.circuits.qiskit_form import in_basis

        requests = []
        for gates in circuits:
            if (key := (gates.gates, measured)) not in self._forms:
                self._forms[key] = in_basis(gates.circuit, "Z" * measured)
            requests.append(Request(self._forms[key].circuit, self._forms[key].values(gates.angles)))
        return self.executor.run(requests)


Device: TypeAlias = Exact | Measured


def device_for(spec: Learner, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Device:
    """`saved` has what the device's `save` gave."""
    if isinstance(spec.backend, Statevector):
        return Exact()
    executor = executor_for(spec.backend, spec.seed, remote, saved.document["usage"] if saved else None)
    executor.afford(spec.work(documents(inputs)).demand)
    return Measured(executor)

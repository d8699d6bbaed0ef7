"""Running a `CircuitBatch` for the probabilities of its outcomes: exactly, or from a backend's shots."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from qbm_engine.circuits.batch import CircuitBatch
from qbm_engine.core.capabilities import Quantity
from qbm_engine.core.protocol import Array, Json
from qbm_engine.core.result import Report
from qbm_engine.simulators.statevector.batch import pull_back_batch, simulate_batch

if TYPE_CHECKING:
    from qbm_engine.backends.executor import Executor
    from qbm_engine.backends.outcomes import Outcomes
    from qbm_engine.circuits.qiskit_form import QiskitForm


class StatevectorRunner:
    shots = None

    def run(self, batch: CircuitBatch, measured: int, trained: int = 0) -> Quantity:
        """For each run, the probability of each string of the first `measured` qubits.

        The pull-back gives the gradient in the last `trained` angles, which all runs share.
        """
        states = simulate_batch(batch)
        parts = states.reshape(len(states), -1, 2**measured, 2 ** (batch.qubits - measured))

        def pull_back(weights: Array) -> Array:
            cotangents = (2 * parts * weights[:, None, :, None]).reshape(states.shape)
            return pull_back_batch(batch, states, cotangents, batch.size - trained)

        return Quantity(np.einsum("rpma,rpma->rm", parts, parts), pull_back=pull_back)

    def save(self) -> Json:
        return {}

    def report(self) -> Report:
        return Report()


class ShotRunner:
    """Each call that runs circuits is one submission to the backend."""

    def __init__(self, executor: "Executor") -> None:
        self.executor, self.shots = executor, executor.shots
        self._forms: dict[object, QiskitForm] = {}

    def run(self, batch: CircuitBatch, measured: int, trained: int = 0) -> Quantity:
        """The gradient is by parameter shift: half the difference between runs at ω + π/2 and ω − π/2."""
        shifts = np.pi / 2 * np.eye(trained, batch.size, batch.size - trained)
        shifted = batch.angles + np.vstack([np.zeros(batch.size), shifts, -shifts])[:, None]
        [found] = self.distributions([batch.at(shifted.reshape(-1, batch.size))], measured)
        by_shift = found.reshape(len(shifted), len(batch.angles), -1)
        unshifted, ahead, behind = np.split(by_shift, [1, 1 + trained])
        return Quantity(unshifted[0], pull_back=lambda weights: np.tensordot(ahead - behind, weights / 2))

    def distributions(self, circuits: Sequence[CircuitBatch], measured: int) -> list[Array]:
        return [outcomes.probabilities() for outcomes in self._counted(circuits, measured)]

    def zeros(self, batch: CircuitBatch, measured: int) -> Array:
        """The probability that all the measured qubits read 0."""
        return self._counted([batch], measured)[0].zeros()

    def save(self) -> Json:
        """The usage so far, for a checkpoint's document."""
        return {"usage": self.executor.save()}

    def report(self) -> Report:
        return Report(details={"usage": self.executor.document()})

    def _counted(self, circuits: Sequence[CircuitBatch], measured: int) -> list["Outcomes"]:
        from qbm_engine.backends.executor import Request
        from qbm_engine.circuits.qiskit_form import in_basis

        requests = []
        for batch in circuits:
            if (key := (batch.gates, measured)) not in self._forms:
                self._forms[key] = in_basis(batch.circuit, "Z" * measured)
            requests.append(Request(self._forms[key].circuit, self._forms[key].values(batch.angles)))
        return self.executor.run(requests)


Runner: TypeAlias = StatevectorRunner | ShotRunner

"""What the jobs `gibbs` and `thermal_curve` share: a Hamiltonian that the user gives."""

from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from qbm_engine.core.capabilities import Capability
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import MAX_ENUMERATED_UNITS, too_large
from qbm_engine.core.pauli_fields import PauliSum, Units, leading_part, stated_width
from qbm_engine.core.paulis import Terms, X, is_identity
from qbm_engine.core.protocol import Array, Documents, Json
from qbm_engine.data.shapes import WIDEST_MODEL
from qbm_engine.jobs.boltzmann_spec import BoltzmannJob
from qbm_engine.methods.spec import Workload


class HamiltonianJob(BoltzmannJob):
    hamiltonian: PauliSum
    """The Hamiltonian H: an object of real coefficients by Pauli label, a list of [label, coefficient], or
    text such as `ZZI - 0.5 X0`."""
    units: Units | None = None
    """The number of units. It is needed only if the labels are sparse and none names the last unit."""

    @property
    def width(self) -> int:
        return stated_width(self.hamiltonian, self.units, "/hamiltonian")

    @property
    def offset(self) -> float:
        """The coefficient of the identity, which shifts the energy and nothing else."""
        return sum(value for label, value in self.hamiltonian.items() if is_identity(label))

    def acting(self) -> tuple[Terms, Array]:
        """The terms that shape the state, with their coefficients. There is always one, if only of 0."""
        acting = {
            label: value for label, value in self.hamiltonian.items() if value and not is_identity(label)
        }
        acting = acting or {"Z0": 0.0}
        return Terms.from_labels(acting, self.width), np.array(list(acting.values()))

    @abstractmethod
    def workload(self) -> Workload: ...

    def _workload_at(self, beta: float) -> Workload:
        terms, coefficients = self.acting()
        norm = beta * float(np.linalg.norm(coefficients))
        flips = (terms.weights == 1) & (terms.letters[:, 0] == X)
        transverse = beta * float(np.abs(coefficients).max(initial=0, where=flips))
        observables = self.observed_labels(terms.units)
        return Workload(
            terms, terms.units, norm, observables=observables, described=True, transverse=transverse
        )

    def _estimate(self, documents: Documents) -> Estimate:
        if (units := self.width) > WIDEST_MODEL:
            raise too_large(f"Expected at most {WIDEST_MODEL:,} units, got {units:,}.", "/hamiltonian")
        return super()._estimate(documents)

    def _method_estimate(self, documents: Documents) -> Estimate:
        self.check_offered(Capability.EXPECTATIONS | Capability.LOG_PARTITION)
        return self.preparation.estimate(self.workload())

    def _smaller(self, documents: Documents) -> Iterator[Json]:
        yield from ({"preparation": method} for method in self.preparation.smaller())
        yield {"preparation": "exact"}
        yield {"preparation": "markov_chain"}
        yield {"preparation": "quantum_monte_carlo"}
        for units in range(min(self.width - 1, MAX_ENUMERATED_UNITS), 0, -1):
            kept = leading_part(self.hamiltonian, units) or {"I" * units: 0}
            yield {"hamiltonian": kept, "units": None, "preparation": "exact", "observables": None}

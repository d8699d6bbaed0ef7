"""What a result says about one Gibbs state, as far as its method can tell."""

import numpy as np

from qbm_engine.accuracy.observables import Observed, Sums
from qbm_engine.core.capabilities import Capability, Quantity
from qbm_engine.core.limits import DENSE_LABEL_UNITS, MATRIX_UNITS, MAX_DENSE_UNITS
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.core.result import Figures, Report, Source, npy
from qbm_engine.core.structure import classical_units
from qbm_engine.jobs.hamiltonian_spec import HamiltonianJob
from qbm_engine.methods.state import State
from qbm_engine.models.exports import exports

INLINE_UNITS = 12
"""Up to this many visible units, the result's JSON lists the probability of every string."""
CHECKPOINT_NUMBERS = 2**18
"""A checkpoint's result leaves out larger artifacts, which would take longer to store than to compute."""


def by_string(probabilities: Array) -> dict[str, float]:
    units = len(probabilities).bit_length() - 1
    return {f"{i:0{units}b}": p for i, p in enumerate(probabilities.tolist())}


def given_hamiltonian(spec: HamiltonianJob) -> Report:
    """The Hamiltonian of a spec as trained models show theirs. Sparse labels leave out its width."""
    terms = Terms.from_labels(spec.hamiltonian, spec.width)
    coefficients = np.array([*spec.hamiltonian.values()])
    by_label = terms.by_label(coefficients)
    files = exports(terms, coefficients, by_label) if terms.units > DENSE_LABEL_UNITS else {}
    return Report(details={"hamiltonian": by_label}, artifacts=files)


def describe(
    state: State,
    observables: Sums,
    final: bool,
    hamiltonian: Array | None = None,
    beta: float = 1.0,
    offset: float = 0.0,
) -> Report:
    """The state is that of β(H + offset), and `hamiltonian` holds the coefficients of H if β is not 1."""
    offers, metrics = state.method.offers, {}
    own = state.coefficients if hamiltonian is None else hamiltonian
    if Capability.EXPECTATIONS | Capability.LOG_PARTITION in offers:
        metrics = thermodynamics(state, own, beta, offset)
    report = Report([Figures(metrics)], details={"probabilities": None}) + state.report(beta, offset)
    observed = Observed(state, observables, described=hamiltonian is not None)
    if metrics and (reference := observed.reference) and not state.quality:
        exact = {
            "energy": float(reference.energy(own).value + offset),
            "log_partition": float(reference.log_partition().value - beta * offset),
        }
        report += Report([Figures(exact, Source.REFERENCE)])
    if Capability.PROBABILITIES in offers:
        report += _distribution(state, final)
    if Capability.DENSITY_MATRIX in offers:
        report += _density_matrix(state, final)
    return report + observed.report()


def thermodynamics(state: State, hamiltonian: Array, beta: float, offset: float) -> dict[str, Quantity]:
    """The energy, log Z and entropy of the state of β(H + offset). `hamiltonian` has H's coefficients."""
    energy, log_partition = state.energy(hamiltonian), state.log_partition()
    return {
        "energy": Quantity(energy.value + offset, energy.error),
        "log_partition": Quantity(log_partition.value - beta * offset, log_partition.error),
        "entropy": Quantity(state.entropy(), state.entropy_error()),
    }


def _distribution(state: State, final: bool) -> Report:
    found, details = state.frequencies(), {}
    if state.visible <= INLINE_UNITS:
        listed = {"probabilities": found.value, "standard_errors": found.error}
        details = {name: by_string(values) for name, values in listed.items() if values is not None}
    kept = final or 2**state.visible <= CHECKPOINT_NUMBERS
    return Report(details=details, artifacts={"probabilities.npy": npy(found.value)} if kept else {})


def _density_matrix(state: State, final: bool) -> Report:
    units = state.terms.units
    widest = MAX_DENSE_UNITS if classical_units(state.terms, state.visible) is None else MATRIX_UNITS
    kept = units <= widest and (final or 4**units <= CHECKPOINT_NUMBERS)
    return Report(artifacts={"density_matrix.npy": npy(state.density_matrix())} if kept else {})

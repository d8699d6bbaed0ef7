"""What VarQITE asks of a backend. A spec's estimate and the worker's true count both come from here."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

from qbm_engine.backends.demand import Demand
from qbm_engine.backends.sampling_spec import Runs, Sampling
from qbm_engine.circuits.ansatz import from_hamiltonian
from qbm_engine.circuits.circuit import Circuit
from qbm_engine.circuits.decomposition import plain_gates
from qbm_engine.circuits.shift_circuits import MAX_MEASURED_ANGLES, ShiftCircuits, measurement_bases
from qbm_engine.core.capabilities import NOTHING, Capability
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import too_large
from qbm_engine.core.paulis import Terms
from qbm_engine.core.structure import independent
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.varqite import settings_spec as varqite

MAX_TOMOGRAPHY_UNITS = 5
CHEAP_TOMOGRAPHY_UNITS = 3
MAX_OVERESTIMATE = 6
"""The guess at the stages that open settings will need is too high by at most this factor."""
HIDDEN_LAYERS = 2
FEEDBACK_ROUNDS = (4, 2, 1)
"""The rounds of feedback, and the fewer that a cap may leave. IBM takes five submissions a minute."""
FEEDBACK_EVALUATIONS = 200
"""About how many losses feedback computes on the statevector."""


def readout_terms(terms: Terms, observables: tuple[str, ...]) -> Terms:
    """The terms that are measured in every final state."""
    return Terms.from_labels(dict.fromkeys([*terms.labels, *observables]))


def needs_tomography(work: Workload, backend: Sampling) -> bool:
    """Whether the loss is computed from the visible units' matrix, and not just from means.

    Means alone cannot show how far a noisy state is from a quantum state, so a small one is measured whole.
    """
    by_means = Capability.LOG_PARTITION in work.needs and work.by_matrix
    cheap = backend.noisy and backend.runs != "evolution" and work.terms.units <= CHEAP_TOMOGRAPHY_UNITS
    return Capability.DENSITY_MATRIX in work.needs or (by_means and cheap)


def measures_loss(work: Workload, backend: Sampling) -> bool:
    """Whether shots of the final state give the loss. They cannot give one that is computed from log Z."""
    return _by_strings(work) or needs_tomography(work, backend)


def demand(work: Workload, backend: Sampling, circuit: Circuit, stages: int) -> Demand:
    """The circuits for all of a job's evaluations, if an evolution has that many stages.

    The first stage is free: the circuit's start is a stabilizer state, which is known in advance.
    """
    terms = work.terms
    bases = len(measurement_bases(readout_terms(terms, work.observables), computational=True)[0])
    versions = 1 + backend.zero_noise_extrapolation
    readout = replace(_one_circuit(circuit), circuits=work.states * bases * versions)
    tomography_bases = 3**work.visible if needs_tomography(work, backend) else 1
    each = replace(readout, circuits=(tomography_bases - 1) * versions, submissions=int(tomography_bases > 1))
    shifted = _by_strings(work) and not terms.on(0, work.visible).diagonal
    differentiated = work.gradient and (shifted or tomography_bases > 1)
    if differentiated:
        each += replace(readout, circuits=2 * circuit.size * tomography_bases)
    if stages > 1:
        shift_circuits = ShiftCircuits(circuit, terms)
        largest = readout.there_and_back() if len(shift_circuits.overlaps[0].first) else readout
        for circuits in shift_circuits.stage_circuits, differentiated and shift_circuits.pull_back_circuits:
            each += replace(largest, circuits=circuits, submissions=int(circuits > 0)).times(stages - 1)
    total = readout + each.times(work.states)
    if backend.runs == "evolution" and (clamped := _clamped_terms(work)):
        rows = Workload(clamped, 0, states=work.rows)
        total += demand(rows, backend, from_hamiltonian(clamped, HIDDEN_LAYERS, False), stages)
    total = total.times(work.evaluations)
    if Capability.BATCHES in work.needs:  # a classifier's result has the average row, and the held-out ones
        for states in 1, *work.held_out:
            total += demand(
                replace(work, needs=NOTHING, states=states, evaluations=1), backend, circuit, stages
            )
    return replace(total, draws=work.draws)


def readout_demand(work: Workload, backend: Sampling, circuit: Circuit, rounds: int = 0) -> Demand:
    """The circuits when the angles come from the statevector: rounds of feedback, and the final state."""
    final = demand(replace(work, evaluations=1, gradient=False), backend, circuit, 1)
    if _by_strings(work):
        each = replace(_one_circuit(circuit), circuits=work.states)
    else:
        each = replace(final, submissions=1)
    return replace(each.times(rounds) + final, draws=work.draws)


def feedback_budget(
    work: Workload, backend: Sampling, circuit: Circuit, fits: Callable[[Demand, int], bool]
) -> tuple[int, int] | None:
    """The rounds and shots that fit, or None if the job has no feedback.

    Rounds are given up before shots are, since a round with few shots corrects for their noise.
    """
    if backend.runs == "readout" or work.evaluations == 1:
        return None
    if backend.runs is None and not measures_loss(work, backend):
        return None  # the device could not show whether feedback had lowered the loss
    choices = [
        (rounds, shots) for shots in backend.running("feedback").shot_choices for rounds in FEEDBACK_ROUNDS
    ]
    fitting = (each for each in choices if fits(readout_demand(work, backend, circuit, each[0]), each[1]))
    return next(fitting, choices[-1] if backend.runs else None)


def affords_evolution(
    work: Workload, ansatz: varqite.Ansatz, integrator: varqite.Integrator, backend: Sampling
) -> bool:
    """Whether every step is measured, where `runs` is open."""
    backend = backend.running("evolution")
    try:
        return backend.affords(_evolution_demands(work, ansatz, integrator, backend)[0])
    except SpecError:
        return False


def estimate(
    work: Workload, ansatz: varqite.Ansatz, integrator: varqite.Integrator, backend: Sampling, local: Estimate
) -> Estimate:
    """The cost on a backend. `local` is the job's cost on the statevector, where its settings are chosen."""
    if Capability.DENSITY_MATRIX in work.needs and work.visible > MAX_TOMOGRAPHY_UNITS:
        raise too_large(
            f"With hidden units, this loss needs the whole state of the {work.visible} visible ones. "
            f"On circuits the limit is {MAX_TOMOGRAPHY_UNITS}."
        )
    if backend.runs == "feedback" and not work.training:
        message = 'Feedback is a way to train, and this job trains nothing. Use "readout", or leave it out.'
        raise SpecError(Fault("/preparation/backend/runs", message))
    runs: Runs = backend.runs or "readout"
    if not (backend.runs or work.training) and affords_evolution(work, ansatz, integrator, backend):
        runs = "evolution"
    seconds = local.seconds
    if runs == "evolution":
        guess, least = _evolution_demands(work, ansatz, integrator, backend.running(runs))
    else:
        circuit, rounds = _shallow(ansatz).circuit(work.terms), 0
        if work.training and (budget := feedback_budget(work, backend, circuit, backend.fits)):
            runs, rounds = "feedback", budget[0]
            seconds += FEEDBACK_EVALUATIONS * local.evaluation_seconds
        least = readout_demand(work, backend, circuit, rounds)
        guess = readout_demand(work, backend, _likely(work, ansatz, backend).circuit(work.terms), rounds)
    cost = backend.running(runs).estimate(guess, "/preparation/backend", least)
    return cost.model_copy(
        update={
            "memory_bytes": cost.memory_bytes + local.memory_bytes,
            "seconds": cost.seconds + seconds,
            "evaluation_seconds": cost.evaluation_seconds / (work.evaluations if runs == "evolution" else 1),
        }
    )


def _evolution_demands(
    work: Workload, ansatz: varqite.Ansatz, integrator: varqite.Integrator, backend: Sampling
) -> tuple[Demand, Demand]:
    """A guess at the demand of measuring every step, and a lower bound on it."""
    shallow, likely = _shallow(ansatz), _likely(work, ansatz, backend)
    if (angles := shallow.size(work.terms)) > MAX_MEASURED_ANGLES:
        message = f"Expected at most {MAX_MEASURED_ANGLES} angles to measure, got {angles:,}."
        raise too_large(message, "/preparation")
    likely = likely if likely.size(work.terms) <= MAX_MEASURED_ANGLES else shallow
    stages = _stages(integrator, work.norm)
    fixed = isinstance(integrator, varqite.FixedSteps) and integrator.pinned
    fewest = stages if fixed else math.ceil(stages / MAX_OVERESTIMATE)
    return (
        demand(work, backend, likely.circuit(work.terms), stages),
        demand(work, backend, shallow.circuit(work.terms), fewest),
    )


def _shallow(ansatz: varqite.Ansatz) -> varqite.Ansatz:
    """The smallest ansatz that the spec allows."""
    if isinstance(ansatz, varqite.AutoAnsatz):
        return varqite.HamiltonianAnsatz(layers=1)
    if "layers" in type(ansatz).model_fields:
        return ansatz.model_copy(update={"layers": getattr(ansatz, "layers", None) or 1})
    return ansatz


def _likely(work: Workload, ansatz: varqite.Ansatz, backend: Sampling) -> varqite.Ansatz:
    """A guess at the ansatz that planning will choose. Under noise, a second layer seldom pays."""
    strong = work.norm > (2 if work.terms.units <= 2 else 1)
    return ansatz if strong and not backend.noisy else _shallow(ansatz)


def _stages(integrator: varqite.Integrator, norm: float) -> int:
    """A guess at the stages that planning will choose, which grow with the Hamiltonian's norm."""
    steps = min(max(math.ceil(3.5 * norm), 1), 60)
    if isinstance(integrator, varqite.FixedSteps):
        return integrator.stages or integrator.stages_per_step * math.ceil(steps / integrator.stages_per_step)
    return 3 * min(steps, 20) if integrator.pinned else steps


def _by_strings(work: Workload) -> bool:
    return bool(work.needs & (Capability.LOG_PROBABILITIES | Capability.PROBABILITIES))


def _clamped_terms(work: Workload) -> Terms | None:
    """Under `likelihood_bound`, joined hidden units have a state for each row, with these terms."""
    terms, visible = work.terms, work.visible
    if Capability.LOG_PARTITION not in work.needs or terms.units == visible:
        return None
    inner = terms.on(visible, terms.units)
    factors = inner[(terms.on(0, visible).flips == 0) & (inner.weights > 0)].distinct()[0]
    return None if independent(factors) else factors


def _one_circuit(circuit: Circuit) -> Demand:
    """Under Z terms alone the ancillas take part only in the last gates, which a measurement leaves out."""
    gates, depths = plain_gates(circuit), [0] * circuit.qubits
    on_units = list(takewhile(lambda gate: max(gate.qubits) < circuit.pairs, gates))
    idle = circuit.pairs if len(gates) - len(on_units) == circuit.pairs else 0
    gates = on_units if idle else gates
    for gate in gates:
        depth = 1 + max(depths[qubit] for qubit in gate.qubits)
        for qubit in gate.qubits:
            depths[qubit] = depth
    pairs = [frozenset(gate.qubits) for gate in gates if len(gate.qubits) == 2]
    neighbors = Counter(qubit for pair in set(pairs) for qubit in pair)
    linear = len(set(pairs)) < circuit.qubits - idle and max(neighbors.values(), default=0) <= 2
    sizes = {"two_qubit_gates": len(pairs), "depth": max(depths) + 1}
    return Demand(circuit.qubits, 1, 1, len(gates), **sizes, linear=linear, idle=idle)

"""What VarQITE along a line asks of a backend, and what it measures there."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, cast

from qbm_engine.backends.demand import Demand
from qbm_engine.backends.sampling_spec import Runs, Sampling
from qbm_engine.backends.spec import Aer
from qbm_engine.circuits import lines
from qbm_engine.circuits.circuit import Circuit
from qbm_engine.circuits.parallel_shifts import ParallelShifts
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import too_large
from qbm_engine.core.paulis import Terms
from qbm_engine.methods.spec import Workload
from qbm_engine.methods.varqite import settings_spec as specs
from qbm_engine.methods.varqite.banded import cost as simulation
from qbm_engine.methods.varqite.banded.spec import MAX_CROSSINGS, ansatzes, circuit_for, simulable
from qbm_engine.methods.varqite.measured.cost import readout_demand
from qbm_engine.simulators.mps.line import line_for

if TYPE_CHECKING:
    from qbm_engine.methods.varqite.spec import Varqite

FINAL_REPEATS = 16
"""After a measured evolution the state is read this often, so that its shots add little to the error."""
LONGEST_STEP = 0.4
"""The longest Runge–Kutta step, in β√(Σθ²/units). Longer ones bias the energy by over 0.5%."""
ENOUGH_UNIT_SHOTS = 200_000
"""From this many units × shots, the noise of an evolution moves its energy by less than about 0.3%."""
MAX_MEASURED_ANGLES = 500
IDEAL_QUBIT_RUNS = 100_000
"""On Aer, an open `runs` measures every step if circuits × qubits is at most this: about half a minute."""
FEWEST_CIRCUITS = 100
"""Hardly any stage has fewer circuits. If a backend cannot afford even these, they are not counted
exactly."""


def running(spec: "Varqite", runs: Runs) -> "Varqite":
    return spec.model_copy(update={"backend": cast(Sampling, spec.backend).running(runs)})


def choices_of_runs(spec: "Varqite", work: Workload) -> list["Varqite"]:
    """The spec with each `runs` that it may take, the likeliest first.

    Left open, every step is measured if the cap allows that at full shots, or if nothing else can run.
    """
    if cast(Sampling, spec.backend).runs:
        return [spec]
    measuring, reading = running(spec, "evolution"), running(spec, "readout")
    if work.training:
        return [reading]
    if not simulable(reading, work.terms):
        return [measuring]
    return [measuring, reading] if _affords(measuring, work) else [reading]


def _affords(spec: "Varqite", work: Workload) -> bool:
    backend = cast(Sampling, spec.backend)
    stages = likely_stages(spec.integrator, backend, work)

    def fits(needed: Demand) -> bool:
        if isinstance(backend, Aer):
            return needed.circuits * needed.qubits <= IDEAL_QUBIT_RUNS
        return backend.fits(needed, backend.shot_choices[0])

    if not fits(Demand(2 * work.terms.units, FEWEST_CIRCUITS * (stages - 1))):
        return False
    circuit = circuit_for(spec, ansatzes(spec, work.terms)[0], work.terms)
    return circuit.size <= MAX_MEASURED_ANGLES and fits(demand(backend, work, circuit, stages))


@lru_cache(4)
def parallel_shifts(circuit: Circuit, terms: Terms) -> ParallelShifts:
    return ParallelShifts(circuit, terms, line_for(terms))


def demand(backend: Sampling, work: Workload, circuit: Circuit, stages: int) -> Demand:
    """The circuits of one state. A simulation gives the first stage, at the Bell pairs, if there is one."""
    crossings = int(lines.crossings(circuit, line_for(work.terms)).max(initial=0))
    simulated = crossings <= MAX_CROSSINGS
    final = replace(readout_demand(work, backend, circuit), bond=2**crossings if simulated else None)
    if backend.runs != "evolution":
        return final
    circuits = parallel_shifts(circuit, work.terms).stage_circuits
    stage = replace(final.there_and_back(), circuits=circuits, submissions=1)
    final = replace(final, circuits=FINAL_REPEATS * final.circuits)
    return final + stage.times(stages - simulated) if stages > simulated else final


def likely_stages(integrator: specs.Integrator, backend: Sampling, work: Workload) -> int:
    """A guess at the stages that planning will choose, which grow with β√Σθ² on a unit."""
    if isinstance(integrator, specs.FixedSteps) and integrator.pinned:
        return integrator.stages
    return specs.RungeKutta4.stages_per_step * fewest_steps(backend, work)


def fewest_steps(backend: Sampling, work: Workload) -> int:
    """Where circuits cost nothing, a short line takes twice the steps, which averages out their noise."""
    averaged = isinstance(backend, Aer) and work.terms.units * backend.shots < ENOUGH_UNIT_SHOTS
    return max(1, math.ceil((1 + averaged) * work.norm / work.terms.units**0.5 / LONGEST_STEP))


def estimate(spec: "Varqite", work: Workload) -> Estimate:
    simulation.check(spec, work)
    spec, terms = choices_of_runs(spec, work)[0], work.terms
    backend, circuit = cast(Sampling, spec.backend), circuit_for(spec, ansatzes(spec, terms)[0], terms)
    if backend.runs == "feedback" or (work.training and spec.noisy):
        message = 'Past the statevector, there is no feedback, and training is simulated. Use "readout".'
        raise SpecError(Fault("/preparation/backend/runs", message))
    fixed = isinstance(spec.integrator, specs.FixedSteps) and spec.integrator.pinned
    if work.training or simulable(spec, terms):  # training is always simulated, or else refused there
        local = simulation.estimate(spec, work)
    elif spec.noisy and fixed and not (spec.ansatz.grows or spec.target_fidelity):
        local = simulation.reference_estimate(spec, work)
    else:
        raise too_large(
            f"{simulation.too_entangling(spec, terms)} To measure every step with no simulation, pin the "
            "ansatz's layers and the steps of euler or rk4, and leave runs and target_fidelity out.",
            "/preparation",
        )
    if spec.noisy and circuit.size > MAX_MEASURED_ANGLES:
        message = f"Expected at most {MAX_MEASURED_ANGLES} angles to measure, got {circuit.size:,}."
        raise too_large(message, "/preparation")
    guess = demand(backend, work, circuit, likely_stages(spec.integrator, backend, work))
    cost = backend.estimate(
        guess, "/preparation/backend", None if fixed else demand(backend, work, circuit, 2)
    )
    return cost.model_copy(
        update={
            "memory_bytes": cost.memory_bytes + local.memory_bytes,
            "seconds": cost.seconds + local.seconds,
        }
    )

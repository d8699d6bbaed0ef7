"""Samples the lattice of `lattice.py` with other tools. That script calls this one.

It needs an environment of its own, with benchmarks/peers.txt installed.

    python lattice_peers.py PEER BETA RUNS

Prints a JSON list with the CPU seconds and the mean ZZ of each independent run. A run's first sweeps bring it
to equilibrium, and are neither measured nor charged.
"""

import contextlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

SIDE, FIELD = 16, 3.04
SITES = np.arange(SIDE**2).reshape(SIDE, SIDE)
EDGES = np.sort(
    [pair for axis in (0, 1) for pair in zip(SITES.flat, np.roll(SITES, 1, axis).flat, strict=True)]
)


def mean_zz(spins):
    return float((spins[:, EDGES[:, 0]] * spins[:, EDGES[:, 1]]).mean())


def dwave(beta, seed, warm=300, sweeps=1500):
    import dimod
    from dwave.samplers import PathIntegralAnnealingSampler

    model = dimod.BQM(dict.fromkeys(range(SITES.size), 0), {}, 0, "SPIN")
    model.add_quadratic_from((*edge, -1) for edge in EDGES.tolist())
    fields, start = np.full(warm + sweeps, beta), time.process_time()
    schedule = {"beta_schedule_type": "custom", "Hp_field": fields, "Hd_field": FIELD * fields}
    reads = PathIntegralAnnealingSampler().sample(model, schedule_sample_interval=1, seed=seed, **schedule)
    seconds = (time.process_time() - start) * sweeps / (warm + sweeps)
    return seconds, mean_zz(reads.info["statistics"].reshape(-1, SITES.size)[warm:])


def openjij(beta, seed, warm=30, sweeps=100):
    """Its weight is exp(−β(s·H_Z + (1 − s)·H_X)), so s = 1/2 needs 2β. Spins are halves of Pauli matrices."""
    from openjij import cxxjij

    graph, step = cxxjij.graph.Sparse(SITES.size), cxxjij.utility.TransverseFieldSchedule()
    for first, second in EDGES.tolist():
        graph[first, second] = -4.0
    step.one_mc_step, step.updater_parameter = (
        1,
        cxxjij.utility.TransverseFieldUpdaterParameter(2 * beta, 0.5),
    )
    system, spins = cxxjij.system.make_continuous_time_ising([1] * SITES.size, graph, 2 * FIELD), []
    start = time.process_time()
    for own in np.random.default_rng(seed).integers(2**31, size=warm + sweeps).tolist():
        cxxjij.algorithm.Algorithm_ContinuousTimeSwendsenWang_run(system, own, [step])
        spins.append(cxxjij.result.get_solution(system))
    return (time.process_time() - start) * sweeps / (warm + sweeps), mean_zz(np.array(spins[warm:]))


def alps(beta, seed, warm=50, sweeps=250):
    """The loop algorithm. Its spins are halves of Pauli matrices."""
    import pyalps

    model = {"LATTICE": "square lattice", "L": SIDE, "MODEL": "spin", "local_S": 0.5, "Jz": -4, "Jxy": 0}
    run = {"ALGORITHM": "loop", "THERMALIZATION": warm, "SWEEPS": sweeps, "SEED": seed}
    parameters = model | run | {"Gamma": 2 * FIELD, "T": 1 / beta, "MEASURE[Correlations]": "true"}
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        inputs, start = pyalps.writeInputFiles("run", [parameters]), os.times().children_user
        pyalps.runApplication("loop", inputs)
        seconds = (os.times().children_user - start) * sweeps / (warm + sweeps)
        [[found]] = pyalps.loadMeasurements(pyalps.getResultFiles(prefix="run"), "Spin Correlations")
    return seconds, 4 * float(np.mean([found.y[distance].mean for distance in (1, SIDE)]))


PEERS = {"dwave-samplers": dwave, "openjij": openjij, "pyalps": alps}

if __name__ == "__main__":
    peer, beta, runs = PEERS[sys.argv[1]], float(sys.argv[2]), int(sys.argv[3])
    print(json.dumps([peer(beta, seed) for seed in range(1, runs + 1)]))

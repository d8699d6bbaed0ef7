"""A `gibbs` job on a 16×16 transverse-field lattice at Γ/J = 3.04, beside the peers of `lattice_peers.py`.

    OMP_NUM_THREADS=1 python -m benchmarks.lattice PEERS [--beta 1 4] [--runs 32] [--jobs 2]

PEERS is the Python of an environment with benchmarks/peers.txt installed. The cost is CPU time × the squared
error of the mean nearest-neighbor ZZ, which is in proportion to the time to reach any given error. A peer's
error is the spread of its independent runs, and a job's that of its 16 independent populations. The job also
anneals for log Z, which no peer gives, so its sampling stage has a row of its own.
"""

import argparse
import json
import subprocess
import time
from unittest.mock import patch

import numpy as np

from benchmarks import lattice_peers
from benchmarks.lattice_peers import EDGES, FIELD, PEERS, SITES
from qbm_engine import solve
from qbm_engine.methods.sampling.ensemble import Ensemble

BONDS = [f"Z{first} Z{second}" for first, second in EDGES]
HAMILTONIAN = dict.fromkeys(BONDS, -1) | {f"X{site}": -FIELD for site in SITES.flat}


def job(beta, seed, **preparation):
    """The seconds of the whole job and of its sampling stage, the mean ZZ and its squared error."""
    sample, sampling = Ensemble.of_chains, []

    def timed(index, partition, *arguments):
        _ = partition.populations  # they are annealed when first asked for
        start = time.process_time()
        ensemble = sample(index, partition, *arguments)
        sampling.append(time.process_time() - start)
        return ensemble

    spec = {"type": "gibbs", "hamiltonian": HAMILTONIAN, "beta": beta, "seed": seed}
    spec["observables"] = {"zz": dict.fromkeys(BONDS, 1 / len(BONDS))}
    start = time.process_time()
    with patch.object(Ensemble, "of_chains", timed):
        result = solve(spec | {"preparation": {"type": "quantum_monte_carlo", **preparation}}).document
    seconds = time.process_time() - start
    return seconds, sampling[-1], result["observables"]["zz"], result["observable_errors"]["zz"] ** 2


def peer(python, name, beta, runs):
    """The seconds of all runs, their mean ZZ and its squared error."""
    command = [python, lattice_peers.__file__, name, str(beta), str(runs)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds, means = np.transpose(json.loads(output.splitlines()[-1]))
    return seconds.sum(), means.mean(), means.var(ddof=1) / runs


def show(beta, name, seconds, mean, variance, deviation=""):
    figures = f"{seconds:.1f} | {mean:.5f} ± {variance**0.5:.5f} | {seconds * variance:.1e}"
    print(f"| {beta:g} | {name} | {figures} | {deviation} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("peers")
    parser.add_argument("--beta", type=float, nargs="+", default=[1.0, 4.0])
    parser.add_argument("--only", choices=PEERS, nargs="*", default=list(PEERS), help="which peers to run")
    parser.add_argument("--runs", type=int, default=32, help="independent runs of each peer")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--samples", type=int, default=50_000)
    parser.add_argument("--ais", type=json.loads, default={}, help="the job's annealing, as JSON")
    options = parser.parse_args()
    job(0.1, 0, samples=16, ais={"temperatures": 20})  # compiles the kernels
    print("| β | sampler | seconds | ⟨ZZ⟩ | seconds × error² | errors from ours |\n|---|---|---|---|---|---|")
    for beta in options.beta:
        jobs = [job(beta, seed, samples=options.samples, ais=options.ais) for seed in range(options.jobs)]
        whole, sampling, ours, variance = np.mean(jobs, axis=0) * [len(jobs), len(jobs), 1, 1 / len(jobs)]
        show(beta, "`gibbs`, whole job", whole, ours, variance)
        show(beta, "`gibbs`, sampling stage", sampling, ours, variance)
        for name in options.only:
            seconds, mean, own = peer(options.peers, name, beta, options.runs)
            show(beta, name, seconds, mean, own, f"{(mean - ours) / (variance + own) ** 0.5:+.1f}")


if __name__ == "__main__":
    main()

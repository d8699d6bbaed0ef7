"""The samplers' stated errors against known answers: the root-mean-square z over seeds, which should be 1.

python -m benchmarks.error_bars [SEEDS]
"""

import sys
import time

import numpy as np

from qbm_engine import solve
from tests.support.closed_forms import free_fermion_chain, independent_blocks

CASES = {
    "eight 8-spin magnets, β = 5": (
        5.0,
        "markov_chain",
        lambda *it: independent_blocks(8, 8, *it, glass=False),
    ),
    "four 16-spin glasses, β = 3": (
        3.0,
        "markov_chain",
        lambda *it: independent_blocks(4, 16, *it, glass=True),
    ),
    "the magnets as paths": (
        5.0,
        "quantum_monte_carlo",
        lambda *it: independent_blocks(8, 8, *it, glass=False),
    ),
    "100-spin chain, β = 1": (1.0, "quantum_monte_carlo", lambda *it: free_fermion_chain(100, *it)),
    "100-spin chain, β = 4": (4.0, "quantum_monte_carlo", lambda *it: free_fermion_chain(100, *it)),
}


def main(seeds: int = 100) -> None:
    print("| case | method | energy | log Z | entropy | seconds |\n|---|---|---|---|---|---|")
    for name, (beta, method, make) in CASES.items():
        hamiltonian, energy, log_partition = make(beta, np.random.default_rng(0))
        truth = {"energy": energy, "log_partition": log_partition, "entropy": log_partition + beta * energy}
        spec = {"type": "gibbs", "hamiltonian": hamiltonian, "beta": beta, "preparation": method}
        began = time.perf_counter()
        found = [solve(spec | {"seed": seed}).document["metrics"] for seed in range(seeds)]
        scores = [[(it[key] - value) / it[f"{key}_error"] for it in found] for key, value in truth.items()]
        cells = " | ".join(f"{np.sqrt(np.mean(np.square(each))):.2f}" for each in scores)
        print(f"| {name} | `{method}` | {cells} | {(time.perf_counter() - began) / seeds:.1f} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

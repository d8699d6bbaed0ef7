"""A program that compiles the kernels of VarQITE's gradient, by calling each on the smallest input."""

import gc
import os

import numpy as np

from qbm_engine.circuits.ansatz import from_generators
from qbm_engine.core.paulis import Terms
from qbm_engine.methods.varqite.flows import FusedFlow
from qbm_engine.methods.varqite.runge_kutta import EULER
from qbm_engine.methods.varqite.statevector import AnsatzSimulator
from qbm_engine.methods.varqite.stepping import StepControl, Tape


def main() -> None:
    simulator, angles = (
        AnsatzSimulator(from_generators(["YX"], 1), Terms.from_labels(["Z"])),
        np.zeros((1, 1)),
    )
    state = simulator.tiled.start
    simulator.pull_back_amplitudes(angles, state, state)
    flow = FusedFlow(simulator.source(np.ones(1)), np.ones(1), differentiable=True)
    empty = Tape.starting(angles, StepControl(EULER), np.ones(1))
    flow.pull_back(empty, EULER, np.zeros((1, 1, 1)))


if __name__ == "__main__":
    gc.disable()
    main()
    os._exit(0)  # a job waits, and freeing the compiler's objects one by one would take a while

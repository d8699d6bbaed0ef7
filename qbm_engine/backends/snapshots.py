"""The connectivity and noise of IBM's devices, as qiskit-ibm-runtime recorded them."""

import warnings
from functools import cache, lru_cache

from qiskit.quantum_info import Kraus
from qiskit.transpiler import Target
from qiskit_aer.noise import NoiseModel, QuantumError
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors

from qbm_engine.core.protocol import Array

PlacedGate = tuple[str, tuple[int, ...]]
"""An instruction's name and its qubits."""


@cache
def snapshot(device: str) -> Target:
    from qiskit_ibm_runtime import fake_provider  # which takes a second, and ideal Aer does without

    kinds = vars(fake_provider).values()
    with warnings.catch_warnings(action="ignore"):  # some say that their figures are not typical
        return next(kind for kind in kinds if getattr(kind, "backend_name", None) == device)().target


@cache
def confusions(device: str) -> dict[int, Array]:
    """For each qubit, P(read | true) with a row for each true bit."""
    errors = basic_device_readout_errors(target=snapshot(device))
    return {qubits[0]: error.probabilities for qubits, error in errors}


@lru_cache(64)
def noise(device: str, gates: frozenset[PlacedGate], as_channels: bool) -> NoiseModel:
    """Aer's model of the device, cut down to these gates: Aer reads all of it anew in every run.

    An error is a mixture of up to a hundred small circuits, which suits single shots. A density matrix
    takes it faster as one channel.
    """
    model = NoiseModel(basis_gates=list(snapshot(device).operation_names))
    for name, qubits in gates:
        if name == "measure" and qubits[0] in confusions(device):
            model.add_readout_error(confusions(device)[qubits[0]], qubits)
        elif error := _error(device, name, qubits, as_channels):
            model.add_quantum_error(error, name, qubits)
    return model


@cache
def _error(device: str, name: str, qubits: tuple[int, ...], as_channel: bool) -> QuantumError | None:
    whole = snapshot(device)
    part = Target(num_qubits=whole.num_qubits, qubit_properties=whole.qubit_properties)
    part.add_instruction(whole.operation_from_name(name), {qubits: whole[name][qubits]}, name=name)
    for _, _, error in basic_device_gate_errors(target=part):
        return QuantumError(Kraus(error.to_quantumchannel())) if as_channel else error
    return None

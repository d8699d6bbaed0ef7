"""Simulating circuits of Pauli rotations on a statevector, eight states at a time."""

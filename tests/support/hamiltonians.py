"""Hamiltonians as a job reads them."""

from qbm_engine.core.paulis import dense


def dense_hamiltonian(job):
    return {dense(label, job.width): value for label, value in job.hamiltonian.items()}

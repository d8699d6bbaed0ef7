"""Which panels a result gets."""

from matplotlib.figure import Figure

from qbm_client.errors import QbmError
from qbm_client.plots import curves, distributions, hamiltonian, learners
from qbm_client.plots.page import Destination, present
from qbm_client.plots.protocols import PlottedResult


def draw(result: PlottedResult, path: Destination) -> Figure:
    parts = distributions, learners, hamiltonian, curves
    if not (panels := [panel for part in parts for panel in part.panels(result)]):
        raise QbmError(f"This {result.job.type} job's result has nothing to draw.")
    return present(result.job.name or f"{result.job.type} · {result.job.id}", panels, path)

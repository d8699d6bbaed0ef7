"""The figure of a result: every panel that applies to its type of job."""

from functools import partial

from matplotlib.figure import Figure

from qbm_client.errors import QbmError
from qbm_client.plots import comparison, curves, distributions, hamiltonian, learners
from qbm_client.plots.page import Destination, present
from qbm_client.plots.protocols import PlottedResult


def draw(result: PlottedResult, path: Destination) -> Figure:
    title = result.job.name or f"{result.job.type} · {result.job.id}"
    if rows := result.document.get("comparison"):
        return present(
            title, [partial(comparison.differences, result.document)], path, (9, 2 + len(rows) / 2)
        )
    parts = distributions, learners, hamiltonian, curves, comparison
    if not (panels := [panel for part in parts for panel in part.panels(result)]):
        raise QbmError(f"This {result.job.type} job's result has nothing to draw.")
    return present(title, panels, path)

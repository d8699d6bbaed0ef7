"""A Hamiltonian's largest terms, and a classifier's largest coefficients on its features."""

import heapq
from collections.abc import Iterator
from functools import partial

from matplotlib.axes import Axes

from qbm_client.artifacts import largest_terms
from qbm_client.plots.page import BLUE, ORANGE, Panel, literal
from qbm_client.plots.protocols import PlottedResult

MOST_TERMS = 16


def panels(result: PlottedResult) -> Iterator[Panel]:
    if result.document.get("hamiltonian") or "hamiltonian.npz" in result.artifacts:
        yield partial(_terms, result)
    if (features := result.document.get("feature_coefficients")) and result.document["hamiltonian"]:
        yield partial(_features, features)


def _terms(result: PlottedResult, axes: Axes) -> None:
    units, terms = result.sparse_hamiltonian()
    names = [literal(name, 16) for name in result.unit_names_of(units)]
    bars = [
        (f"{', '.join(names[unit] for unit in term.units[:4])}  {term.letters or 'I'}", term.coefficient)
        for term in largest_terms(terms, MOST_TERMS)
    ]
    _largest(bars, len(terms), "Hamiltonian", axes)


def _features(features: dict[str, dict[str, float]], axes: Axes) -> None:
    bars = [
        (f"{literal(name, 24)}  {label}", value)
        for name, terms in features.items()
        for label, value in terms.items()
    ]
    _largest(bars, len(bars), "Features", axes)


def _largest(bars: list[tuple[str, float]], total: int, title: str, axes: Axes) -> None:
    labels, values = zip(*heapq.nlargest(MOST_TERMS, bars, key=lambda bar: abs(bar[1])), strict=True)
    axes.barh(range(len(values)), values, color=[BLUE if value < 0 else ORANGE for value in values])
    axes.set_yticks(range(len(values)), labels, fontsize=8)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.invert_yaxis()
    part = f", {MOST_TERMS} of {total:,} terms" if total > MOST_TERMS else ""
    axes.set(title=title + part, xlabel="coefficient")

"""A Hamiltonian's terms with their errors, and a classifier's largest coefficients on its features."""

import heapq
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from qbm_client.connection import Json
from qbm_client.plots.page import BLUE, ORANGE, Panel, are_numbers, literal
from qbm_client.plots.protocols import PlottedResult
from qbm_client.significance import STANDARD_ERRORS, differs_from_zero, error_finder
from qbm_client.terms import Term, largest_terms

MOST_TERMS = 16
PALE = 0.25


class Bar(NamedTuple):
    label: str
    value: float
    error: float | None


def panels(result: PlottedResult) -> Iterator[Panel]:
    document = result.document
    if document.get("hamiltonian") or "hamiltonian.npz" in result.artifacts:
        yield partial(_terms, result)
    if len(document.get("coefficient_errors") or ()) > MOST_TERMS:
        yield partial(_every_term, result)
    if document.get("feature_coefficients") and document["hamiltonian"]:
        yield partial(_features, document)


def _terms(result: PlottedResult, axes: Axes) -> None:
    units, terms = result.sparse_hamiltonian()
    title = "The machine's Hamiltonian" if "excess_energy" in result.metrics else "Hamiltonian"
    largest(result.unit_names_of(units), terms, title, axes, error_finder(result.document, terms))


def largest(
    names: list[str],
    terms: list[Term],
    title: str,
    axes: Axes,
    error_of: Callable[[Term], float | None] = lambda term: None,
) -> None:
    """Bars for the largest terms, by their units' names, or as "Z0 Z1" if those are only numbers."""
    numbered = are_numbers([name.removeprefix("hidden ") for name in names])

    def label(term: Term) -> str:
        if numbered:
            return literal(" ".join(map("{}{}".format, term.letters, term.units)) or "I", 32)
        return f"{', '.join(literal(names[unit], 16) for unit in term.units[:4])}  {term.letters or 'I'}"

    bars = [Bar(label(term), term.coefficient, error_of(term)) for term in largest_terms(terms, MOST_TERMS)]
    _bars(bars, len(terms), title, axes)


def _features(document: Json, axes: Axes) -> None:
    errors = document.get("feature_coefficient_errors") or {}
    bars = [
        Bar(f"{literal(name, 24)}  {label}", value, errors.get(name, {}).get(label))
        for name, terms in document["feature_coefficients"].items()
        for label, value in terms.items()
    ]
    _bars(bars, len(bars), "Features", axes)


def _bars(bars: list[Bar], total: int, title: str, axes: Axes) -> None:
    labels, values, errors = zip(
        *heapq.nlargest(MOST_TERMS, bars, key=lambda bar: abs(bar.value)), strict=True
    )
    known = errors[0] is not None
    colors = [
        to_rgba(BLUE if value < 0 else ORANGE, PALE if known and not differs_from_zero(value, error) else 1)
        for value, error in zip(values, errors, strict=True)
    ]
    axes.barh(range(len(values)), values, color=colors, xerr=errors if known else None, error_kw={"lw": 0.8})
    axes.set_yticks(range(len(values)), labels, fontsize=8)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.invert_yaxis()
    part = f", {MOST_TERMS} of {total:,} terms" if total > MOST_TERMS else ""
    key = f" ± standard error\npale: within {STANDARD_ERRORS} errors of 0" if known else ""
    axes.set(title=title + part, xlabel="coefficient" + key)


def _every_term(result: PlottedResult, axes: Axes) -> None:
    """The terms by their letters, and within those in the order of their units."""
    terms = result.sparse_hamiltonian()[1]
    error_of = error_finder(result.document, terms)
    terms = sorted(terms, key=lambda term: (len(term.letters), term.letters, term.units))
    values, errors = np.array([[term.coefficient, error_of(term)] for term in terms], float).T
    marked = np.array(list(map(differs_from_zero, values, errors)))
    for chosen, color, side in (~marked, "0.65", "at most"), (marked, BLUE, "more than"):
        if chosen.any():
            points = np.flatnonzero(chosen), values[chosen], errors[chosen]
            label = f"{side} {STANDARD_ERRORS} errors from 0"
            axes.errorbar(*points, fmt="o", markersize=2.5, linewidth=0.7, color=color, label=label)
    kinds, starts, sizes = np.unique([term.letters for term in terms], return_index=True, return_counts=True)
    axes.set_xticks(starts + (sizes - 1) / 2, kinds, fontsize=8, rotation=90 * (len(kinds) > 12))
    axes.set_xticks(starts[starts > 0] - 0.5, minor=True)
    axes.tick_params(axis="x", which="both", length=0)
    axes.grid(axis="x", which="minor", color="0.9")
    axes.axhline(0, color="black", linewidth=0.8)
    axes.legend(fontsize=8)
    title = f"{marked.sum():,} of {len(terms):,} terms differ from 0 by {STANDARD_ERRORS} errors"
    axes.set(title=title, xlabel="terms, by letters and then by units", ylabel="coefficient ± standard error")

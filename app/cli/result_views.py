"""Printing what a result or a model holds."""

import math
import re
from collections.abc import Iterator, Mapping

from app.cli.display import MOST_SHOWN, first_few, print_section, print_table, text, with_deviation
from qbm_client import Model, Result
from qbm_client.connection import Json
from qbm_client.scores import against_baselines, standard_error
from qbm_client.significance import differs_from_zero, error_finder
from qbm_client.terms import largest_terms

LABELED_UNITS = 12
"""The terms of a wider Hamiltonian are printed by the names of their units."""


def show_comparison(result: Json) -> None:
    rows = result["comparison"]
    accuracy = ["test_accuracy"] * ("test_accuracy" in rows[0])
    print(text(result["verdict"]), end="\n\n")
    print_table(
        ["model", "parameters", "difference", "test log-likelihood", *accuracy, "method"],
        (
            [
                row["name"],
                row["parameters"],
                "winner"
                if row["name"] == result["winner"]
                else with_deviation(row["difference"], row["difference_error"]),
                with_deviation(row["test_log_likelihood"], standard_error(row, "test_log_likelihood")),
                *(row[name] for name in accuracy),
                row["method"],
            ]
            for row in rows
        ),
    )
    print("\nIn nats per test row. The winner was chosen on validation rows.\n")


def show_baselines(result: Json) -> None:
    if not (rows := against_baselines(result)):
        return
    accuracy = ["accuracy"] * (rows[0]["accuracy"] is not None)
    print()
    print_table(
        ["model", "parameters", f"{rows[0]['rows']} log-likelihood", *accuracy],
        (
            [
                row["name"],
                row["parameters"],
                row["failure"] or with_deviation(row["log_likelihood"], row["standard_error"]),
                *(row[name] for name in accuracy),
            ]
            for row in rows
        ),
    )


def show_contents(holder: Result | Model) -> None:
    document = holder.document
    if names := document.get("unit_names"):
        print(f"\nUnits, from the left: {first_few(names)}")
    if probabilities := document.get("probabilities"):
        print_section("Most probable strings", _largest(probabilities))
    whose = "machine's " if "excess_energy" in document.get("metrics", {}) else ""
    title = f"Largest terms of the {whose}Hamiltonian"
    if (labeled := document.get("hamiltonian")) and re.fullmatch(
        f"[IXYZ]{{1,{LABELED_UNITS}}}", next(iter(labeled))
    ):
        print_section(title, _largest(labeled, document.get("coefficient_errors")))
    elif labeled or "hamiltonian.npz" in holder.artifacts:
        print_section(title, _largest_terms(holder))
    for part, terms in document.get("evolved", {}).items():
        print_section(
            f"Largest terms of {'G, the Gibbs part' if part == 'gibbs' else 'H, the evolution'}",
            _largest(terms),
        )
    if angles := document.get("qaoa"):
        print_section(
            "QAOA angles",
            ((name, first_few(it) if isinstance(it, list) else it) for name, it in angles.items()),
        )
    if graph := document.get("graph"):
        edges = first_few([f"{low}–{high}" for low, high in graph["edges"]]) or "none"
        print_section("Graph state", (graph | {"edges": edges}).items())
    for field in "samples", "predictions", "activations":
        if rows := document.get(field):
            print_section(f"The first of {len(rows):,} {field}", ([row] for row in rows[:MOST_SHOWN]))


def _largest(
    entries: Mapping[str, float], errors: Mapping[str, float] | None = None
) -> list[tuple[str, str]]:
    largest = sorted(entries.items(), key=lambda entry: -abs(entry[1]))[:MOST_SHOWN]
    return [(label, _coefficient(value, (errors or {}).get(label))) for label, value in largest]


def _coefficient(value: float, error: float | None) -> str:
    if error is None:
        return f"{value: .4f}"
    shown = f"{value: .4f} ± {error:.2g}"
    if differs_from_zero(value, error) or not error:
        return shown
    errors = math.floor(10 * abs(value) / error) / 10  # rounded down, so that 2.96 does not read as 3.0
    return f"{shown}, only {errors} errors from 0"


def _largest_terms(holder: Result | Model) -> Iterator[tuple[str, str, str]]:
    """Each term's letters, the names of its units, and its coefficient."""
    units, terms = holder.sparse_hamiltonian()
    names, error_of = holder.unit_names_of(units), error_finder(holder.document, terms)
    for term in largest_terms(terms, MOST_SHOWN):
        yield (
            term.letters or "I",
            first_few([names[unit] for unit in term.units]),
            _coefficient(term.coefficient, error_of(term)),
        )

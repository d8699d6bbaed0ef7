"""Printing a thermal curve, and a state's observables beside those of its reference."""

from app.cli.display import print_table, text
from qbm_client.connection import Json
from qbm_client.summary import with_error

MOST_COLUMNS = 8


def show_curve(result: Json) -> None:
    curve, reference = result["curve"], _reference(result)
    names = [name for name in curve if f"{name}_error" in curve]
    print("\nThermal curve" + (f", checked against {reference}" if reference else ""))
    shown = names[:MOST_COLUMNS]
    columns = [map(with_error, curve[name], curve[f"{name}_error"]) for name in shown]
    print_table(["beta", *shown], zip(curve["beta"], *columns, strict=True))
    if len(names) > MOST_COLUMNS:
        print(f"{len(names) - MOST_COLUMNS:,} more observables are in the result, which --json prints.")


def observables(result: Json) -> dict[str, str]:
    """Each observable with its error and the reference's value, by its name among a job's figures."""
    errors, reference, shown = result.get("observable_errors", {}), _reference(result), {}
    exact = result["quality"].get("exact_observables", {}) if reference else {}
    for name, value in (result.get("observables") or {}).items():
        beside = f" ({reference}: {text(exact[name])})" if name in exact else ""
        shown[f"observables.{name}"] = with_error(value, errors.get(name)) + beside
    return shown


def _reference(result: Json) -> str | None:
    """An exact state is its own reference, which is not worth printing."""
    reference = (result["quality"] or {}).get("reference")
    return None if reference == result.get("method") else reference

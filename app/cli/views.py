"""Printing jobs, sweeps, datasets and models for a person to read."""

import sys
from collections.abc import Iterable, Mapping

from app.cli.display import (
    age,
    duration,
    first_few,
    moment,
    print_section,
    print_table,
    size_text,
    text,
    with_deviation,
)
from app.cli.result_views import show_baselines, show_comparison, show_contents
from app.cli.thermal_views import observables, show_curve
from qbm_client import Dataset, Job, Model, Result, Sweep
from qbm_client.connection import Json
from qbm_client.records import Owned
from qbm_client.summary import MAIN_FIGURES

LONG_SECONDS = 10


def show_list(things: Iterable[Owned]) -> None:
    rows = [
        {"id": each.id, **_columns(each), "name": each.name, "created": age(each.created_at)}
        | ({"method": each.method} if isinstance(each, Job) else {})  # last, since scripts cut by position
        for each in things
    ]
    if rows:
        print_table(list(rows[0]), (row.values() for row in rows), cut=True)
    else:
        print("There are none.", file=sys.stderr)


def _columns(thing: Owned) -> Json:
    match thing:
        case Job():
            return {"type": thing.type, "status": thing.status, "outcome": _outcome(thing)}
        case Sweep():
            return {"status": thing.status, "jobs": thing.state()[0]}
        case Dataset():
            return {"rows": thing.rows, "columns": len(thing.columns), "size": size_text(thing.size_bytes)}
    return {"type": thing["type"], "size": size_text(thing["size_bytes"])}


def _outcome(job: Job) -> str:
    if job.error:
        return str(job.error["code"])
    if not job.ended:
        return job.state()[0]
    figures = {path.partition(".")[2]: value for path, value in (job.summary or {}).items()}
    name = next((name for name in MAIN_FIGURES if figures.get(name) is not None), None)
    return f"{name.replace('kl_divergence', 'KL')} {figures[name]:.4g}" if name else ""


def announce_job(job: Job) -> None:
    """Print on stderr that a job is queued, with its method, and its estimated duration if that is long."""
    seconds, spread = job.estimate["seconds"], job.estimate.get("seconds_range")
    expected = f"about {duration(seconds)}" + (f", and may take {duration(spread[1])}" if spread else "")
    length = f". It should take {expected}." if seconds >= LONG_SECONDS else ""
    method = f", with the method {job.method}" if job.method else ""
    print(f"Queued {job.id}{method}{length}", file=sys.stderr)


def show_job(job: Job, result: Result | None) -> None:
    """What matters most comes first: a comparison's verdict and table, or else the warnings."""
    if result and "comparison" in result:
        show_comparison(result.document)
    for warning in result.warnings if result else ():
        print(f"Warning: {text(warning)}\n")
    facts = {
        "type": job.type,
        "method": job.method,
        "status": job.status,
        "progress": None if job.ended else job.state()[0],
        "error": job.error and "{code}: {message}".format(**job.error),
        "run time": job.run_seconds and f"{job.run_seconds:,.1f} s",
        "QPU time": job.usage and _spend(**job.usage),
        "model": job.model_id,
        "sweep": job.sweep_id,
    }
    _facts(job, facts | {"files": result and " ".join(result.artifacts)})
    if result and "comparison" not in result:
        show_baselines(result.document)
        observed = observables(result.document)
        figures = [(name, observed.get(name, figure)) for name, figure in (job.summary or {}).items()]
        print_section("Result" if job.status == "succeeded" else "Best result so far", figures)
        if "curve" in result:
            show_curve(result.document)
        show_contents(result)


def _spend(qpu_seconds: float, qpu_seconds_final: bool, max_qpu_seconds: float) -> str:
    pending = "" if qpu_seconds_final else ", not all billed yet"
    return f"{round(qpu_seconds, 3):,g} s of at most {max_qpu_seconds:,g}{pending}"


def show_model(model: Model) -> None:
    _facts(
        model,
        {
            "type": model.type,
            "job": model.job_id or "none; it was imported",
            "size": size_text(model.size_bytes),
            "files": " ".join(model.artifacts),
        },
    )
    show_contents(model)


def show_dataset(dataset: Dataset) -> None:
    _facts(dataset, {"rows": dataset.rows, "size": size_text(dataset.size_bytes)})
    if dataset.columns:
        print()
        print_table(
            ["column", "encoding", "bits", "missing", "values"],
            (_column_row(column, dataset.weights) for column in dataset.columns),
        )
    print("", *map(text, dataset.notes), sep="\n")


def announce_table(heading: str, table: Json) -> None:
    """Print a table's size and the notes on how it was read, on stderr."""
    counts = {"row": table["rows"], "column": len(table["columns"])}
    if shots := table.get("measurements"):
        counts = {"shot": shots["shots"], "unit": shots["units"]}
    size = ", ".join(f"{count:,} {noun}{'s' * (count != 1)}" for noun, count in counts.items())
    notes = (f"Note: {text(note)}" for note in table["notes"])
    print(f"{text(heading)}: {size}.", *notes, sep="\n", file=sys.stderr)


def show_sweep(sweep: Sweep, table: Json) -> None:
    rows, by = table["data"], table["by"]
    ranking = table["goal"] and f"the {'largest' if table['goal'] == 'max' else 'smallest'} {by}"
    _facts(sweep, {"status": sweep.status, "jobs": sweep.state()[0], "best": ranking})
    observables = (name for row in rows for name in row["mean"] if name.startswith("observables."))
    figures = [name for name in dict.fromkeys([by, *observables, "seconds.total"]) if name]
    print()
    print_table(
        [*(rows[0]["settings"] if rows else ()), "succeeded", *figures, "best"],
        (
            [
                *row["settings"].values(),
                f"{row['succeeded']} of {len(row['jobs'])}",
                *(with_deviation(row["mean"].get(figure), row["std"].get(figure)) for figure in figures),
                "*" * row["best"],
            ]
            for row in rows
        ),
    )


def _column_row(column: Json, weights: str | None) -> list[object]:
    if column["name"] == weights:
        return [weights, "weights", 0, column["missing"], "counts the rows"]
    return [column["name"], column["encoding"]["type"], column["units"], column["missing"], _values(column)]


def _values(column: Json) -> str:
    encoding = column["encoding"]
    if edges := encoding.get("edges"):
        return f"cut at {first_few(edges)}"
    return str(encoding.get("reason") or first_few(encoding.get("values") or []))


def _facts(thing: Owned, facts: Mapping[str, object]) -> None:
    shared = thing.shared and f"by {thing.owner}"
    every = {
        "id": thing.id,
        "name": thing.name,
        **facts,
        "shared": shared,
        "created": moment(thing.created_at),
    }
    print_table(None, ((name, value) for name, value in every.items() if value))

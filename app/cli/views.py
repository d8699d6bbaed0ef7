"""Jobs, sweeps, datasets and models, as a person reads them."""

import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime

from app.cli.display import print_table, text
from qbm_client import Dataset, Job, Model, Result, Sweep
from qbm_client.connection import Json
from qbm_client.jobs import MAIN_FIGURES
from qbm_client.records import Owned

ROWS = 8
LONG_SECONDS = 10
UNITS = {"d": 86_400, "h": 3_600, "m": 60, "s": 1}


def moment(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M}"


def _age(stamp: str) -> str:
    """Short on a terminal, and exact for a script."""
    if not sys.stdout.isatty():
        return stamp
    return _span(max(0.0, time.time() - datetime.fromisoformat(stamp).timestamp())) + " ago"


def _span(seconds: float) -> str:
    unit = next((unit for unit, length in UNITS.items() if seconds >= length), "s")
    return f"{seconds // UNITS[unit]:.0f}{unit}"


def show_list(things: Iterable[Owned]) -> None:
    rows = [
        {"id": each.id, **_columns(each), "name": each.name, "created": _age(each.created_at)}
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
            return {"rows": thing.rows, "columns": len(thing.columns)}
    return {"type": thing["type"]}


def _outcome(job: Job) -> str:
    if job.error:
        return str(job.error["code"])
    if not job.ended:
        return job.state()[0]
    figures = {path.partition(".")[2]: value for path, value in (job.summary or {}).items()}
    name = next((name for name in MAIN_FIGURES if figures.get(name) is not None), None)
    return f"{name.replace('kl_divergence', 'KL')} {figures[name]:.4g}" if name else ""


def announce_job(job: Job) -> None:
    """On stderr, before a wait, with how long that will be if it is long."""
    seconds = job.estimate["seconds"]
    length = f". It should take about {_span(seconds)}." if seconds >= LONG_SECONDS else ""
    print(f"Queued {job.id}{length}", file=sys.stderr)


def show_job(job: Job, result: Result | None) -> None:
    facts = {
        "type": job.type,
        "status": job.status,
        "progress": None if job.ended else job.state()[0],
        "error": job.error and "{code}: {message}".format(**job.error),
        "model": job.model_id,
        "sweep": job.sweep_id,
    }
    _facts(job, facts | {"files": result and " ".join(result.artifacts)})
    if result:
        _section("Result" if job.status == "succeeded" else "Best result so far", (job.summary or {}).items())
        _learned(result.document)
        for warning in result.warnings:
            print(f"\nWarning: {text(warning)}")


def show_model(model: Model) -> None:
    _facts(model, {"type": model.type, "job": model.job_id, "files": " ".join(model.artifacts)})
    _learned(model.document)


def show_dataset(dataset: Dataset) -> None:
    _facts(dataset, {"rows": dataset.rows})
    print()
    print_table(
        ["column", "encoding", "bits", "missing", "values"],
        ([c["name"], c["encoding"]["type"], c["units"], c["missing"], _values(c)] for c in dataset.columns),
    )
    print("", *map(text, dataset.notes), sep="\n")


def announce_upload(dataset: Dataset) -> None:
    """On stderr, with the columns that will be left out: nobody has seen how the file was read."""
    size = f"{dataset.rows:,} rows, {len(dataset.columns):,} columns"
    print(f"Uploaded {text(dataset.name)} as {dataset.id}: {size}.", file=sys.stderr)
    if ignored := [column["name"] for column in dataset.columns if column["encoding"]["type"] == "ignored"]:
        print(f"Ignored by default: {_some(ignored)}. `qbm show {dataset.id}` says why.", file=sys.stderr)


def show_sweep(sweep: Sweep, table: Json) -> None:
    _facts(sweep, {"status": sweep.status, "jobs": sweep.state()[0]})
    rows, by = table["data"], table["by"]
    figures = [by] * bool(by) + ["seconds.total"] * (by != "seconds.total")
    print()
    print_table(
        [*(rows[0]["settings"] if rows else ()), "succeeded", *figures, "best"],
        (
            [
                *row["settings"].values(),
                f"{row['succeeded']} of {len(row['jobs'])}",
                *(_with_spread(row, figure) for figure in figures),
                "*" * row["best"],
            ]
            for row in rows
        ),
    )


def _with_spread(row: Json, figure: str) -> str:
    spread = row["std"].get(figure)
    return text(row["mean"].get(figure)) + ("" if spread is None else f" ± {spread:.2g}")


def _values(column: Json) -> str:
    encoding = column["encoding"]
    if edges := encoding.get("edges"):
        return f"cut at {_some(edges)}"
    return str(encoding.get("reason") or _some(encoding.get("values") or []))


def _some(values: Sequence[object]) -> str:
    return ", ".join(map(text, values[:ROWS])) + ", …" * (len(values) > ROWS)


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


def _learned(document: Json) -> None:
    if names := document.get("unit_names"):
        print(f"\nUnits, from the left: {_some(names)}")
    titles = {"probabilities": "Most probable strings", "hamiltonian": "Largest terms of the Hamiltonian"}
    for field, title in titles.items():
        if entries := document.get(field):
            largest = sorted(entries.items(), key=lambda entry: -abs(entry[1]))[:ROWS]
            _section(title, ((label, f"{value: .4f}") for label, value in largest))
    for field in "samples", "predictions":
        if rows := document.get(field):
            _section(f"The first of {len(rows):,} {field}", ([row] for row in rows[:ROWS]))


def _section(title: str, rows: Iterable[Iterable[object]]) -> None:
    print(f"\n{title}")
    print_table(None, rows)

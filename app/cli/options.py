"""Arguments and options that several commands take."""

from enum import StrEnum, auto
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from app.cli.exits import REFUSED, Stop
from qbm_client import Client, QbmError

COMPLETIONS = 50
PLOT_FORMATS = (".png", ".pdf", ".svg")


class Kind(StrEnum):
    """The kinds of stored things, named as the client's collections are. An id begins with the singular."""

    JOBS = auto()
    SWEEPS = auto()
    DATASETS = auto()
    MODELS = auto()


def _complete_id(incomplete: str) -> list[tuple[str, str]]:
    kind = next((kind for kind in Kind if kind[0] == incomplete[:1]), Kind.JOBS)
    try:
        newest = list(getattr(Client(patience=0), kind).list(limit=COMPLETIONS))
    except QbmError:
        return []
    # Some shells' completion scripts evaluate a description, so no user's name goes into one.
    described = ((each.id, each.document.get("status", "")) for each in newest)
    return [(id, status) for id, status in described if id.startswith(incomplete)]


def checked_plot_file(path: Path | None) -> Path | None:
    """Refuse a bad path now, and not after waiting for the job."""
    if path and path.suffix.lower() not in PLOT_FORMATS:
        raise Stop(f"Expected a file that ends in {', '.join(PLOT_FORMATS)}, got {path}.", REFUSED)
    if path and not path.parent.is_dir():
        raise Stop(f"There is no folder {path.parent}.", REFUSED)
    return path


SpecPath = Annotated[str, Argument(metavar="SPEC", help="A JSON or YAML file, or - for standard input.")]
Id = Annotated[str, Argument(metavar="ID", help="An id, or `last`.", autocompletion=_complete_id)]
Ids = Annotated[list[str], Argument(metavar="ID...", help="Ids, or `last`.", autocompletion=_complete_id)]
LatestId = Annotated[
    str,
    Argument(
        metavar="[ID]",
        help="An id. `last` is your newest job, not counting samples and predictions.",
        autocompletion=_complete_id,
    ),
]
Changes = Annotated[
    list[str] | None,
    Option("--set", "-s", metavar="PATH=VALUE", help="Set a field of the spec, as in model.hidden=2."),
]
AsJson = Annotated[bool, Option("--json", help="Print the API's JSON.")]
AsCsv = Annotated[bool, Option("--csv", help="Print a sweep's table as CSV.")]
Wait = Annotated[bool, Option("--wait", "-w", help="Follow it to its end, and print its result instead.")]
PlotFile = Annotated[
    Path | None,
    Option(
        "--plot",
        dir_okay=False,
        metavar="FILE",
        callback=checked_plot_file,
        help="Wait, and draw it as PNG, PDF or SVG.",
    ),
]
MaxSeconds = Annotated[
    str | None, Option(metavar="S", help="A time limit for each job, such as 90 or 2h, below your own limit.")
]
RankBy = Annotated[str | None, Option(metavar="FIGURE", help="The figure that picks a sweep's best row.")]
RankGoal = Annotated[
    Literal["min", "max"] | None, Option(help="Whether that figure's smallest or largest value is best.")
]

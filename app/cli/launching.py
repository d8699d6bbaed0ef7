"""Submitting and following a job whose spec was built from a command's options."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from app.cli import remote, views
from app.cli.exits import REFUSED, Stop
from app.cli.option_groups import Group
from app.cli.options import AsJson, Changes, MaxSeconds, PlotFile
from app.cli.specs import SpecFile, as_argument
from qbm_client import ApiError, Job
from qbm_client.connection import Json


@dataclass(frozen=True)
class Launch:
    changes: Changes = None
    plot: PlotFile = None
    max_seconds: MaxSeconds = None
    as_json: AsJson = False

    def run(self, job: Json, reading: Json | None = None) -> None:
        """With `reading`, the tables that the job names by their paths are uploaded first."""
        file = SpecFile(job, Path()).changed(self.changes)
        spec = file.document if reading is None else remote.for_service(file, reading)
        remote.follow(_submit(spec, self.max_seconds), self.as_json, plot=self.plot)


Launching = Annotated[Launch, Group(Launch)]


def _submit(spec: Json, max_seconds: str | None) -> Job:
    """Submit a spec that was built from options. A refusal's suggestion is printed as options too."""
    try:
        job = remote.client().submit(spec, max_seconds=max_seconds)
    except ApiError as error:
        if not error.suggestion:
            raise
        changed = {name: new for name, new in error.suggestion.items() if new != spec.get(name)}
        options = shlex.join(
            word for name, new in changed.items() for word in ("--set", f"{name}={as_argument(new)}")
        )
        if not options:  # the suggestion only leaves something out, which the message says
            raise Stop(error.detail, REFUSED) from None
        by_columns = "dataset" in spec and "max_qpu_seconds" not in error.detail
        advice = "Choose fewer with --columns, or add" if by_columns else "To make it fit, add"
        raise Stop(f"{error.detail}\n{advice}: {options}", REFUSED) from None
    views.announce_job(job)
    return job

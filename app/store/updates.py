"""A job's progress and files as they are stored. The engine's process imports this, so it needs no SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

# The names of files
RESULT = "result.json"
ARTIFACTS = "artifacts/"
MODEL = "model.json"
ARRAYS = "arrays.npz"  # of a dataset or a model; a job holds those of the model that it will leave
STATE = "checkpoint/state.json"
STATE_ARRAYS = "checkpoint/arrays.npz"


@dataclass(frozen=True)
class JobUpdate:
    """What a job has done since it was last saved. It is stored whole or not at all."""

    progress: str | None = None
    rows: Sequence[tuple[int, str]] = ()
    """Pairs of an iteration and its metrics as JSON."""
    checkpoint_iteration: int | None = None
    """The last iteration that the new checkpoint covers, if there is one."""
    summary: str | None = None
    """The summary of the new best result, if there is one."""
    files: Mapping[str, bytes] = field(default_factory=dict)
    run_seconds: float = 0
    """How long the job has run since it was submitted or resumed, as its slot measures it."""

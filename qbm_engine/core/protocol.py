"""What passes between the engine and whoever runs it: JSON, named arrays and events."""

import io
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

Json: TypeAlias = dict[str, Any]
Array: TypeAlias = NDArray[Any]


@dataclass(frozen=True)
class Bundle:
    """A table, a learned model or a job's state: finite JSON, and arrays that need no pickle."""

    document: Json
    arrays: Mapping[str, Array] = field(default_factory=dict)


Inputs: TypeAlias = Mapping[str, Bundle]
"""The stored datasets and models that a spec refers to, by id."""

Documents: TypeAlias = Mapping[str, Json]
"""The same without their arrays, which is enough to check a spec and estimate its cost."""


def documents(inputs: Inputs) -> Documents:
    return {name: bundle.document for name, bundle in inputs.items()}


class Remote(Protocol):
    """What a job needs from its host to work on someone else's machine."""

    def credentials(self, provider: str) -> Mapping[str, str] | None:
        """Those of the job's owner."""

    def recall(self, key: str) -> Json | None:
        """An entry of the job's journal, which outlives crashes, waits and resumes."""

    def record(self, key: str, entry: Json) -> None:
        """Returns once the entry is stored for good. While its `open` is true, work is running elsewhere."""

    def wait(self, reason: str, seconds: float) -> None:
        """Returns after that long, or raises to set the job aside, to run again from its checkpoint."""


@dataclass(frozen=True)
class Result:
    """A job's answer. `artifacts` are whole files by name; `model` is what a training job learned."""

    document: Json
    artifacts: Mapping[str, bytes] = field(default_factory=dict)
    model: Bundle | None = None


def npy(array: Array) -> bytes:
    """An array as an artifact."""
    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return file.getvalue()


@dataclass(frozen=True)
class Checkpoint:
    """The state that `run` resumes from, and the best result up to it."""

    state: Bundle
    best: Result | None


@dataclass(frozen=True)
class Progress:
    """One step of a job.

    `metrics` is an iteration's row (`iteration` from 1, `loss`, …), or None between iterations.
    `checkpoint` builds a checkpoint that covers every row so far. That takes time, so the caller decides
    how often to ask; asking changes no later number. It holds only until the next event is drawn, except
    that the last one of a job stays valid, so that a finished job can be continued.
    """

    message: str
    fraction: float | None = None
    metrics: Json | None = None
    checkpoint: Callable[[], Checkpoint] | None = None


Event: TypeAlias = Progress | Result


class JobError(Exception):
    """A job cannot give the answer that was asked for. `best` is the nearest that it came."""

    def __init__(self, code: str, message: str, best: Result | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.best = best

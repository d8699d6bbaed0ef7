"""Jobs and their results. They share this file because each leads to the other."""

import os
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from typing import IO, TYPE_CHECKING, Any, Self

from qbm_client.artifacts import ArtifactHolder
from qbm_client.codes import row_probabilities
from qbm_client.connection import Connection, Json, route
from qbm_client.errors import ApiError, QbmError
from qbm_client.frames import as_frame
from qbm_client.inference import Inference
from qbm_client.progress import warn
from qbm_client.records import Collection, Record
from qbm_client.scores import against_baselines, standard_error
from qbm_client.specs import Data, dataset_spec
from qbm_client.waiting import Status, Work

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from numpy.typing import ArrayLike
    from pandas import DataFrame

MAIN_FIGURES = (
    "test_accuracy",
    "baseline_test_accuracy",
    "accuracy",
    "kl_divergence",
    "relative_entropy",
    "test_log_likelihood",
    "inertia",
    "largest_error",
    "energy",
    "fidelity",
)
"""The figures that sum up a result in one line, most informative first."""


class Job(Work):
    """A job as it was when it was last read. `refresh` and `wait` read it again."""

    collection = "jobs"
    repr_fields = ("id", "name", "type", "method", "status")

    type: str
    spec: Json
    """The spec, with its defaults and its seed filled in."""
    progress: Json | None
    queue_position: int | None
    estimated_start_at: str | None
    waiting_for: str | None
    error: Json | None
    summary: Json | None
    """The scalar figures of its best result so far."""
    model_id: str | None
    sweep_id: str | None
    attempts: int
    run_seconds: float
    """How long it has run, without its time in the queue or between a cancel and a resume."""
    estimate: Json
    limits: Json
    started_at: str | None
    finished_at: str | None

    @property
    def method(self) -> str | None:
        """The type of the preparation that runs, which under `auto` is the one that was chosen."""
        method: str | None = self.estimate.get("method") or self.spec.get("preparation", {}).get("type")
        return method

    def result(self, timeout: float | None = None, *, progress: bool | None = None) -> "Result":
        """Wait for the result. Raises `JobFailed` unless the job succeeds."""
        if self.wait(timeout, progress=progress).status != "succeeded":
            raise JobFailed(self, None if self.summary is None else self.best())
        return self.best()

    def best(self) -> "Result":
        """The best result so far, without waiting, whether the job is running or has ended in any way."""
        return Result(self._connection, self._connection.get(self._path("result"), partial=True), self)

    def history(self, after: int = 0, points: int | None = None) -> "DataFrame":
        """A row for each iteration past `after`; or at most `points` of them, evenly spaced."""
        import pandas as pd

        rows = self.iterations(after, points)
        return pd.DataFrame(rows, columns=None if rows else ["iteration", "loss"]).set_index("iteration")

    def iterations(self, after: int = 0, points: int | None = None) -> list[Json]:
        """The rows of `history` as dicts, which need no pandas."""
        return list(self._connection.items(self._path("metrics"), after=after, points=points))

    def cancel(self) -> Self:
        """Stop the job. Its best result is kept, and it can be resumed."""
        self._connection.call("POST", self._path("cancel"), already_done="job_ended")
        return self.refresh()

    def resume(
        self,
        iterations: int | None = None,
        *,
        max_seconds: float | str | None = None,
        max_memory_bytes: int | str | None = None,
        max_qpu_seconds: float | None = None,
    ) -> Self:
        """Continue from the last checkpoint, allowing `iterations` more iterations, or under new limits."""
        body = {"iterations": iterations, "max_qpu_seconds": max_qpu_seconds}
        self.document = self._connection.create(
            self._path("resume"), body, max_seconds=max_seconds, max_memory_bytes=max_memory_bytes
        )
        warn(self.estimate.get("warnings", ()))
        return self

    def state(self) -> tuple[str, float | None]:
        if self.status == "queued":
            place = f"Number {self.queue_position} in the queue" if self.queue_position else "Queued"
            return place + (f", waiting for {self.waiting_for}" if self.waiting_for else ""), None
        if self.ended:
            return f"{self.id} {self.status}", 1
        return (self.progress["message"], self.progress["fraction"]) if self.progress else ("Starting", None)

    def _poll(self, seconds: float) -> None:
        self.document = self._connection.get(self._path(), wait=round(seconds, 3))


class Jobs(Collection[Job]):
    def list(
        self,
        *,
        status: Status | Sequence[Status] = (),
        type: str | None = None,
        tag: str | Sequence[str] = (),
        name: str | None = None,
        search: str | None = None,
        sweep_id: str | None = None,
        mine: bool = False,
        limit: int | None = None,
    ) -> Iterator[Job]:
        """Newest first: the jobs with any of these statuses, all of these tags, and `name` in their name.

        Each word of `search` must be in the name, a tag or the id. Letter case does not matter.
        """
        return self._list(
            limit, status=status, type=type, tag=tag, name=name, search=search, sweep_id=sweep_id, mine=mine
        )


class JobFailed(QbmError):
    """A job failed or was cancelled. `result` is the best result that it reached, if it reached any."""

    def __init__(self, job: Job, result: "Result | None") -> None:
        super().__init__(job, result)
        self.job, self.result = job, result
        self.code: str = job.error["code"] if job.error else "cancelled"

    def __str__(self) -> str:
        if self.job.error:
            return f"{self.job.id} failed as {self.code}: {self.job.error['message']}"
        return f"{self.job.id} was cancelled."


class ModelJobs(Record, Inference):
    """Inference with a model that the service stores. Each call runs as a short job."""

    def ask(
        self, job: str, data: "Data | None" = None, labels: "ArrayLike | None" = None, **fields: Any
    ) -> "Result":
        """Run a job on the model and return its whole result. Rows uploaded for it are deleted afterwards."""
        given = {name: value for name, value in fields.items() if value is not None}
        spec, upload = {"type": job, "model_id": self._model_id(), **given}, None
        if data is not None:
            spec["dataset"], upload = dataset_spec(self._connection, spec, data, labels, reuse=False)
        with upload.temporary() if upload else nullcontext():
            return result_of(submit(self._connection, spec), progress=False)

    @abstractmethod
    def _model_id(self) -> str: ...


class Result(ArtifactHolder, ModelJobs):
    """The result of a job. Which fields it has depends on the job's type."""

    metrics: dict[str, float]
    quality: Json | None
    probabilities: dict[str, float] | None
    """By bit string, for up to 12 units. `array("probabilities")` has them for larger models too."""
    settings: Json
    warnings: list[str]
    stop_reason: str
    seconds: dict[str, float]
    model_id: str
    samples: list[Any]
    predictions: list[Any]
    classes: list[Any]
    labels: list[int]
    explained_variance_ratio: list[float]
    method: str
    """The type of the preparation that ran."""
    parameters: int
    baselines: dict[str, Json]
    """The size and the scores of `independent` columns and of the `classical` twin."""
    verdict: str
    winner: str
    comparison: list[Json]
    """Of `compare`: a row for each model, the winner first. `to_frame` gives it as a DataFrame."""

    def __init__(self, connection: Connection, document: Json, job: Job) -> None:
        super().__init__(connection, document)
        self.job = job

    def __repr__(self) -> str:
        figures = (self.document.get("quality") or {}) | self.metrics
        fields = [f"{name}={self[name]!r}" for name in ("verdict", "method") if name in self]
        fields += [
            f"{name}={_with_error(figures[name], standard_error(figures, name))}"
            for name in MAIN_FIGURES
            if figures.get(name) is not None
        ]
        if rows := [row for row in against_baselines(self.document) if row["log_likelihood"] is not None]:
            scores = (f"{r['name']}: {_with_error(r['log_likelihood'], r['standard_error'])}" for r in rows)
            fields.append(f"on_{rows[0]['rows']}_rows=[{', '.join(scores)}]")
        warnings = [f"warnings={self.warnings!r}"] if self.warnings else []
        return f"Result({', '.join([f'job={self.job.id!r}', *fields, *warnings])})"

    def history(self, points: int | None = None) -> "DataFrame":
        """A row for each iteration; or at most `points` of them, evenly spaced."""
        return self.job.history(points=points)

    def against_baselines(self) -> "DataFrame":
        """The model, its classical twin and independent columns, on test, validation or training rows."""
        if not (rows := against_baselines(self.document)):
            raise QbmError("This result has no baselines. A finished `train` job on rows has them.")
        return as_frame(rows).set_index("name").dropna(axis="columns", how="all")

    def distribution(self) -> "DataFrame":
        """The `model`'s probability of each bit string, beside the `data`'s where there are training rows."""
        import pandas as pd

        model = row_probabilities(self.array("probabilities"), self.column_codes())
        units = len(model).bit_length() - 1
        strings = pd.Index([f"{index:0{units}b}" for index in range(len(model))], name="bits")
        frame = pd.DataFrame({"model": model}, strings)
        if data := self.data_probabilities():
            frame["data"] = pd.Series(data).reindex(strings, fill_value=0.0)
        return frame

    def column_codes(self) -> list[Json]:
        """Each modeled column's `name`, and its `values` by the bits that encode them."""
        return list(self._connection.get(route("jobs", self.job.id, "columns"))["columns"])

    def data_probabilities(self) -> dict[str, float] | None:
        """The shares of the 4,096 most frequent training rows, or None if there are no such rows any more."""
        try:
            return dict(self._connection.get(route("jobs", self.job.id, "data"))["probabilities"])
        except ApiError as error:
            if error.code in ("no_distribution", "not_found"):
                return None
            raise

    def to_frame(self) -> "DataFrame":
        """The comparison, samples, predictions, scores or cluster labels; or else the `distribution`."""
        if "comparison" in self:
            import pandas as pd

            return pd.DataFrame(self.comparison).set_index("name")
        if "samples" in self:
            return as_frame(self.samples)
        for field in "predictions", "log_likelihoods", "labels":
            if field in self:
                frame = as_frame(self[field], name=field.removesuffix("s"), bits="classes" not in self)
                if "row_numbers" in self:
                    return frame.set_axis(self["row_numbers"]).rename_axis("row")
                return frame
        return self.distribution()

    def plot(self, path: str | os.PathLike[str] | None = None) -> "Figure":
        """Draw the plots for this type of result, on the screen or into a PNG, PDF or SVG file."""
        from qbm_client.plots.result import draw

        return draw(self, path)

    def _fetch(self, name: str, file: IO[bytes]) -> None:
        path = route("jobs", self.job.id, "artifacts", name)
        self._connection.send("GET", path, file, query={"partial": True})

    def _model_id(self) -> str:
        if model_id := self.document.get("model_id") or self.job.spec.get("model_id"):
            return str(model_id)
        if not self.job.ended:
            raise QbmError(f"{self.job.id} has no model until it has ended.")
        raise QbmError(f"A {self.job.type} job leaves no model to use.")


def _with_error(value: float, error: float | None) -> str:
    return f"{value:.6g}" + (f" ± {error:.2g}" if error else "")


def submit(connection: Connection, spec: Json, **options: Any) -> Job:
    """Queue a job, and issue the warnings of its estimate."""
    job = Job(connection, connection.create(route("jobs"), spec, **options))
    warn(job.estimate.get("warnings", ()))
    return job


def result_of(job: Job, progress: bool | None) -> Result:
    """Wait for a job's result, and issue its warnings, which a caller who takes only samples would miss."""
    result = job.result(progress=progress)
    warn(result.document.get("warnings", ()))
    return result

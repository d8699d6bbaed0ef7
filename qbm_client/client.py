"""The way in."""

import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, Unpack

from qbm_client import datasets
from qbm_client.connection import Connection, Json, Repeat, route
from qbm_client.datasets import Data, Dataset, Reading, Table, described, with_uploads
from qbm_client.discovery import discover
from qbm_client.jobs import Job, Jobs
from qbm_client.models import Model
from qbm_client.records import Shelf
from qbm_client.results import Result
from qbm_client.sweeps import Sweep
from qbm_client.users import User, Users

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

SELECTION = ("columns", "target", "encodings")


class Submission(TypedDict, total=False):
    """How work is queued, apart from its spec."""

    max_seconds: float | None
    max_memory_bytes: int | None
    idempotency_key: str | None
    """With one of your own, a script that is run again finds the job or the sweep that it made before."""


class Client:
    """A user of one service.

    `url` and `key` default to QBM_URL and QBM_KEY; on the service's own machine neither is needed.
    `patience` is how many seconds the service may be away, as it is during a restart.
    """

    def __init__(self, url: str | None = None, key: str | None = None, *, patience: float = 120) -> None:
        self.connection = Connection(*discover(url, key), patience)
        self.jobs = Jobs(self, Job)
        self.datasets = Shelf(self, Dataset)
        self.models = Shelf(self, Model)
        self.sweeps = Shelf(self, Sweep)
        self.users = Users(self, User)

    @property
    def url(self) -> str:
        return self.connection.url

    def train(
        self, data: Data, labels: "ArrayLike | None" = None, *, progress: bool | None = None, **fields: Any
    ) -> Result:
        """Upload a table, learn it, and return the result.

        `columns`, `target` and `encodings` go to the dataset, and what `submit` takes to that. All other
        `fields` go to the job, whose `type` is `train` unless they say otherwise. `labels` are the classes
        of a table of features.
        """
        selection = {name: fields.pop(name) for name in SELECTION if name in fields}
        submission = {name: fields.pop(name) for name in Submission.__annotations__ if name in fields}
        dataset = described(self, data, labels)[0] | selection
        for name in "test_dataset", "validation_dataset":
            if (held := fields.get(name)) is not None:
                is_pair = labels is not None and isinstance(held, tuple)
                fields[name] = (described(self, *held) if is_pair else described(self, held))[0]
        return _outcome(self.submit({"type": "train", **fields, "dataset": dataset}, **submission), progress)

    def run(
        self, spec: Mapping[str, Any], *, progress: bool | None = None, **submission: Unpack[Submission]
    ) -> Result:
        """Submit a spec, wait, and return its result. Raises `JobFailed` unless the job succeeds."""
        return _outcome(self.submit(spec, **submission), progress)

    def submit(self, spec: Mapping[str, Any], **submission: Unpack[Submission]) -> Job:
        """Queue a job. A DataFrame, an array, a `Path` or a `Dataset` may stand for any dataset in it."""
        return Job(self, self._create("jobs", with_uploads(self, spec), **submission))

    def sweep(
        self,
        spec: Mapping[str, Any],
        grid: Mapping[str, Iterable[Any]] | None = None,
        *,
        seeds: Iterable[int] | None = None,
        name: str | None = None,
        max_qpu_seconds: float | None = None,
        **submission: Unpack[Submission],
    ) -> Sweep:
        """Queue a job for each combination of the grid's values, which it has by dotted path.

        A sweep on hardware needs `max_qpu_seconds`, which caps all its jobs together.
        """
        body = {"job": with_uploads(self, spec), "grid": grid or {}, "seeds": seeds, "name": name}
        return Sweep(self, self._create("sweeps", body | {"max_qpu_seconds": max_qpu_seconds}, **submission))

    def estimate(self, spec: Mapping[str, Any]) -> Json:
        """Check a spec and say what it would cost. Nothing is queued."""
        return self.connection.call("POST", route("estimates"), with_uploads(self, spec))

    def upload(
        self, table: Table, name: str | None = None, *, reuse: bool = False, **reading: Unpack[Reading]
    ) -> Dataset:
        """Store a file, a DataFrame (without its index) or an array.

        With `reuse`, a table that was stored in this way before is found again, and not stored twice.
        """
        return datasets.upload(self, table, name, reading, reuse)

    def workers(self) -> list[Json]:
        return list(self.connection.items(route("workers")))

    def backends(self) -> list[Json]:
        """The simulators, and the devices of your IBM instance."""
        page = self.connection.get(route("backends"))
        for message in page["warnings"]:
            warnings.warn(message, stacklevel=2)
        return list(page["data"])

    def store_credentials(
        self, provider: Literal["ibm", "dwave"], key: str, instance: str | None = None
    ) -> None:
        """Your key at a provider, for your jobs. IBM also needs the CRN of an `instance`."""
        account = {"key": key} | ({"instance": instance} if instance else {})
        self.connection.call("PUT", route("credentials", provider), account)

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self.url!r})"

    def _create(self, kind: str, body: Json, idempotency_key: str | None = None, **limits: object) -> Json:
        return self.connection.call(
            "POST", route(kind), body, query=limits, repeat=Repeat.WITH_KEY, idempotency_key=idempotency_key
        )


def _outcome(job: Job, progress: bool | None) -> Result:
    """A result's warnings become Python's, since a caller who only takes its samples would never see them."""
    result = job.result(progress=progress)
    for message in result.document.get("warnings", ()):
        warnings.warn(message, stacklevel=3)
    return result

"""What a result offers, whether a service or this process computed it."""

import os
from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, overload

from qbm_client import summary
from qbm_client.artifacts import ArtifactHolder
from qbm_client.codes import row_probabilities
from qbm_client.connection import Json
from qbm_client.errors import QbmError
from qbm_client.frames import as_activations, as_frame, as_history
from qbm_client.inference import Inference
from qbm_client.plots.protocols import PlottedJob
from qbm_client.scores import against_baselines

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

ROWS = ("samples", "predictions", "log_likelihoods", "activations")
"""The fields that hold an answer for each row."""


class BaseResult(ArtifactHolder, Inference):
    """The result of a job. Which fields it has depends on the job's type."""

    job: PlottedJob
    metrics: dict[str, float]
    quality: Json | None
    probabilities: dict[str, float] | None
    """By bit string, for up to 12 units. `array("probabilities")` has them for larger models too."""
    settings: Json
    warnings: list[str]
    stop_reason: str
    seconds: dict[str, float]
    versions: dict[str, str]
    """Of qbm-service, Python and the libraries that computed it."""
    samples: list[Any]
    predictions: list[Any]
    activations: list[list[float]]
    classes: list[Any]
    labels: list[int]
    explained_variance_ratio: list[float]
    method: str
    """The type of the preparation that ran."""
    observables: dict[str, float]
    observable_errors: dict[str, float]
    curve: dict[str, list[float]]
    """Of `thermal_curve`: `beta`, and each figure with its `_error`. `to_frame` gives it as a DataFrame."""
    parameters: int
    baselines: dict[str, Json]
    """The size and the scores of `independent` columns and of the `classical` twin."""
    verdict: str
    winner: str
    comparison: list[Json]
    """Of `compare`: a row for each model, the winner first. `to_frame` gives it as a DataFrame."""

    @property
    def title(self) -> str:
        """The job's name, or else what it did: "Transverse Ising on garden.csv"."""
        return self.job.name or summary.title(self.job.spec, self._name_of)

    def __repr__(self) -> str:
        job = [f"job={self.job.id!r}"] if self.job.id else []
        return f"Result({', '.join([*job, *summary.fields(self.document)])})"

    def _repr_html_(self) -> str:
        """It sends no request, so that a result shows at once even if its service is gone."""
        heading = self.job.name or summary.title(self.job.spec, lambda *_: None)
        listed = any(field in self for field in ROWS)
        return summary.as_html(heading, self) + (
            self.to_frame().to_html(max_rows=10, border=0) if listed else ""
        )

    def history(self, points: int | None = None) -> "DataFrame":
        """A row for each iteration; or at most `points` of them, evenly spaced."""
        return as_history(self.job.iterations(points=points))

    def against_baselines(self) -> "DataFrame":
        """The model, its classical twin and independent columns, on test, validation or training rows."""
        if not (rows := against_baselines(self.document)):
            raise QbmError("This result has no baselines. A finished `train` job on rows has them.")
        return as_frame(rows).set_index("name").dropna(axis="columns", how="all")

    def distribution(self) -> "DataFrame":
        """The `model`'s probability of each bit string, beside the `data`'s where there are training rows."""
        import pandas as pd

        if "probabilities.npy" not in self.artifacts:
            raise QbmError(
                "This result lists no probabilities of bit strings, because its job or its method gives "
                "none. Its `document` holds all that it has."
            )
        model = row_probabilities(self.array("probabilities"), self.column_codes())
        units = len(model).bit_length() - 1
        strings = pd.Index([f"{index:0{units}b}" for index in range(len(model))], name="bits")
        frame = pd.DataFrame({"model": model}, strings)
        if data := self.data_probabilities():
            frame["data"] = pd.Series(data).reindex(strings, fill_value=0.0)
        return frame

    def to_frame(self) -> "DataFrame":
        """The comparison, curve, rows or cluster labels that the job gave; or else the `distribution`."""
        if "comparison" in self:
            import pandas as pd

            return pd.DataFrame(self.comparison).set_index("name")
        if "curve" in self:
            import pandas as pd

            return pd.DataFrame(self.curve).set_index("beta")
        if "samples" in self:
            return as_frame(self.samples)
        for field in "predictions", "log_likelihoods", "labels", "activations":
            if field in self:
                frame = as_frame(self[field], name=field.removesuffix("s"), bits="classes" not in self)
                frame = as_activations(self[field]) if field == "activations" else frame
                if "row_numbers" in self:
                    return frame.set_axis(self["row_numbers"]).rename_axis("row")
                return frame
        return self.distribution()

    @overload
    def plot(
        self, path: str | os.PathLike[str] | None = None, *, panels: str | Sequence[str] | None = None
    ) -> "Figure": ...

    @overload
    def plot(self, *, panels: str | Sequence[str] | None = None, ax: "Axes") -> "Axes": ...

    def plot(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        panels: str | Sequence[str] | None = None,
        ax: Any = None,
    ) -> Any:
        """Draw the plots for this type of result, on the screen or into a PNG, PDF or SVG file.

        `panels` names the plots to draw, such as "hamiltonian". With `ax`, which is one of matplotlib's
        axes or an array of them, each of the first panels is drawn on one of those, and `ax` is returned.
        """
        from qbm_client.plots.result import draw

        return draw(self, path, panels, ax)

    @abstractmethod
    def column_codes(self) -> list[Json]:
        """Each modeled column's `name`, and its `values` by the bits that encode them."""

    @abstractmethod
    def data_probabilities(self) -> dict[str, float] | None:
        """The shares of the 4,096 most frequent training rows, or None if there are no such rows any more."""

    @abstractmethod
    def _name_of(self, collection: str, id: str) -> str | None:
        """The name of one of the job's `datasets` or `models`, if it can still be found."""

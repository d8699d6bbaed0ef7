"""What a trained model is compared with: independent columns, and its classical twin."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from qbm_engine.core.protocol import Bundle, Json
from qbm_engine.core.result import Figures, Part, Report, Result, Source
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import Examples, Patterns
from qbm_engine.data.folds import sampling_error
from qbm_engine.models.independent import IndependentColumns

SCORES = "log_likelihood", "log_likelihood_error", "log_likelihood_sampling_error", "accuracy"
NOTICEABLE = 0.005
"""A model that is fewer nats than this below independent columns is level with them."""


class Twin(NamedTuple):
    scores: Json
    model: Bundle | None = None
    """The twin itself. A checkpoint does not keep it, since it serves only to start training."""

    @property
    def sharp(self) -> Bundle | None:
        """The twin, if its modes proved too sharp for the chains that it began training with."""
        return self.model if self.model and has_sharp_modes(self.model) else None


def has_sharp_modes(model: Bundle) -> bool:
    """Whether sampling found sharp modes. Only then does a model keep the chains of its training."""
    return "chains" in model.arrays


def with_state_baseline(result: Result, twin: Twin) -> Result:
    """The result of learning a quantum state, with the relative entropy that its baseline reached."""
    figures = Figures({"relative_entropy": twin.scores["relative_entropy"]}, Source.BASELINE)
    details = {"baseline": {"parameters": twin.scores["parameters"]}}
    return replace(result, report=result.report + Report([figures], details=details))


def with_row_baselines(
    result: Result, twin: Twin | None, codec: Codec, rows: Mapping[Part, Patterns | Examples]
) -> Result:
    """The result of learning rows, with the scores of independent columns and of the classical twin."""
    independent = independent_baseline(IndependentColumns(codec, rows[Part.TRAINING]), rows)
    classical = twin.scores if twin else as_baseline(result.document)
    first = Report(warnings=below_independent(result.document["metrics"], independent))
    baselines = Report(details={"baselines": {"independent": independent, "classical": classical}})
    return replace(result, report=first + result.report + baselines)


def independent_baseline(model: IndependentColumns, parts: Mapping[Part, Patterns | Examples]) -> Json:
    baseline: Json = {"parameters": model.parameters}
    for part, data in parts.items():
        logs = model.row_scores(data)
        baseline[f"{part}log_likelihood"] = float(data.weights @ logs)
        if part != Part.TRAINING:
            baseline[f"{part}log_likelihood_sampling_error"] = sampling_error(logs, data)
        if isinstance(data, Examples):
            baseline[f"{part}accuracy"] = model.accuracy(data)
    return baseline


def as_baseline(result: Json) -> Json:
    """A training job's size and scores, from its result."""
    metrics, names = result["metrics"], [part + score for part in Part for score in SCORES]
    names.append("relative_entropy")
    return {"parameters": result["parameters"], **{name: metrics[name] for name in names if name in metrics}}


def below_independent(metrics: Json, independent: Json) -> list[str]:
    """A warning, if the model does worse than independent columns on the most telling rows that it has."""
    for part in Part.TEST, Part.VALIDATION, Part.TRAINING:
        if (name := f"{part}log_likelihood") in metrics and name in independent:
            found, expected = metrics[name], independent[name]
            advice = (
                "It needs more iterations, or a smaller l2."
                if part == Part.TRAINING
                else ("It has probably fitted noise: leave l2 open, raise it, or use a smaller model.")
            )
            warning = (
                f"The model is worse than independent columns: its log-likelihood on the {part.name.lower()} "
                f"rows is {found:.3f}, and theirs is {expected:.3f}. {advice}"
            )
            return (
                [warning] if found < expected - max(NOTICEABLE, 2 * metrics.get(f"{name}_error", 0)) else []
            )
    return []

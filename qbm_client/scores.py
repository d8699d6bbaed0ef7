"""A trained model's log-likelihood beside those of its baselines."""

import math
from collections.abc import Mapping
from typing import Any

from qbm_client.connection import Json

PARTS = {"test_": "test", "validation_": "validation", "": "training"}
"""The rows that a model is scored on, by the prefix of their figures, the most telling first."""
BASELINES = {"classical": "classical twin", "independent": "independent columns"}


def standard_error(figures: Mapping[str, Any], name: str) -> float | None:
    """The errors of sampling the rows and of computing the figure, combined. None if it has neither."""
    errors = (figures.get(name + suffix) or 0 for suffix in ("_sampling_error", "_error"))
    return math.hypot(*errors) or None


def against_baselines(result: Json) -> list[Json]:
    """A row for the model and one for each baseline, on the most telling rows. Empty without baselines."""
    if not (baselines := result.get("baselines")):
        return []
    prefix = next(prefix for prefix in PARTS if f"{prefix}log_likelihood" in baselines["independent"])
    models = {"this model": result["metrics"] | {"parameters": result["parameters"]}}
    models |= {label: baselines[name] for name, label in BASELINES.items()}
    return [
        {
            "name": name,
            "parameters": figures["parameters"],
            "rows": PARTS[prefix],
            "log_likelihood": figures.get(f"{prefix}log_likelihood"),
            "standard_error": standard_error(figures, f"{prefix}log_likelihood"),
            "accuracy": figures.get(f"{prefix}accuracy"),
            "failure": figures.get("error"),
        }
        for name, figures in models.items()
    ]

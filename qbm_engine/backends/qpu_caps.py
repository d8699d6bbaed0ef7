"""The cap on QPU time, wherever in a job's spec it stands."""

from typing import TypeVar

from qbm_engine.core.job import Estimate
from qbm_engine.core.spec import Spec

AnySpec = TypeVar("AnySpec", bound=Spec)


def qpu_cap(spec: Spec) -> float | None:
    """The `max_qpu_seconds` of a job of any type, if it runs on something that costs money."""
    caps = (qpu_cap(part) for _, part in spec if isinstance(part, Spec))
    return getattr(spec, "max_qpu_seconds", None) or next(filter(None, caps), None)


def with_qpu_cap(spec: AnySpec, seconds: float) -> AnySpec:
    """The same job with another `max_qpu_seconds`."""
    if hasattr(spec, "max_qpu_seconds"):
        return spec.model_copy(update={"max_qpu_seconds": seconds})
    parts = {name: part for name, part in spec if isinstance(part, Spec) and qpu_cap(part)}
    return spec.model_copy(update={name: with_qpu_cap(part, seconds) for name, part in parts.items()})


def affordable(spec: Spec, estimate: Estimate) -> bool:
    """Whether a job is likely to stay within its cap. It is refused only if it surely would not."""
    return estimate.qpu_seconds <= (qpu_cap(spec) or 0.0)

"""What a result says of the circuits behind it."""

import math

from qbm_engine.backends.executor import Executor
from qbm_engine.core.protocol import Json

NOISY = 0.2
"""A device that moves an expectation by this much has lost a good part of the state."""


def with_usage(document: Json, executor: Executor) -> Json:
    warnings = document["warnings"] + _doubts(document.get("expectations", {}), document["quality"])
    return document | {"warnings": warnings, "usage": executor.document()}


def _doubts(expectations: Json, quality: Json) -> list[str]:
    """The fidelity is blind to a device's noise. A state of fidelity F is off by at most 2√(1 − F)."""
    gaps = {
        label: abs(term["measured"] - term["exact"]) - 4 * term["standard_error"]
        for label, term in expectations.items()
    }
    if not gaps or max(gaps.values()) < NOISY + 2 * math.sqrt(max(0, 1 - quality["fidelity"])):
        return []
    worst = max(gaps, key=gaps.__getitem__)
    measured, exact = expectations[worst]["measured"], expectations[worst]["exact"]
    return [
        f"The device's noise spoils the state: {worst} reads {measured:.2f}, and should be {exact:.2f}. "
        "Try another device, or a lower target_fidelity for a shorter circuit."
    ]

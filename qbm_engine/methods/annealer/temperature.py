"""An annealer's effective temperature, by maximum pseudo-likelihood (Raymond, Yarkoni and Andriyash, 2016).

If samples of a problem are thermal at β, a spin s in the local field f has probability (1 + tanh βsf)/2.
The estimate is the β under which the samples' spins, each given all the others, are likeliest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from qbm_engine.core.protocol import Array

MEMORY = 0.8
"""The share of the evidence that is kept from call to call, since the temperature drifts with the problem."""
MAX_FACTOR = 4.0
"""One call changes the estimate by at most this factor. Samples that are all local minima would say ∞."""


@dataclass(frozen=True)
class TemperatureEstimate:
    beta: float = 1.0
    information: float = 0.0
    """The Fisher information about log β. A weak or frozen problem gives little, and moves the estimate
    little."""

    def after(self, alignments: Array) -> "TemperatureEstimate":
        """The estimate after one more call. `alignments` holds sf for every spin of every sample."""
        scaled = self.beta * alignments.ravel()

        def slope(shift: float) -> float:
            return float(scaled @ (1 - np.tanh(np.exp(shift) * scaled)))

        low, high = -np.log(MAX_FACTOR), np.log(MAX_FACTOR)
        shift = low if slope(low) <= 0 else high if slope(high) >= 0 else brentq(slope, low, high, xtol=1e-4)
        gained = float(scaled**2 @ (1 - np.tanh(min(1, np.exp(shift)) * scaled) ** 2))
        information = MEMORY * self.information + gained
        return TemperatureEstimate(float(self.beta * np.exp(shift * gained / (information + 1))), information)

"""An annealer's effective temperature, by maximum pseudo-likelihood (Raymond, Yarkoni and Andriyash, 2016).

If samples of a problem are thermal at β, a spin s in the local field f has probability (1 + tanh βsf)/2.
The estimate is the β under which the samples' spins, each given all the others, are likeliest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from qbm_engine.core.protocol import Array

MEMORY = 0.8
"""Of the evidence, from one call of the annealer to the next: the temperature drifts with the problem."""
REACH = 4.0
"""One call changes the estimate by at most this factor. Samples that are all local minima would say ∞."""


@dataclass(frozen=True)
class Thermometer:
    beta: float = 1.0
    information: float = 0.0
    """Fisher's, about log β. A weak or a frozen problem gives little, and so moves the estimate little."""

    def after(self, alignments: Array) -> "Thermometer":
        """`alignments` hold sf for every spin of every sample."""
        scaled = self.beta * alignments.ravel()

        def slope(shift: float) -> float:
            return float(scaled @ (1 - np.tanh(np.exp(shift) * scaled)))

        low, high = -np.log(REACH), np.log(REACH)
        shift = low if slope(low) <= 0 else high if slope(high) >= 0 else brentq(slope, low, high, xtol=1e-4)
        gained = float(scaled**2 @ (1 - np.tanh(min(1, np.exp(shift)) * scaled) ** 2))
        information = MEMORY * self.information + gained
        return Thermometer(float(self.beta * np.exp(shift * gained / (information + 1))), information)

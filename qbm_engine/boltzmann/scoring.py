"""The likelihood of rows under a model whose state is too large to form."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from qbm_engine.core.protocol import Array
from qbm_engine.data.data import Patterns
from qbm_engine.methods.markov_chain.columns import Columns
from qbm_engine.methods.markov_chain.network import Wiring
from qbm_engine.methods.markov_chain.partition import Partition


class Scoring:
    """log p(row) = log Σ weight − log Z, where the sum is over its missing cells and all hidden units.

    Both sums keep to the strings that spell a value in each of the `columns`.
    """

    def __init__(self, wiring: Wiring, every: Partition, columns: Columns) -> None:
        self.wiring, self.every = wiring, every
        self.valid = replace(every, network=every.network.within(columns))

    @cached_property
    def log_partition(self) -> tuple[float, float]:
        """Over every string, with its standard error."""
        return self.every.whole()

    @cached_property
    def log_valid(self) -> tuple[float, float]:
        """The same over the valid strings."""
        return self.valid.whole() if self.valid.network.columns else self.log_partition

    @property
    def metrics(self) -> dict[str, float]:
        metrics = dict(zip(("log_partition", "log_partition_error"), self.log_partition, strict=True))
        return metrics | ({"valid_probability": math.exp(-self.waste)} if self.valid.network.columns else {})

    @property
    def waste(self) -> float:
        """What the invalid strings add to the loss."""
        return max(0.0, self.log_partition[0] - self.log_valid[0])

    def score(self, data: Patterns, compared: bool = True) -> tuple[dict[str, float], Array]:
        """Metrics, and each row's log-likelihood. Distances to the data need an exact one."""
        log_valid, shared = self.log_valid
        sums, errors = self.valid.rows(*self.wiring.rows(data.bits, data.observed))
        logs = np.minimum(sums - log_valid, 0)
        # The logarithm of an unbiased estimate is low by half its variance, which no mean of rows removes.
        error = float(np.hypot(shared, np.linalg.norm(data.weights * errors)) + data.weights @ errors**2 / 2)
        metrics = {"log_likelihood": float(data.weights @ logs), "log_likelihood_error": error}
        return metrics | (data.agreement(logs) if compared and not error else {}), logs

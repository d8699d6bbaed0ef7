"""The sizes of a sampled model. Only the methods named `…_seconds` hold timings, and only estimates call
them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from qbm_engine.methods.sampling.effort import Effort


@dataclass(frozen=True)
class Size(ABC):
    """A stored model keeps these fields as its `usage.network`."""

    terms: int
    visible: int

    @property
    @abstractmethod
    def units(self) -> int:
        """The number of sampled units."""

    @property
    @abstractmethod
    def chain_size(self) -> int:
        """How many numbers hold one chain."""

    @property
    @abstractmethod
    def row_sweeps(self) -> int:
        """The sweeps that the rows of a result share before any refinement."""

    @abstractmethod
    def population(self, samples: int) -> int:
        """How many chains are annealed at first, to give this many samples."""

    @abstractmethod
    def draws_for_rows(self, gaps: float) -> bool:
        """Whether rows with this many missing bits on average leave their chains anything to draw."""

    @abstractmethod
    def sweep_seconds(self, chains: float) -> float: ...

    @abstractmethod
    def annealing_seconds(self, chains: float, temperatures: float) -> float: ...

    @abstractmethod
    def sampling_seconds(self, count: int) -> float:
        """The time to draw samples from chains that are already annealed."""

    @abstractmethod
    def data_seconds(self, rows: int) -> float:
        """The time to draw the unknown spins of a minibatch."""

    @abstractmethod
    def step_seconds(self, chains: int) -> float:
        """The time for the gradient from this many chains, and for the optimizer's step."""

    def exact_partition_seconds(self, effort: Effort) -> float:
        """The time to sum log Z exactly, or 0 if it has to be annealed."""
        return 0.0

    @abstractmethod
    def rows_seconds(self, rows: int, gaps: float, effort: Effort, summed: bool = True) -> float:
        """The time to score rows with this many missing bits on average or, unless `summed`, to fill them."""

    @abstractmethod
    def memory(self, chains: int, samples: int) -> int:
        """The bytes of the couplings, the chains and the samples."""

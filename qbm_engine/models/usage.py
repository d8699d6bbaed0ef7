"""What a stored model says about its own use, so that a job on it is estimated without loading it."""

from typing import Literal

from pydantic import BaseModel

from qbm_engine.core.protocol import Json


class Usage(BaseModel):
    jobs: list[Literal["sample", "score", "predict"]]
    units: int
    """The number of visible units."""
    qubits: int
    memory_bytes: int
    seconds: float
    """The time to make the model ready."""
    row_seconds: float = 0.0
    network: Json | None = None
    """The sizes that the cost of Markov chains follows from, if those read the model."""

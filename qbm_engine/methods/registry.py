"""The ways to a Gibbs state."""

from typing import Annotated, TypeAlias

from qbm_engine.core.spec import Choice
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.markov_chain.spec import Annealer, MarkovChain, Sampled
from qbm_engine.methods.varqite.spec import Varqite

__all__ = ["Annealer", "Exact", "MarkovChain", "Preparation", "Sampled", "Varqite"]

Preparation: TypeAlias = Annotated[Varqite | Exact | MarkovChain | Annealer, Choice()]

"""The methods that a job's `preparation` can name."""

from typing import Annotated, TypeAlias

from qbm_engine.core.parsing import adapter_for, parse
from qbm_engine.core.protocol import Json
from qbm_engine.core.registry import Registry
from qbm_engine.methods.annealer.spec import Annealer
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.markov_chain.spec import MarkovChain
from qbm_engine.methods.spec import MethodSpec
from qbm_engine.methods.varqite.spec import Varqite

METHODS = Registry(Varqite, Exact, MarkovChain, Annealer)
Preparation: TypeAlias = Annotated[MethodSpec, METHODS]


def reader_of(model: Json) -> MethodSpec:
    """The method that a stored model names. Models of release 0.1.0 name none, but their usage tells."""
    named = model.get("method") or ("markov_chain" if model["usage"].get("network") else "exact")
    reader: MethodSpec = parse(adapter_for(Preparation), named)
    return reader

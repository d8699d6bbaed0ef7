"""From a preparation's spec to the method."""

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Json
from qbm_engine.methods import registry as specs
from qbm_engine.methods.exact.method import exact
from qbm_engine.methods.state import Preparation
from qbm_engine.methods.varqite.method import Varqite
from qbm_engine.methods.varqite.settings import Settings, first_settings


def preparation_for(
    spec: specs.Preparation, terms: Terms, visible: int, settings: Json | None = None
) -> Preparation:
    """`settings` are those that the method had at a checkpoint."""
    match spec:
        case specs.Varqite():
            chosen = Settings.model_validate(settings) if settings else first_settings(spec, terms)
            return Varqite(spec, chosen, terms, visible)
        case specs.Exact():
            return exact(terms, visible)
    raise TypeError(f"{spec.type} gives samples, not states.")

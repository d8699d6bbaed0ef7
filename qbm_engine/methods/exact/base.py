"""What the exact methods share: they have nothing to set, judge or refine."""

from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Json
from qbm_engine.methods.state import Preparation, State


class ExactMethod:
    by_moments = True
    target = None

    def __init__(self, terms: Terms, visible: int) -> None:
        self.terms, self.visible = terms, visible

    @property
    def settings(self) -> Json:
        return {}

    def on(self, terms: Terms) -> Preparation:
        from qbm_engine.methods.exact.method import exact  # which chooses among the classes built on this one

        return exact(terms, 0)

    def refined(self, state: State) -> None:
        return None

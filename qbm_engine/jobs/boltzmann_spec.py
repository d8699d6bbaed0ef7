"""What the jobs `gibbs` and `train` share: a preparation and observables."""

from typing import Annotated, Any

from pydantic import AfterValidator, Discriminator, Field, Tag

from qbm_engine.core.capabilities import Capability, in_words
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.limits import too_large
from qbm_engine.core.notation import MAX_TERMS, read_sum
from qbm_engine.core.pauli_fields import PauliSum, check_width
from qbm_engine.core.paulis import dense
from qbm_engine.core.spec import TAG, Text
from qbm_engine.jobs.suggestion import SizedJob
from qbm_engine.methods.registry import Preparation
from qbm_engine.methods.varqite.spec import Varqite

MAX_OBSERVED_LETTERS = 50_000_000
"""The limit on the observables' terms times the units."""


def _form(given: Any) -> str:
    return TAG + ("sums" if isinstance(given, dict) else "labels")


def _readable(text: str) -> str:
    """The text stays as it was typed, since the result reports its value under that name."""
    read_sum(text)
    return text


Observables = Annotated[
    Annotated[
        list[Annotated[str, AfterValidator(_readable)]], Field(max_length=MAX_TERMS), Tag(TAG + "labels")
    ]
    | Annotated[dict[Text, PauliSum], Field(max_length=1000), Tag(TAG + "sums")],
    Discriminator(_form),
]


class BoltzmannJob(SizedJob):
    preparation: Preparation = Varqite()
    """How Gibbs states are made."""
    observables: Observables | None = None
    """Expectations to report: a list of Pauli labels or of sums as text, or an object of sums by name."""

    def named_observables(self, units: int) -> dict[str, dict[str, float]]:
        """Each observable's coefficients, by dense labels over the visible and hidden units."""
        sums = self.observables or {}
        if isinstance(sums, list):
            sums = {text: read_sum(text) for text in sums}
        if (count := sum(map(len, sums.values()))) * units > MAX_OBSERVED_LETTERS:
            most = MAX_OBSERVED_LETTERS // units
            raise too_large(f"Expected at most {most:,} terms in all, got {count:,}.", "/observables")
        for terms in sums.values():
            check_width(terms, units, "/observables", "one for each visible or hidden unit")
        return {name: {dense(label, units): c for label, c in terms.items()} for name, terms in sums.items()}

    def _check_offered(self, needed: Capability) -> None:
        if lacking := needed & ~self.preparation.offers:
            message = f"{self.preparation.type} does not give {in_words(lacking)}, which this job needs."
            raise SpecError(Fault("/preparation", f"{message} Use another preparation."))

    def observed_labels(self, units: int) -> tuple[str, ...]:
        return tuple({label: None for terms in self.named_observables(units).values() for label in terms})

"""What the jobs that prepare Gibbs states share: a preparation and observables."""

from abc import abstractmethod
from contextlib import suppress
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Discriminator, Field, Tag

from qbm_engine.core.capabilities import Capability, in_words
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.job import Estimate
from qbm_engine.core.limits import too_large
from qbm_engine.core.notation import MAX_TERMS, read_sum
from qbm_engine.core.pauli_fields import PauliSum, check_width
from qbm_engine.core.paulis import dense
from qbm_engine.core.protocol import Documents
from qbm_engine.core.spec import TAG, Text
from qbm_engine.jobs.suggestion import SizedJob
from qbm_engine.methods.auto import Auto
from qbm_engine.methods.registry import Preparation
from qbm_engine.methods.spec import MethodSpec, Workload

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
    preparation: Preparation = Auto()
    """The method that computes Gibbs states. If you give fields but no `type`, it is `varqite`."""
    observables: Observables | None = None
    """The operators whose expectation values are reported. Give a list of Pauli labels or of sums as text, or
    an object that maps names of your own to sums."""

    @property
    def method_is_open(self) -> bool:
        """Whether the method, and so the default optimizer, depends on the data."""
        return isinstance(self.preparation, Auto) or self.preparation.costlier is not None

    def resolved(self, documents: Documents) -> Self:
        """The job with the method that will run in the place of an open one."""
        if not isinstance(self.preparation, Auto):
            return self._costlier(documents) or self
        refusals = []
        for method in self._candidates(documents):
            try:
                (job := self.with_method(method))._method_estimate(documents)
                return job
            except SpecError as error:
                refusals.append(error)
        raise most_telling(refusals)

    def completed(self, documents: Documents) -> Self:
        """A costlier method is stored, so that a resume with more iterations keeps it."""
        return self._costlier(documents) or self

    def _costlier(self, documents: Documents) -> Self | None:
        """The job under the costlier form of its method, if it trains and can afford that."""
        if costlier := self.preparation.costlier:
            job = self.with_method(costlier)
            with suppress(SpecError):
                if (work := job._training_work(documents)) and costlier.affords(work):
                    job._method_estimate(documents)
                    return job
        return None

    def _training_work(self, documents: Documents) -> Workload | None:
        return None

    def with_method(self, method: MethodSpec) -> Self:
        return self.model_copy(update={"preparation": method})

    def _estimate(self, documents: Documents) -> Estimate:
        job = self.resolved(documents)
        return job._method_estimate(documents).model_copy(update={"method": job.preparation.type})

    @abstractmethod
    def _candidates(self, documents: Documents) -> list[MethodSpec]: ...

    @abstractmethod
    def _method_estimate(self, documents: Documents) -> Estimate:
        """The estimate of a job whose preparation is not `auto`."""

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

    def check_offered(self, needed: Capability) -> None:
        if lacking := needed & ~self.preparation.offers:
            message = f"{self.preparation.type} does not give {in_words(lacking)}, which this job needs."
            raise SpecError(Fault("/preparation", f"{message} Use another preparation."))

    def observed_labels(self, units: int) -> tuple[str, ...]:
        return tuple({label: None for terms in self.named_observables(units).values() for label in terms})


def most_telling(refusals: list[SpecError]) -> SpecError:
    """The refusal to show when no method takes a job. If it is too large, this says why no sampler helps."""
    large = [error for error in refusals if error.code == "too_large"]
    others = [error for error in refusals if error.code != "too_large"]
    if not (large and others):
        return refusals[-1]
    reason = others[-1].faults[0]
    message = f"{large[-1].faults[0].message} Sampling cannot take its place: {reason.message}"
    return too_large(message.replace(' Use the preparation "auto".', ""), reason.pointer)

"""The job `gibbs`: prepare one state, and refine what is open until the exact state accepts it."""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import partial

from qbm_engine.accuracy import check as judge
from qbm_engine.core.protocol import Bundle, Checkpoint, Event, Json, Progress, Result
from qbm_engine.jobs.description import describe
from qbm_engine.jobs.gibbs.spec import Gibbs
from qbm_engine.methods.choice import preparation_for
from qbm_engine.methods.state import Preparation, State
from qbm_engine.optimizers.problem import Stop, Summary


@dataclass(frozen=True)
class Attempt:
    preparation: Preparation
    state: State

    @property
    def verdict(self) -> judge.Verdict | None:
        target = self.preparation.target
        return judge.Verdict(target, self.state.quality) if target else None


class GibbsRun:
    def __init__(self, spec: Gibbs, saved: Bundle | None) -> None:
        self.spec, (self.terms, self.coefficients) = spec, spec.acting()
        self.saved: Json = saved.document if saved else {"attempts": 0, "compute": 0.0, "total": 0.0}
        self.attempts, self.compute = self.saved["attempts"], self.saved["compute"]
        self.began = time.perf_counter() - self.saved["total"]

    def events(self) -> Iterator[Event]:
        """A checkpoint holds only settings: the states that they gave are prepared again."""
        yield Progress("Preparing", 0.0)
        best = latest = self._attempt(self._preparation(self.saved.get("latest")))
        if self.saved.get("best") != self.saved.get("latest"):
            best = self._attempt(self._preparation(self.saved["best"]))
        if not self.attempts:
            yield self._progress(latest, best)
        while judge.missed(latest.verdict) and (better := latest.preparation.refined(latest.state)):
            latest = self._attempt(better)
            best = max(latest, best, key=lambda attempt: attempt.state.quality.fidelity)
            yield self._progress(latest, best)
        yield judge.accept(self._result(best, final=True), best.verdict)

    def _preparation(self, settings: Json | None) -> Preparation:
        return preparation_for(self.spec.preparation, self.terms, self.terms.units, settings)

    def _attempt(self, preparation: Preparation) -> Attempt:
        began = time.perf_counter()
        state = preparation.prepare(self.spec.beta * self.coefficients)
        self.compute += time.perf_counter() - began
        return Attempt(preparation, state)

    def _progress(self, latest: Attempt, best: Attempt) -> Progress:
        self.attempts += 1
        quality = latest.state.quality
        row = {"iteration": self.attempts, "loss": 1 - quality.fidelity, **asdict(quality)}
        message = f"Preparation {self.attempts}: fidelity {quality.fidelity:.6f}"
        return Progress(message, None, row, partial(self._checkpoint, latest, best))

    def _checkpoint(self, latest: Attempt, best: Attempt) -> Checkpoint:
        saved = {
            "attempts": self.attempts,
            "compute": self.compute,
            "total": time.perf_counter() - self.began,
        }
        saved |= {"latest": latest.preparation.settings, "best": best.preparation.settings}
        return Checkpoint(Bundle(saved), self._result(best, final=False))

    def _result(self, attempt: Attempt, final: bool) -> Result:
        spec, terms, state = self.spec, self.terms, attempt.state
        report = describe(
            state, terms, terms.units, self.coefficients, spec.named_observables(terms.units), final
        )
        report.metrics["energy"] += spec.offset
        report.metrics["log_partition"] -= spec.beta * spec.offset
        ending = Stop.EXHAUSTED if judge.missed(attempt.verdict) else Stop.CONVERGED
        stop = ending if final else Stop.INTERRUPTED
        summary = Summary(stop, self.attempts, self.attempts, self.compute, time.perf_counter() - self.began)
        document = {
            "hamiltonian": spec.dense_hamiltonian,
            "beta": spec.beta,
            "metrics": report.metrics,
            "quality": asdict(state.quality),
            "settings": attempt.preparation.settings,
            "warnings": judge.warnings(attempt.verdict),
            **summary.document(),
            **report.document,
        }
        if "evolution" in document:
            document["evolution"] = _in_own_time(document["evolution"], spec)
        return Result(document, report.artifacts)


def _in_own_time(evolution: Json, spec: Gibbs) -> Json:
    """The evolution ran under βH to τ = 1/2, and is shown under H to τ = β/2."""
    beta = spec.beta or 1.0
    return evolution | {
        "tau": [tau * spec.beta for tau in evolution["tau"]],
        "energy": [energy / beta + spec.offset for energy in evolution["energy"]],
        "residual": [residual / beta for residual in evolution["residual"]],
    }

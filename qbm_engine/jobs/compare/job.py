"""The job `compare`: train each model, tune its penalty while the budget lasts, and rank them."""

import time
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import TypeAlias, cast

import numpy as np

from qbm_engine.core.capabilities import Capability
from qbm_engine.core.errors import Fault, SpecError
from qbm_engine.core.events import Checkpoint, Event, JobError, Progress
from qbm_engine.core.protocol import Array, Bundle, Inputs, Remote, documents
from qbm_engine.core.result import Figures, Part, Report, Result, Stop, Summary
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import Examples, Patterns
from qbm_engine.data.folds import fold_counts, reweighted
from qbm_engine.data.loading import Splits, splits_for
from qbm_engine.jobs.compare.candidates import INDEPENDENT, Candidate
from qbm_engine.jobs.compare.spec import Compare
from qbm_engine.jobs.compare.standings import Entry, Standings
from qbm_engine.jobs.description import INLINE_UNITS, by_string
from qbm_engine.jobs.train.baselines import has_sharp_modes, independent_baseline
from qbm_engine.jobs.train.job import fit, trained_twin
from qbm_engine.jobs.train.spec import Train
from qbm_engine.jobs.train.training import Trained
from qbm_engine.jobs.train.twins import has_twin, twin_of
from qbm_engine.methods.auto import Auto
from qbm_engine.methods.method import method_for
from qbm_engine.methods.registry import reader_of
from qbm_engine.models.independent import IndependentColumns
from qbm_engine.models.machine import Machine
from qbm_engine.objectives.validation import settled

Rows: TypeAlias = Patterns | Examples

PENALTY_STEP, MOST_STEPS = 3.0, 3
"""A penalty is multiplied or divided by PENALTY_STEP while that helps, at most MOST_STEPS times."""
ROWS_PER_PARAMETER = 30
"""With more rows than this for each parameter, a model's penalty makes no difference, and is not tuned."""
SCORES = (
    "test_log_likelihood",
    "test_log_likelihood_error",
    "test_log_likelihood_sampling_error",
    "test_accuracy",
)


class OutOfTime(Exception):
    """The budget has run out in the middle of training a model."""


def compare(spec: Compare, inputs: Inputs, saved: Bundle | None, remote: Remote | None) -> Iterator[Event]:
    return CompareRun(spec, inputs, saved).events()


class CompareRun:
    """A trial is one model with one penalty. A checkpoint holds the finished trials and the winner's model.

    A resumed job goes through the same steps, and takes each finished trial from the checkpoint.
    """

    def __init__(self, spec: Compare, inputs: Inputs, saved: Bundle | None) -> None:
        self.shape = spec.dataset.shape(documents(inputs), "/dataset")
        self.spec, self.documents = spec.with_held_out(self.shape), documents(inputs)
        self.splits = splits_for(self.spec, inputs)
        self.rows, self.test = cast(Rows, self.splits.train), cast(Rows, self.splits.test)
        if not self.rows.count:
            message = 'These weights add up to 1, so they are probabilities, not observations. Use "train".'
            raise SpecError(Fault("/dataset/weights", message))
        self.folds = self._folds()
        state, arrays = (saved.document, saved.arrays) if saved else ({}, {})
        self.began = time.perf_counter() - state.get("seconds", 0.0)
        self.trials: dict[str, Entry] = {
            key: Entry(row, arrays[f"scores.{at}"]) for at, (key, row) in enumerate(state.get("trials", []))
        }
        self.left_out: dict[str, str] = state.get("left_out", {})
        """Why each trial that gave no model gave none."""
        self.sharp: bool = state.get("sharp", False)
        """Whether the classical model has sharp modes, so that quantum ones should start from their twins."""
        model = {name.removeprefix("model."): it for name, it in arrays.items() if name.startswith("model.")}
        self.model = Bundle(state.get("model", {}), model)

    def events(self) -> Iterator[Event]:
        yield Progress("Starting", 0.0)
        if not self.trials:
            yield self._record("independent", *self._independent())
        candidates = {candidate.name: candidate for candidate in self.spec.candidates(self.shape)}
        for candidate in candidates.values():
            yield from self._trial(candidate, 0)
        firsts = [entry for name in candidates if (entry := self.trials.get(f"{name} 0"))]
        for entry in sorted(firsts, key=lambda entry: -entry.validation):
            if ROWS_PER_PARAMETER * entry.row["parameters"] > self.rows.count:
                yield from self._tune(candidates[entry.name], entry)
        yield Progress("Finished", 1.0, checkpoint=self._checkpoint)
        yield self._result(Stop.CONVERGED)

    def _tune(self, candidate: Candidate, first: Entry) -> Iterator[Progress]:
        """Step the model's main penalty upward while validation improves, and if it never does, downward."""
        penalty, best = first.row["objective"], first
        name = "hidden_l2" if candidate.model.get("hidden") else "l1" if penalty["l1"] else "l2"
        for direction in 1, -1:
            for step in range(direction, direction * (MOST_STEPS + 1), direction):
                objective = penalty | {name: float(f"{penalty[name] * PENALTY_STEP**step:.3g}")}
                entry = yield from self._trial(
                    replace(candidate, objective=objective), step, first.row["seconds"]
                )
                if not entry or entry.validation <= best.validation:
                    break
                best = entry
            if best is not first:
                return

    def _trial(
        self, candidate: Candidate, step: int, seconds: float = 0.0
    ) -> Generator[Progress, None, Entry | None]:
        """`seconds` is how long the trial is expected to take, if that is known."""
        key = f"{candidate.name} {step}"
        if key not in self.trials and key not in self.left_out:
            try:
                if self._elapsed + seconds > self.spec.max_seconds:
                    raise OutOfTime
                entry, model = yield from self._train(candidate)
                yield self._record(key, entry, model)
            except OutOfTime:
                self.left_out[key] = (
                    f"It would not end within max_seconds, which is {self.spec.max_seconds:g}."
                )
            except JobError as error:
                self.left_out[key] = error.message
        return self.trials.get(key)

    def _train(self, candidate: Candidate) -> Generator[Progress, None, tuple[Entry, Bundle]]:
        began, job = time.perf_counter(), self.spec.training(candidate, self.shape)
        objective = settled(job.objective, self.rows, self.splits.codec, job.seed)
        job = job.model_copy(update={"objective": objective})
        trained = yield from self._fit(job, candidate.name, self.rows, self.test)
        total = 0.0
        for kept, held in self.folds:
            model = trained if kept is self.rows else (yield from self._fit(job, candidate.name, kept, None))
            total += (held.count or 1) * float(held.weights @ model.row_scores(held))
        document, model_spec = trained.result.document, job.model
        row = {
            "name": candidate.name,
            "model": candidate.model,
            "quantum": not model_spec.build(self.shape.units).diagonal,
            "parameters": document["parameters"],
            "method": document["method"],
            "objective": objective.penalty,
            "validation_log_likelihood": total / sum(held.count or 1 for _, held in self.folds),
            **{name: document["metrics"][name] for name in SCORES if name in document["metrics"]},
        }
        scores = trained.row_scores(self.test)
        row["seconds"] = time.perf_counter() - began
        return Entry(row, scores), cast(Bundle, trained.result.model)

    def _fit(
        self, job: Train, name: str, rows: Rows, test: Rows | None
    ) -> Generator[Progress, None, Trained]:
        steps = self._steps(job, Splits(rows, None, test, self.splits.codec))
        with closing(steps):
            while self._elapsed < self.spec.max_seconds:
                try:
                    yield Progress(f'Training "{name}". {next(steps).message}', self._fraction)
                except StopIteration as finished:
                    return cast(Trained, finished.value)
        raise OutOfTime

    def _steps(self, job: Train, splits: Splits) -> Generator[Progress, None, Trained]:
        twin = None
        if self.sharp and has_twin(job, self.shape):
            twin = yield from trained_twin(twin_of(job, self.shape), self.shape, replace(splits, test=None))
        return (yield from fit(job, self.shape, splits, {}, twin=twin))

    def _independent(self) -> tuple[Entry, Bundle]:
        codec = cast(Codec, self.splits.codec)
        model = IndependentColumns(codec, self.rows)
        held_out = [(held, IndependentColumns(codec, kept).row_scores(held)) for kept, held in self.folds]
        validation = np.average(
            [held.weights @ logs for held, logs in held_out],
            weights=[held.count or 1 for held, _ in held_out],
        )
        row = {
            "name": "independent",
            "model": INDEPENDENT,
            "quantum": False,
            "parameters": model.parameters,
            "method": "exact",
            "objective": None,
            "validation_log_likelihood": float(validation),
            "seconds": 0.0,
        }
        tested = independent_baseline(model, {Part.TEST: self.test})
        machine = model.machine()
        reader = Auto().reader(machine.terms, machine.visible)
        stored = machine.stored(method_for(reader, machine.terms, machine.visible))
        return Entry(row | tested, model.row_scores(self.test)), stored

    def _folds(self) -> list[tuple[Rows, Rows]]:
        """The rows to train on and the rows to validate on, for each fold or for the one validation set."""
        if not self.spec.folds:
            return [(self.rows, cast(Rows, self.splits.validation))]
        held = fold_counts(self.rows, self.spec.folds, np.random.default_rng([self.spec.seed, 5]))
        pairs = [(held.sum(axis=0) - counts, counts) for counts in held]
        return [
            (reweighted(self.rows, kept), reweighted(self.rows, counts))
            for kept, counts in pairs
            if kept.any() and counts.any()
        ]

    def _record(self, key: str, entry: Entry, model: Bundle) -> Progress:
        if all(entry.validation > other.validation for other in self.trials.values()):
            self.model = model
        self.trials[key] = entry
        self.sharp |= entry.name == "classical" and has_sharp_modes(model)
        row = {
            "iteration": len(self.trials),
            "loss": -entry.validation,
            "parameters": entry.row["parameters"],
        }
        return Progress(f'Trained "{entry.name}"', self._fraction, row, self._checkpoint)

    @property
    def _elapsed(self) -> float:
        return float(time.perf_counter() - self.began)

    @property
    def _fraction(self) -> float:
        return min(1.0, self._elapsed / self.spec.max_seconds)

    def _checkpoint(self) -> Checkpoint:
        rows = [[key, entry.row] for key, entry in self.trials.items()]
        state = {
            "trials": rows,
            "left_out": dict(self.left_out),
            "model": self.model.document,
            "sharp": self.sharp,
            "seconds": self._elapsed,
        }
        arrays: dict[str, Array] = {
            f"scores.{at}": it.test_scores for at, it in enumerate(self.trials.values())
        }
        arrays |= {f"model.{name}": array for name, array in self.model.arrays.items()}
        return Checkpoint(Bundle(state, arrays), self._result(Stop.INTERRUPTED))

    def _result(self, stop: Stop) -> Result:
        best: dict[str, Entry] = {}
        for entry in sorted(self.trials.values(), key=lambda entry: -entry.validation):
            best.setdefault(entry.name, entry)
        standings, spec = Standings(list(best.values()), self.test), self.spec
        winner = standings.winner.row
        missing = {key.removesuffix(" 0"): why for key, why in self.left_out.items() if key.endswith(" 0")}
        details = {"verdict": standings.verdict(), "winner": winner["name"], "comparison": standings.table()}
        machine, reader = Machine.load(self.model), reader_of(self.model.document)
        report = machine.report()
        if (
            stop != Stop.INTERRUPTED
            and machine.visible <= INLINE_UNITS
            and Capability.PROBABILITIES in reader.offers
        ):
            state = method_for(reader, machine.terms, machine.visible).prepare(machine.weights[0])
            report += Report(details={"probabilities": by_string(state.probabilities().value)})
        scores = {name: winner[name] for name in ("validation_log_likelihood", *SCORES) if name in winner}
        left_out = [f'The model "{name}" was left out. {why}' for name, why in missing.items()]
        report += Report(
            [Figures(scores)],
            [*left_out, *self.splits.notes],
            {name: getattr(spec, name) for name in ("test_fraction", "validation_fraction", "folds")},
            details | {"method": winner["method"], "parameters": winner["parameters"]},
        )
        seconds = sum(entry.row["seconds"] for entry in self.trials.values())
        return Result(
            report, Summary(stop, len(self.trials), len(self.trials), seconds, self._elapsed), self.model
        )

"""The jobs `sample`, `score` and `predict`: between a table's own values and a model of any type."""

import time
from collections.abc import Iterator
from typing import Protocol, cast, runtime_checkable

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array, Bundle, Event, Inputs, Json, Progress, Remote, Result, npy
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import TINY, Data, Examples, Patterns
from qbm_engine.data.lines import Lines
from qbm_engine.data.loading import Loaded, load
from qbm_engine.data.spec import Stored
from qbm_engine.jobs.inference.machine import ExactMachine
from qbm_engine.jobs.inference.spec import Predict, Sample, Score
from qbm_engine.models.machine import Machine
from qbm_engine.optimizers.problem import Stop, Summary

Answer = tuple[Json, dict[str, bytes]]


class Generative(Protocol):
    """A model of whole rows. It needs only the methods of the jobs that its `usage` lists."""

    def sample(self, count: int, bits: Array, observed: Array, random: Generator) -> Array:
        """Rows of bits that spell a value in every column, and agree with `bits` where `observed`."""

    def score(self, data: Data, random: Generator) -> tuple[dict[str, float], Array | None]:
        """Metrics, and each distinct row's log-likelihood if the data has rows."""

    def complete(self, data: Patterns, random: Generator) -> Array:
        """Each distinct row with its likeliest missing bits."""


class Classifier(Protocol):
    def class_probabilities(self, features: Array) -> Array: ...


@runtime_checkable
class Transformer(Protocol):
    """A model that learned no classes."""

    def predict(self, features: Array) -> Array:
        """Each row's cluster, or its coordinates."""


def _revived(stored: Bundle) -> object:
    """Chains and learners are imported only for their own models, since that takes longer than most jobs."""
    if stored.document["type"] != "boltzmann_machine":
        from qbm_engine.learners.jobs import revived

        return revived(stored)
    if not (machine := Machine.load(stored)).sampled:
        return ExactMachine(machine)
    from qbm_engine.methods.markov_chain.completion import SampledMachine

    return SampledMachine(machine)


def use(spec: Sample | Score | Predict, inputs: Inputs, remote: Remote | None = None) -> Iterator[Event]:
    began, stored, random = time.perf_counter(), inputs[spec.model_id], np.random.default_rng(spec.seed)
    yield Progress("Loading the model", 0.0)
    codec = Codec.of_model(stored.document)
    if isinstance(spec, Sample):
        document, artifacts = _sample(spec, stored, codec, random, remote)
    else:
        loaded, lines = _load(spec, inputs, codec)
        document, artifacts = _apply(spec, _revived(stored), codec, loaded, lines.rows, random)
        document |= lines.document() if len(lines.rows) else {}
    if not (isinstance(spec, Score) or codec.has_features or codec.origin == "strings"):
        document["columns"] = [variable.name for variable in codec.variables]
    seconds = time.perf_counter() - began
    summary = Summary(Stop.CONVERGED, 0, 1, seconds, seconds).document()
    yield Result({"metrics": {}, "warnings": [], **document, **summary}, artifacts)


def _sample(spec: Sample, stored: Bundle, codec: Codec, random: Generator, remote: Remote | None) -> Answer:
    given = spec.given or {}
    if spec.preparation.on_circuits:
        from qbm_engine.boltzmann.measured_sampling import MeasuredMachine  # which imports Qiskit

        machine = MeasuredMachine(Machine.load(stored), spec.preparation, spec.seed, remote)
        bits, measured = machine.sample(spec.count, *codec.condition(given), random)
    else:
        model = cast(Generative, _revived(stored))
        bits, measured = model.sample(spec.count, *codec.condition(given), random), {}
    numbers = {name: np.full(len(bits), value) for name, value in codec.given_numbers(given).items()}
    return {"samples": codec.decode(bits, numbers), **measured}, {"samples.npy": npy(bits)}


def _load(spec: Score | Predict, inputs: Inputs, codec: Codec) -> tuple[Loaded, Lines]:
    """To predict, a table with skipped lines gets an empty last row, whose answer is theirs."""
    if not isinstance(spec.dataset, Stored):
        loaded = load(spec.dataset, inputs, spec.seed, codec)
        return loaded, Lines(np.arange(len(loaded.row_of)))
    table = inputs[spec.dataset.id]
    blank_row = isinstance(spec, Predict) and bool(table.document.get("skipped_rows"))
    return load(spec.dataset, inputs, spec.seed, codec, blank_row=blank_row), Lines.of_table(table, codec)


def _apply(
    spec: Score | Predict, model: object, codec: Codec, loaded: Loaded, rows: Array, random: Generator
) -> Answer:
    """`rows` has the loaded row of each line to answer, or −1 for a skipped line."""
    data, row_of = loaded.data, loaded.row_of
    if isinstance(model, Transformer):
        predictions = model.predict(cast(Examples, data).features)[rows]
        return {"predictions": predictions.tolist()}, {"predictions.npy": npy(predictions)}
    if isinstance(data, Examples):
        probabilities = cast(Classifier, model).class_probabilities(data.features)
        metrics, scores = _class_scores(probabilities, data)
        if isinstance(spec, Score):
            return _scores(metrics, scores, row_of, rows)
        probabilities = probabilities[row_of[rows]]
        document = {
            "metrics": _as_test(metrics),
            "classes": codec.classes,
            "predictions": np.array(codec.classes, object)[probabilities.argmax(axis=1)].tolist(),
            "class_probabilities": probabilities.tolist(),
        }
        return document, {"class_probabilities.npy": npy(probabilities)}
    if isinstance(spec, Score):
        return _scores(*cast(Generative, model).score(data, random), row_of, rows)
    completed = cast(Generative, model).complete(cast(Patterns, data), random)
    numbers = {name: column[rows] for name, column in loaded.numbers.items()}
    return {"predictions": codec.decode(completed[row_of[rows]], numbers)}, {}


def _class_scores(probabilities: Array, data: Examples) -> tuple[dict[str, float], Array]:
    """Metrics over the rows that come with a class, and each row's log-likelihood, or NaN without one."""
    known = data.labels >= 0
    scores = np.where(known, np.log(probabilities[np.arange(len(known)), data.labels].clip(TINY)), np.nan)
    if not (weights := data.weights[known]).any():
        return {}, scores
    right = (probabilities.argmax(axis=1) == data.labels)[known]
    metrics = {"log_likelihood": scores[known], "accuracy": right}
    return {name: float(np.average(each, weights=weights)) for name, each in metrics.items()}, scores


def _scores(metrics: dict[str, float], scores: Array | None, row_of: Array, rows: Array) -> Answer:
    if scores is None:
        return {"metrics": _as_test(metrics)}, {}
    scores = np.append(scores[row_of], np.nan)[rows]
    listed = np.where(np.isnan(scores), np.array(None), scores).tolist()
    return {"metrics": _as_test(metrics), "log_likelihoods": listed}, {"log_likelihoods.npy": npy(scores)}


def _as_test(metrics: dict[str, float]) -> dict[str, float]:
    """Under the names that a training job gives them for its test data."""
    tested = ("log_likelihood", "accuracy")
    return {f"test_{name}" if name.startswith(tested) else name: value for name, value in metrics.items()}

"""The jobs `sample`, `score` and `predict`: between a table's own values and a model of any type."""

import time
from collections.abc import Iterator
from typing import Protocol, cast, runtime_checkable

import numpy as np
from numpy.random import Generator

from qbm_engine.core.protocol import Array, Bundle, Event, Inputs, Json, Progress, Remote, Result, npy
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import TINY, Data, Examples, Patterns
from qbm_engine.data.loading import Loaded, load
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
        loaded = load(spec.dataset, inputs, spec.seed, codec)
        document, artifacts = _apply(spec, _revived(stored), codec, loaded, random)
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


def _apply(spec: Score | Predict, model: object, codec: Codec, loaded: Loaded, random: Generator) -> Answer:
    data, row_of = loaded.data, loaded.row_of
    if isinstance(model, Transformer):
        predictions = model.predict(cast(Examples, data).features)
        return {"predictions": predictions.tolist()}, {"predictions.npy": npy(predictions)}
    if isinstance(data, Examples):
        return _classify(cast(Classifier, model), data, row_of, codec, spec)
    if isinstance(spec, Score):
        return _scores(*cast(Generative, model).score(data, random), row_of)
    completed = cast(Generative, model).complete(cast(Patterns, data), random)
    return {"predictions": codec.decode(completed[row_of], loaded.numbers)}, {}


def _classify(
    model: Classifier, data: Examples, row_of: Array, codec: Codec, spec: Score | Predict
) -> Answer:
    """Rows that come with a class are scored as well, and the others have no score."""
    probabilities, known = model.class_probabilities(data.features), data.labels >= 0
    likeliest, metrics = probabilities.argmax(axis=1), {}
    scores = np.where(known, np.log(probabilities[np.arange(len(known)), data.labels].clip(TINY)), np.nan)
    if known.any():
        weights, right = data.weights[known], (likeliest == data.labels)[known]
        metrics = {
            "log_likelihood": float(np.average(scores[known], weights=weights)),
            "accuracy": float(np.average(right, weights=weights)),
        }
    if isinstance(spec, Score):
        return _scores(metrics, scores, row_of)
    document = {
        "metrics": _as_test(metrics),
        "classes": codec.classes,
        "predictions": np.array(codec.classes, object)[likeliest[row_of]].tolist(),
        "class_probabilities": probabilities[row_of].tolist(),
    }
    return document, {"class_probabilities.npy": npy(probabilities[row_of])}


def _scores(metrics: dict[str, float], scores: Array | None, row_of: Array) -> Answer:
    if scores is None:
        return {"metrics": _as_test(metrics)}, {}
    scores = scores[row_of]
    listed = np.where(np.isnan(scores), np.array(None), scores).tolist()
    return {"metrics": _as_test(metrics), "log_likelihoods": listed}, {"log_likelihoods.npy": npy(scores)}


def _as_test(metrics: dict[str, float]) -> dict[str, float]:
    """Under the names that a training job gives them for its test data."""
    tested = ("log_likelihood", "accuracy")
    return {f"test_{name}" if name.startswith(tested) else name: value for name, value in metrics.items()}

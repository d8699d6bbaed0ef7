"""The jobs `sample`, `score` and `predict`: between a table's own values and a model of any type."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from pkgutil import resolve_name
from typing import cast

import numpy as np
from numpy.random import Generator

from qbm_engine.core.events import Event, Progress
from qbm_engine.core.protocol import Array, Bundle, Inputs, Remote
from qbm_engine.core.result import Figures, Part, Report, Result, Stop, Summary, Values, npy
from qbm_engine.data.codec import Codec
from qbm_engine.data.data import TINY, Examples, Patterns, QuantumState
from qbm_engine.data.loading import Loaded, load
from qbm_engine.jobs.inference.machine import opened_machine
from qbm_engine.jobs.inference.models import Classifier, RowModel, Transformer
from qbm_engine.jobs.inference.spec import ModelJob, Predict, Sample, Score
from qbm_engine.jobs.registry import JOBS


def infer(
    spec: Sample | Score | Predict, inputs: Inputs, saved: Bundle | None, remote: Remote | None
) -> Iterator[Event]:
    began, stored, random = time.perf_counter(), inputs[spec.model_id], np.random.default_rng(spec.seed)
    yield Progress("Loading the model", 0.0)
    codec = Codec.of_model(stored.document)
    with _opened(spec, stored, remote) as model:
        if isinstance(spec, Sample):
            report = _sample(spec, cast(RowModel, model), codec, random)
        else:
            report = _apply(spec, model, codec, load(spec.dataset, inputs, spec.seed, codec), random)
    seconds = time.perf_counter() - began
    yield Result(report, Summary(Stop.CONVERGED, 0, 1, seconds, seconds))


def _opened(spec: ModelJob, stored: Bundle, remote: Remote | None) -> AbstractContextManager[object]:
    """Any other model than a Boltzmann machine has the type of the job that learned it."""
    if (kind := stored.document["type"]) == "boltzmann_machine":
        return opened_machine(spec, stored, remote)
    return nullcontext(resolve_name(JOBS.members[kind].model_loader)(stored))


def _sample(spec: Sample, model: RowModel, codec: Codec, random: Generator) -> Report:
    given = spec.given or {}
    bits = model.distribution.samples(spec.count, codec.condition(given), random)
    numbers = {name: np.full(len(bits), value) for name, value in codec.given_numbers(given).items()}
    samples = Report(details={"samples": codec.decode(bits, numbers)}, artifacts={"samples.npy": npy(bits)})
    return samples + model.report()


def _apply(spec: Score | Predict, model: object, codec: Codec, loaded: Loaded, random: Generator) -> Report:
    data, row_of = loaded.data, loaded.row_of
    if isinstance(model, Transformer):
        return _by_row("predictions", model.predict(cast(Examples, data).features))
    if isinstance(data, Examples):
        return _classify(cast(Classifier, model), data, row_of, codec, spec)
    assert isinstance(model, RowModel)
    if isinstance(data, QuantumState):
        return _tested(model.score_state(data))
    if isinstance(spec, Score):
        metrics, logs = model.score_rows(cast(Patterns, data))
        return _tested(metrics) + _by_row("log_likelihoods", logs[row_of])
    completed = model.distribution.completions(cast(Patterns, data), random)
    return Report(details={"predictions": codec.decode(completed[row_of], loaded.numbers)})


def _classify(
    model: Classifier, data: Examples, row_of: Array, codec: Codec, spec: Score | Predict
) -> Report:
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
        return _tested(metrics) + _by_row("log_likelihoods", scores[row_of])
    predictions = np.array(codec.classes, object)[likeliest[row_of]].tolist()
    classes = Report(details={"classes": codec.classes, "predictions": predictions})
    return _tested(metrics) + classes + _by_row("class_probabilities", probabilities[row_of])


def _by_row(name: str, values: Array) -> Report:
    """The values in the result's JSON, where NaN becomes null, and as an artifact."""
    listed = np.where(np.isnan(values), np.array(None), values) if np.isnan(values).any() else values
    return Report(details={name: listed.tolist()}, artifacts={f"{name}.npy": npy(values)})


def _tested(metrics: Values) -> Report:
    """The likelihood and the accuracy get the names that a training job gives them on its test data."""
    tested = {name: value for name, value in metrics.items() if name in ("log_likelihood", "accuracy")}
    others = {name: value for name, value in metrics.items() if name not in tested}
    return Report([Figures(tested, part=Part.TEST), Figures(others)])

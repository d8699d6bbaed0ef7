"""The job `gibbs` under a preparation that draws samples."""

import time
from collections.abc import Iterator
from contextlib import closing

import numpy as np

from qbm_engine.core.protocol import Event, Progress, Remote, Result, npy
from qbm_engine.jobs.description import INLINE_UNITS, by_string, observed
from qbm_engine.jobs.gibbs.spec import Gibbs
from qbm_engine.methods.exact.method import exact
from qbm_engine.methods.markov_chain.chains import equilibrium
from qbm_engine.methods.markov_chain.cost import SAMPLING_TEMPERATURES, judging_cost
from qbm_engine.methods.markov_chain.network import Wiring
from qbm_engine.methods.markov_chain.partition import Partition
from qbm_engine.methods.markov_chain.sampler import sampler_for
from qbm_engine.methods.markov_chain.spec import FEW_SAMPLES, Annealer, Sampled
from qbm_engine.methods.markov_chain.state import (
    Ensemble,
    annealing_warnings,
    freezing_warnings,
    sampling_warnings,
)
from qbm_engine.optimizers.problem import Stop, Summary


def sampled_gibbs(spec: Gibbs, method: Sampled, remote: Remote | None) -> Iterator[Event]:
    """It is one step, so there is no checkpoint: an interrupted job starts again."""
    began, random = time.perf_counter(), np.random.default_rng(spec.seed)
    terms, coefficients = spec.acting()
    units, scaled = terms.units, spec.beta * coefficients
    wiring, base, count = Wiring(terms, units), np.zeros(units), method.sample_count(True)
    yield Progress("Sampling", 0.0)
    with closing(sampler_for(method, wiring, spec.seed, None, remote)) as sampler:
        ensemble = Ensemble(wiring, coefficients, sampler.sample(scaled, base, count, random))
    compute = time.perf_counter() - began
    yield Progress("Measuring log Z", 0.7)
    effort = method.final_effort(units)
    log_partition, error = Partition(wiring.network(scaled), base, effort, random).whole()
    energy = ensemble.energy["energy"]
    metrics = ensemble.energy | {
        "energy": energy + spec.offset,
        "log_partition": log_partition - spec.beta * spec.offset,
        "log_partition_error": error,
        "entropy": float(np.clip(log_partition + spec.beta * energy, 0, units * np.log(2))),
        **sampler.metrics,
    }
    artifacts, quality = {"samples.npy": npy(wiring.bits(ensemble.spins))}, None
    warnings = sampler.warnings + annealing_warnings(error, effort.tolerance)
    if judging_cost(terms, units):
        quality = ensemble.quality(exact(terms, units).prepare(scaled).probabilities)
        artifacts["probabilities.npy"] = npy(ensemble.probabilities)
        warnings += sampling_warnings(quality)
    elif isinstance(method, Annealer):
        network = wiring.network(scaled, np.float32)
        chains = equilibrium(network, base, FEW_SAMPLES, SAMPLING_TEMPERATURES, random)
        warnings += freezing_warnings(ensemble, Ensemble(wiring, coefficients, chains))
    document = {
        "hamiltonian": spec.dense_hamiltonian,
        "beta": spec.beta,
        "probabilities": by_string(ensemble.probabilities) if units <= INLINE_UNITS else None,
        "metrics": metrics,
        "quality": quality,
        "settings": sampler.settings | {"samples": count},
        "warnings": warnings,
        **observed(spec.named_observables(terms.units), ensemble.expectations),
        **Summary(Stop.CONVERGED, 1, 1, compute, time.perf_counter() - began).document(),
    }
    yield Result(document, artifacts)

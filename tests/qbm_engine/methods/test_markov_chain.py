"""Chains and sums against the exact state, on models small enough to have one."""

from dataclasses import replace

import numpy as np
import pytest

from qbm_engine.core.paulis import Terms, basis_indices, bit_rows
from qbm_engine.data.data import ValidCodes
from qbm_engine.methods.exact.dense import Diagonalization
from qbm_engine.methods.exact.spec import Exact
from qbm_engine.methods.markov_chain.index import SpinIndex
from qbm_engine.methods.markov_chain.jumps import jump
from qbm_engine.methods.sampling.annealing import anneal_populations, log_mean, resampled
from qbm_engine.methods.sampling.columns import Columns
from qbm_engine.methods.sampling.effort import Effort
from qbm_engine.methods.sampling.partition import Partition
from qbm_engine.models.spec import Custom, Ising, SemiQuantum

VISIBLE = 4
MODELS = {
    "visible": Ising(),
    "restricted": Ising(hidden=2, connectivity="restricted"),
    "semi_restricted": Ising(hidden=2, connectivity="semi_restricted"),
    "full": Ising(hidden=3),
    "chain": Ising(hidden=2, connectivity="chain"),
    "quantum": SemiQuantum(hidden=2, connectivity="restricted"),
    "quantum_lateral": SemiQuantum(hidden=2, connectivity="semi_restricted"),
    "mixed": Custom(hidden=3, terms=["ZIIIZII", "IIIIZXI", "IZIIIYI", "IIIIIZI", "IIZZIII", "IIIIZIZ"]),
    "fields": Custom(terms=["ZIII", "IIZI"]),
}
EXACT = Effort(exact_operations=2**34, chains=1600, temperatures=100, row_sweeps=8_000)
ANNEALED = replace(EXACT, exact_operations=0)
STRINGS = bit_rows(np.arange(2**VISIBLE), VISIBLE)
CATEGORY, ONE_HOT = bit_rows(np.arange(3), 2), np.eye(3, dtype=np.uint8)
COLUMNS = {
    "bits": ([], np.ones(16, bool), [0, 1, 2, 3]),
    "one_hot": ([ValidCodes(slice(1, 4), ONE_HOT)], STRINGS[:, 1:].sum(axis=1) == 1, [0, 1, 1, 1]),
    "categories": (
        [ValidCodes(slice(0, 2), CATEGORY), ValidCodes(slice(2, 4), CATEGORY)],
        ~STRINGS[:, :2].all(axis=1) & ~STRINGS[:, 2:].all(axis=1),
        [0, 0, 1, 1],
    ),
}
"""Each with its valid strings, and the column of each unit."""


@pytest.fixture(params=MODELS)
def model(request):
    terms, random = MODELS[request.param].build(VISIBLE), np.random.default_rng(1)
    coefficients, index = random.normal(0, 0.6, len(terms)), SpinIndex(terms, VISIBLE)
    return (
        index,
        index.network(coefficients),
        Diagonalization(Exact(), terms, VISIBLE).prepare(coefficients),
        random,
    )


def everything(units):
    return np.ones(units), np.ones(units, bool)


def histogram(index, spins):
    return np.bincount(basis_indices(index.bits(spins)), minlength=2**VISIBLE) / len(spins)


def test_sweeps_reach_the_gibbs_state_and_its_moments(model):
    index, network, truth, random = model
    network, spins = network.single(), np.ones((20_000, index.size), np.float32)
    for _ in range(20):
        network.sweep(spins, random)
    np.testing.assert_allclose(histogram(index, spins), truth.probabilities().value, atol=0.015)
    moments = index.term_sums(network, [spins], np.full(len(spins), 1 / len(spins), np.float32))
    np.testing.assert_allclose(moments, truth.expectations(index.terms).value, atol=0.03)
    strings = Terms.from_grid(random.choice([0, 0, 2, 2, 1, 3], (60, index.terms.units)))
    np.testing.assert_allclose(
        index.means(network, spins, strings), truth.expectations(strings).value, atol=0.03
    )


def test_jumps_alone_reach_the_gibbs_state_from_rows_unlike_it(model):
    index, network, truth, random = model
    network, spins = network.single(), np.ones((8_000, index.size), np.float32)
    for _ in range(40):
        jump(network, spins, random.choice(np.float32([-1, 1]), (8, index.size)), random)
    np.testing.assert_allclose(histogram(index, spins), truth.probabilities().value, atol=0.025)


@pytest.mark.parametrize(("columns", "given"), [("bits", [0, 2]), ("one_hot", []), ("categories", [0, 1])])
def test_samples_are_conditioned_on_given_spins_and_on_being_valid(model, columns, given):
    (index, network, truth, random), (valid_codes, valid, _) = model, COLUMNS[columns]
    row, free = index.rows(STRINGS[[0b1000]], np.isin([range(VISIBLE)], given))
    network = network.single().within(Columns(valid_codes))
    populations = anneal_populations(network, np.zeros(index.size), (row[0], free[0]), 16_000, 10, random)
    spins = populations.drawn(16_000, random)
    expected = truth.probabilities().value * valid * (STRINGS[0b1000] == STRINGS)[:, given].all(axis=1)
    np.testing.assert_allclose(histogram(index, spins), expected / expected.sum(), atol=0.025)
    assert not histogram(index, spins)[~valid].any()


@pytest.mark.parametrize(
    ("effort", "columns"), [*((EXACT, name) for name in COLUMNS), (ANNEALED, "bits"), (ANNEALED, "one_hot")]
)
def test_sums_over_unknown_spins_are_marginals(model, effort, columns, monkeypatch):
    (index, network, truth, random), (valid_codes, valid, column_of) = model, COLUMNS[columns]
    if effort is ANNEALED:
        never = lambda units, fields: np.where(np.equal(units, 0), 0, np.inf)  # noqa: E731
        monkeypatch.setattr("qbm_engine.methods.markov_chain.enumeration.enumeration_operations", never)
        monkeypatch.setattr(
            "qbm_engine.methods.markov_chain.enumeration.tracing_operations", lambda *_: np.inf
        )
    base, odds = random.normal(0, 0.3, index.size), truth.probabilities().value * valid
    partition = Partition(network.within(Columns(valid_codes)), base, effort, random, everything(index.size))
    log_partition, error = partition.whole[:2]
    assert (error > 0) == (effort is ANNEALED)
    assert abs(log_partition - truth.log_partition().value - np.log(odds.sum())) < 4 * error + 1e-9 < 0.1
    observed = (random.random((8, VISIBLE)) < 0.6)[:, column_of]
    bits = random.choice(STRINGS[valid], len(observed)) * observed
    agreeing = ((bits[:, None] == STRINGS) | ~observed[:, None]).all(axis=2)
    logs, errors = partition.rows(*index.rows(bits, observed), np.zeros(len(bits)))[:2]
    assert (abs(logs - truth.log_partition().value - np.log(agreeing @ odds)) < 5 * errors + 1e-9).all()


def test_enumerating_either_layer_gives_the_same_sums(monkeypatch):
    monkeypatch.setattr("qbm_engine.methods.markov_chain.enumeration.CHUNK_CELLS", 64)
    terms, random = Ising(hidden=9, connectivity="restricted").build(17), np.random.default_rng(2)
    coefficients, index = random.normal(size=len(terms)), SpinIndex(terms, 17)
    columns = Columns([ValidCodes(slice(0, 2), CATEGORY), ValidCodes(slice(3, 5), CATEGORY)])
    network, observed = index.network(coefficients).within(columns), np.arange(17) < np.array([[0], [3]])
    spins, free = index.rows(np.eye(2, 17, dtype=np.uint8) * observed, observed)
    bits = bit_rows(np.arange(2**17), 17)
    every = 1.0 - 2 * bits[~bits[:, :2].all(axis=1) & ~bits[:, 3:5].all(axis=1)]
    weights = network.log_weight(every)
    expected = [
        np.logaddexp.reduce(weights[((every == row) | f).all(axis=1)])
        for row, f in zip(spins, free, strict=True)
    ]
    np.testing.assert_allclose(network.exact_sums(spins, free, 2**34), expected)


def test_error_bars_of_annealing_cover_the_truth():
    logs = np.random.default_rng(3).normal(-2, 2, (500, 100))  # weights of mean 1, with a heavy tail
    estimates, errors = log_mean(logs)
    assert np.mean(abs(estimates) < 2 * errors) > 0.93


def test_the_mean_of_four_runs_has_next_to_no_bias():
    logs = np.random.default_rng(3).normal(-0.2, 0.4**0.5, (200_000, 4))
    assert abs(log_mean(logs)[0].mean()) < 0.01 < -np.log(np.exp(logs).mean(axis=1)).mean() / 4


def test_an_epoch_holds_each_row_as_often_as_the_data_does():
    counts = np.array([1, 5, 1, 3])
    assert (np.bincount(resampled(counts / 10, 10, np.random.default_rng(0))) == counts).all()

"""Each compiled loop of the chains and of their training, against a plain twin with the same noise."""

from itertools import pairwise

import numpy as np
import pytest
from scipy.special import expit

from qbm_engine.core import lane_math
from qbm_engine.core.compiled import kernel
from qbm_engine.core.lanes import SINGLE_LANES, store
from qbm_engine.core.paulis import bit_rows
from qbm_engine.data.data import ValidCodes
from qbm_engine.methods.markov_chain import exact_kernels, sweeps
from qbm_engine.methods.markov_chain.enumeration import enumerated
from qbm_engine.methods.markov_chain.index import SpinIndex
from qbm_engine.methods.sampling import centering
from qbm_engine.methods.sampling.columns import ANY_STRING, Columns
from qbm_engine.models.spec import Ising, SemiQuantum

UNITS, CHAINS = 6, 20
COLUMNS = Columns([ValidCodes(slice(0, 2), bit_rows(np.arange(3), 2)), ValidCodes(slice(3, 6), np.eye(3))])


MODELS = (
    Ising(),
    Ising(hidden=2, connectivity="restricted"),
    Ising(hidden=2, connectivity="semi_restricted"),
    SemiQuantum(hidden=2, connectivity="semi_restricted"),
)


@pytest.fixture(params=MODELS)
def chains(request):
    terms, random = request.param.build(UNITS), np.random.default_rng(0)
    network = SpinIndex(terms, UNITS).network(random.normal(0, 0.5, len(terms)))
    free = (random.random((CHAINS, 3)) < 0.8).repeat([2, 1, 3], axis=1)
    return network, random.choice([-1.0, 1.0], free.shape), free, random


def log_weight(network, spins, share=1, base=0, layer=None):
    """With the layer traced out, unless its spins are given."""
    fields = (network.offsets + spins @ network.couplings).reshape(network.components, -1)
    pairs = spins @ network.lateral @ spins / 2 if len(network.lateral) else 0
    direct = share * (network.biases @ spins + pairs) + (1 - share) * np.sum(base * spins)
    norms = share * np.linalg.norm(fields, axis=0)
    return direct + (np.logaddexp(norms, -norms).sum() if layer is None else share * fields[0] @ layer)


@kernel
def draw_uniforms(noise, rows):
    for row in range(len(rows)):
        store(rows, row, lane_math.uniform(noise))


def plain_sweep(network, spins, free, columns, share, base, uniforms):
    """One chain's sweep. It takes a random number for each unit of a classical layer, bit, and code."""
    layer, codes = None, {units.start: values for units, values in columns.spins}
    if network.components == 1:
        fields = network.offsets + spins @ network.couplings
        layer = np.array([1 if next(uniforms) < expit(2 * share * field) else -1 for field in fields])
    for unit in sorted({*np.flatnonzero(columns.loose(np.ones(UNITS, bool))), *codes}):
        values = codes.get(unit, np.array([[1], [-1]]))
        rows = np.tile(spins, (len(values), 1))
        rows[:, unit : unit + values.shape[1]] = values
        logs = np.array([log_weight(network, row, share, base, layer) for row in rows])
        if unit in codes:
            chosen = np.argmax(logs - np.log(-np.log([next(uniforms) for _ in values])))
        else:
            chosen = int(next(uniforms) > expit(logs[0] - logs[1]))
        spins[:] = rows[chosen] if free[unit] else spins


@pytest.mark.parametrize("columns", [ANY_STRING, COLUMNS])
def test_annealed_sweeps_and_their_weights(chains, columns):
    network, spins, free, random = chains
    base, shares, noise = random.normal(size=UNITS), np.array([0, 0.3, 0.3, 1]), lane_math.seeded(random)
    draw_uniforms(noise.copy(), uniforms := np.empty((100, SINGLE_LANES), np.float32))
    given = network.single().matrices, columns.table, columns.values, base.astype(np.float32), shares, noise
    gains = sweeps.sweep(drawn := spins.astype(np.float32), free, *given)
    lanes = list(map(iter, uniforms.T))
    for chain, row in enumerate(spins):
        gain = 0
        for before, after in pairwise(shares):
            gain += log_weight(network, row, after, base) - log_weight(network, row, before, base)
            plain_sweep(network, row, free[chain], columns, after, base, lanes[chain % SINGLE_LANES])
        assert gains[chain] == pytest.approx(gain, abs=1e-5)
    np.testing.assert_array_equal(drawn, spins)


@pytest.mark.parametrize("model", [*MODELS, Ising(hidden=300, connectivity="restricted")])
@pytest.mark.parametrize("scale", [0.01, 30])
def test_weights_in_both_precisions(model, scale):
    terms, random = model.build(37), np.random.default_rng(0)
    network = SpinIndex(terms, 37).network(random.normal(0, scale, len(terms)))
    spins = random.choice([-1.0, 1.0], (CHAINS, 37))
    expected = [log_weight(network, row) for row in spins]
    np.testing.assert_allclose(network.log_weight(spins), expected, rtol=1e-10)
    single = network.single().log_weight(spins.astype(np.float32))
    np.testing.assert_allclose(single, expected, rtol=1e-6, atol=1e-4 * scale)


def test_sums_and_likeliest_strings(chains):
    network, _, free, random = chains
    bits = bit_rows(np.arange(2**UNITS), UNITS)
    valid = 1.0 - 2 * bits[~bits[:, :2].all(axis=1) & (bits[:, 3:].sum(axis=1) == 1)]
    spins, weights = random.choice(valid, CHAINS), [log_weight(network, row) for row in valid]
    logs = np.where(((spins[:, None] == valid) | free[:, None]).all(axis=2), weights, -np.inf)
    sums, best = enumerated(network.within(COLUMNS), spins, free)
    np.testing.assert_allclose(sums, np.logaddexp.reduce(logs, axis=1))
    np.testing.assert_array_equal(best, valid[logs.argmax(axis=1)])


def test_the_series_for_log_cosh_holds_at_every_strength():
    fields = np.concatenate([np.linspace(-40, 40, 4001), [1e-12, 1e6, -1e30]])
    found = exact_kernels.log_traces(fields[:, None], 1)
    np.testing.assert_allclose(found, np.logaddexp(fields, -fields), rtol=1e-15, atol=1e-11)


def test_a_mixture_is_the_sum_of_its_components():
    random = np.random.default_rng(0)
    exponents, norms = random.normal(0, 20, (5, 30)), random.normal(size=5)
    expected = np.logaddexp.reduce(exponents - norms[:, None])
    np.testing.assert_allclose(exact_kernels.log_mixture(exponents, norms), expected, atol=1e-10)


def test_coefficients_are_placed_so_that_a_weight_is_minus_the_energy():
    terms, bits = Ising().build(4), bit_rows(np.arange(16), 4)
    coefficients = np.random.default_rng(0).normal(size=len(terms))
    weights = SpinIndex(terms, 4).network(coefficients).log_weight(1.0 - 2 * bits)
    np.testing.assert_allclose(weights, -terms.values(bits) @ coefficients)


def test_centered_steps_are_a_change_of_coordinates():
    terms, random = Ising(hidden=2, connectivity="semi_restricted").build(3), np.random.default_rng(0)
    steps = centering.Centering(SpinIndex(terms, 3), np.arange(len(terms)), np.zeros(3), active=True)
    rows = random.uniform(-1, 1, (2, 4, 5)).astype(np.float32)
    for batch in rows:
        steps.observe(batch.mean(axis=0))
    means = (1 - centering.MEMORY) * (centering.MEMORY * rows[0] + rows[1]).mean(axis=0)
    np.testing.assert_allclose(steps.means[:5], means, atol=1e-8)

    change = np.eye(len(terms))  # from centered coordinates to coefficients; term i is unit i's field
    for edge in np.flatnonzero(terms.weights == 2):
        change[terms.sites[edge], edge] = -means[terms.sites[edge, ::-1]]
    gradient, parameters = random.normal(size=len(terms)).astype(np.float32), random.normal(size=len(terms))
    slope = steps.slope(gradient)
    np.testing.assert_allclose(slope, change.T @ gradient, atol=1e-7)
    steps.move(moved := parameters.copy(), slope, 0.5)
    np.testing.assert_allclose(moved, parameters - 0.5 * change @ (steps.scales * slope), atol=1e-7)

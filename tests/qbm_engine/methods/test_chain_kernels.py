"""Each compiled loop of the chains and of their training, against a plain twin with the same noise."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from qbm_engine.core.paulis import bit_rows
from qbm_engine.data.data import ValidCodes
from qbm_engine.methods.markov_chain import column_kernels, kernels
from qbm_engine.methods.markov_chain.enumeration import enumerated
from qbm_engine.methods.markov_chain.index import SpinIndex
from qbm_engine.methods.markov_chain.network import _thresholds, noise
from qbm_engine.methods.sampling import centering
from qbm_engine.methods.sampling.columns import Columns
from qbm_engine.models.spec import Ising, SemiQuantum

UNITS, CHAINS, BETA = 6, 20, 0.8
COLUMNS = Columns([ValidCodes(slice(0, 2), bit_rows(np.arange(3), 2)), ValidCodes(slice(3, 6), np.eye(3))])


@pytest.fixture(params=[Ising(), SemiQuantum(hidden=2, connectivity="semi_restricted")])
def chains(request):
    terms, random = request.param.build(UNITS), np.random.default_rng(0)
    network = SpinIndex(terms, UNITS).network(random.normal(0, 0.5, len(terms)))
    free = (random.random((CHAINS, 3)) < 0.8).repeat([2, 1, 3], axis=1)
    return network, random.choice([-1.0, 1.0], free.shape), free, random


def log_weight(network, spins, beta=BETA):
    norms = np.linalg.norm((network.offsets + spins @ network.couplings).reshape(3, -1), axis=0)
    front = network.biases @ spins + spins @ network.lateral @ spins / 2
    return beta * front + np.log(2 * np.cosh(beta * norms)).sum()


def alternatives(network, row, units, values):
    rows = np.tile(row, (len(values), 1))
    rows[:, units] = values
    return np.array([log_weight(network, other) for other in rows])


def plain_spin(field, bits):
    against = (bits + 0.5) / 2**32 < expit(-2 * abs(field))
    return np.where(against, -np.sign(field), np.sign(field))


def swept(kernel, network, spins, *rest):
    network, spins = network.single(), spins.astype(np.float32)
    couplings = network.couplings if network.components > 1 else network.couplings[:0]
    kernel(spins, network.local_fields(spins), network.lateral, network.fields(spins), couplings, BETA, *rest)
    return spins


def test_independent_spins(chains):
    _, spins, free, random = chains
    fields, bits = random.normal(size=spins.shape).astype(np.float32), noise(random, spins.size)
    kernels.draw(drawn := spins.astype(np.float32), fields, BETA, free, bits)
    expected = plain_spin(BETA * fields, bits.reshape(spins.shape))
    np.testing.assert_array_equal(drawn, np.where(free, expected, spins))


def test_spins_in_turn(chains):
    network, spins, free, random = chains
    bits = noise(random, spins.size)
    drawn = swept(kernels.draw_in_turn, network, spins, free, _thresholds(bits))
    for chain, unit in np.argwhere(free):
        up, down = alternatives(network, spins[chain], unit, [1, -1])
        spins[chain, unit] = plain_spin((up - down) / 2, bits[chain * UNITS + unit])
    np.testing.assert_array_equal(drawn, spins)


def test_whole_columns(chains):
    network, spins, free, random = chains
    bits = noise(random, 2 * CHAINS)
    drawn = swept(column_kernels.draw_values, network, spins, free, bits, COLUMNS.table, COLUMNS.values)
    for (units, values), marks in zip(COLUMNS.spins, bits.reshape(2, -1) / 2**32, strict=True):
        for chain in np.flatnonzero(free[:, units.start]):
            ends = softmax(alternatives(network, spins[chain], units, values)).cumsum()
            spins[chain, units] = values[np.searchsorted(ends, marks[chain])]
    np.testing.assert_array_equal(drawn, spins)


def test_sums_and_likeliest_strings(chains):
    network, _, free, random = chains
    bits = bit_rows(np.arange(2**UNITS), UNITS)
    valid = 1.0 - 2 * bits[~bits[:, :2].all(axis=1) & (bits[:, 3:].sum(axis=1) == 1)]
    spins, weights = random.choice(valid, CHAINS), [log_weight(network, row, 1) for row in valid]
    logs = np.where(((spins[:, None] == valid) | free[:, None]).all(axis=2), weights, -np.inf)
    sums, best = enumerated(network.within(COLUMNS), spins, free)
    np.testing.assert_allclose(sums, np.logaddexp.reduce(logs, axis=1))
    np.testing.assert_array_equal(best, valid[logs.argmax(axis=1)])


def test_the_series_for_log_cosh_holds_at_every_strength():
    fields = np.concatenate([np.linspace(-40, 40, 4001), [1e-12, 1e6, -1e30]])
    found = kernels.log_traces(fields[:, None], 1, 1.0)
    np.testing.assert_allclose(found, np.logaddexp(fields, -fields), rtol=1e-15, atol=1e-11)


def test_a_mixture_is_the_sum_of_its_components():
    random = np.random.default_rng(0)
    exponents, norms = random.normal(0, 20, (5, 30)), random.normal(size=5)
    expected = np.logaddexp.reduce(exponents - norms[:, None])
    np.testing.assert_allclose(kernels.log_mixture(exponents, norms), expected, atol=1e-10)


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

"""The kernels of quantum Monte Carlo, against dense matrix exponentials and a slow twin of the action."""

from functools import reduce
from itertools import combinations, pairwise, product

import numpy as np
import pytest
from scipy.linalg import expm

from qbm_engine.core import lane_math
from qbm_engine.core.compiled import kernel
from qbm_engine.core.lanes import SINGLE_LANES, load, store
from qbm_engine.core.paulis import Terms
from qbm_engine.core.threads import lend_cores, take_over_threads
from qbm_engine.data.data import ValidCodes
from qbm_engine.methods.quantum_monte_carlo.independent import draw_paths, fields_for, log_diagonal
from qbm_engine.methods.quantum_monte_carlo.index import PathIndex
from qbm_engine.methods.quantum_monte_carlo.paths import COUNT, SPIN, TIMES
from qbm_engine.methods.sampling.columns import Columns
from qbm_engine.methods.sampling.network import ALL_FREE

UNITS, CHAINS = 8, 4003
"""The last batch of so many chains is not full."""
PAULIS = {"I": np.eye(2), "X": np.array([[0.0, 1], [1, 0]]), "Z": np.diag([1.0, -1])}
STRINGS = np.array(list(product([1, -1], repeat=UNITS)))
RING = [(unit, (unit + 1) % UNITS) for unit in range(UNITS)]
SHAPES = {
    "dense": list(combinations(range(UNITS), 2)),
    "sparse": RING,
    "products": [*RING, (0, 2, 4), (1, 2, 5), (0, 3, 6, 7)],
}
CODES = np.array([[0, 0], [0, 1], [1, 1]])


class Model:
    """Random terms of one shape. Unit 5 has no transverse field."""

    def __init__(self, shape):
        random = np.random.default_rng(0)
        scale = 0.35 if shape == "dense" else 0.9
        self.diagonal = {(unit,): random.normal(0, 0.7) for unit in range(UNITS)}
        self.diagonal |= {tuple(sorted(units)): random.normal(0, scale) for units in SHAPES[shape]}
        self.transverse = np.array([1.5, 3.0, 0.4, 2.0, 4.0, 0.0, 1.0, 2.5])
        terms = {word("Z", units): -value for units, value in self.diagonal.items()}
        terms |= {word("X", [unit]): -gamma for unit, gamma in enumerate(self.transverse) if gamma}
        self.exponent = -sum(value * matrix(letters) for letters, value in terms.items())
        self.network = PathIndex(Terms.from_labels(list(terms), UNITS), UNITS).network(
            np.array(list(terms.values()))
        )

    def start(self, spins, random):
        spins = np.tile(np.asarray(spins, float), (CHAINS, 1))
        noise = lane_math.seeded(random)
        return draw_paths(spins, np.zeros((1, UNITS)), self.transverse, self.network.capacity, noise)

    def assert_equilibrium(self, chains, allowed):
        """Check the spins at τ = 0, the flips and the action of paths that start at allowed strings."""
        weights = np.diag(expm(self.exponent)) * allowed
        spins, pairs = chains[:, :, SPIN], np.triu_indices(UNITS, 1)
        assert allowed[((1 - spins) // 2 @ 2 ** np.arange(UNITS)[::-1]).astype(int)].all()
        assert_means(spins, weights @ STRINGS / weights.sum())
        products = STRINGS[:, pairs[0]] * STRINGS[:, pairs[1]]
        assert_means(spins[:, pairs[0]] * spins[:, pairs[1]], weights @ products / weights.sum())
        parts = [gamma * matrix(word("X", [unit])) for unit, gamma in enumerate(self.transverse)]
        actions = self.network.excess_actions(chains, np.zeros((1, UNITS)))
        slopes = log_slopes(self.exponent, [*parts, np.diag(np.diag(self.exponent))], allowed)
        assert_means(np.column_stack([chains[:, :, COUNT], actions]), slopes)

    def slow_excess(self, chain, base):
        paths = [path[TIMES : TIMES + int(path[COUNT])].astype(float) for path in chain]
        total = 0.0
        for start, end in pairwise(np.unique(np.concatenate([[0, 1], *paths]))):
            spins = chain[:, SPIN] * [(-1) ** (flips <= start).sum() for flips in paths]
            energy = sum(value * spins[list(units)].prod() for units, value in self.diagonal.items())
            total += (end - start) * (energy - base @ spins)
        return total


def word(letter, units):
    return "".join(letter if unit in units else "I" for unit in range(UNITS))


def matrix(letters):
    return reduce(np.kron, [PAULIS[letter] for letter in letters])


def log_slopes(exponent, parts, allowed):
    """d/dt log Σ ⟨v|exp(exponent + t · part)|v⟩ over the allowed v, by divided differences of exp."""
    values, vectors = np.linalg.eigh(exponent)
    half = np.abs(values[:, None] - values).clip(1e-9) / 2
    differences = np.exp((values[:, None] + values) / 2) * np.sinh(half) / half
    projector = (vectors.T * allowed) @ vectors
    gradient = vectors @ (projector * differences) @ vectors.T
    return np.array([(gradient * part).sum() for part in parts]) / (np.diag(projector) @ np.exp(values))


def assert_means(samples, expected):
    errors = np.hypot(samples.std(axis=0, dtype=float) / len(samples) ** 0.5, 1 / len(samples))
    assert np.abs((samples.mean(axis=0, dtype=float) - expected) / errors).max() < 4.2


def valid_strings():
    return ~((STRINGS[:, 1] < 0) & (STRINGS[:, 2] > 0))


def within_codes(network):
    return network.within(Columns([ValidCodes(slice(1, 3), CODES)]))


@kernel
def elementary(values, noise, found):
    for row in range(len(values)):
        twin = noise.copy()
        store(found[0], row, lane_math.exp(load(values, row)))
        store(found[1], row, lane_math.uniform(twin))
        store(found[2], row, lane_math.exponential(noise))


def test_vector_functions_agree_with_numpy_and_lanes_are_independent():
    values = np.linspace(-20, 20, 5000 * SINGLE_LANES, dtype=np.float32).reshape(-1, SINGLE_LANES)
    found = np.empty((3, *values.shape), np.float32)
    elementary(values, lane_math.seeded(np.random.default_rng(0)), found)
    powers, uniforms, waits = found.astype(float)
    np.testing.assert_allclose(powers, np.exp(values.astype(float)), rtol=2e-6)
    np.testing.assert_allclose(waits, -np.log(uniforms), rtol=1e-6)
    assert_means(uniforms, 0.5)
    assert np.abs(np.corrcoef(np.hstack([uniforms[1:], uniforms[:-1]]).T) - np.eye(32)).max() < 0.06


def test_independent_units_have_their_closed_forms():
    fields, transverse = np.array([0, 0.3, -2, 25, -25, 1, -4]), np.array([1, 3, 0.2, 5, 0.1, 0, 60])
    states = np.array(
        [expm(f * PAULIS["Z"] + g * PAULIS["X"]) for f, g in zip(fields, transverse, strict=True)]
    )
    np.testing.assert_allclose(log_diagonal(fields, transverse), np.log(states[:, 0, 0]), rtol=1e-9)
    means = (states[:, 0, 0] - states[:, 1, 1]) / (states[:, 0, 0] + states[:, 1, 1])
    np.testing.assert_allclose(fields_for(means, transverse), fields, rtol=1e-5, atol=1e-9)


@pytest.mark.parametrize("spin", [1, -1])
@pytest.mark.parametrize(("field", "gamma"), [(0, 2), (0.8, 3), (4, 0.5), (30, 4), (2, 0), (0.5, 12)])
def test_independent_paths_are_drawn_exactly(field, gamma, spin):
    noise = lane_math.seeded(np.random.default_rng(1))
    spins, bases = np.full((20_001, 1), float(spin)), np.full((1, 1), float(field))
    paths = draw_paths(spins, bases, np.array([float(gamma)]), 48, noise)[:, 0]
    times = np.where(np.arange(46) < paths[:, COUNT, None], paths[:, TIMES:], 1)
    assert (np.diff(times) >= 0).all()
    magnetizations = spin * (1 - 2 * (times[:, 1::2] - times[:, ::2]).sum(axis=1))
    parts, allowed = [gamma * PAULIS["X"], PAULIS["Z"]], np.array([spin > 0, spin < 0])
    expected = log_slopes(parts[0] + field * parts[1], parts, allowed)
    assert_means(np.column_stack([paths[:, COUNT], magnetizations]), expected)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("pinned", [[], [0, 1, 4, 5], range(UNITS)])
def test_sweeps_reach_the_distribution_of_free_and_pinned_paths(shape, pinned):
    model, random = Model(shape), np.random.default_rng(2)
    spins, free = np.array([1, -1, -1, 1, 1, -1, 1, -1]), ~np.isin(np.arange(UNITS), pinned)
    chains = model.start(spins, random)
    model.network.redraw(chains, np.tile(free, (CHAINS, 1)), np.zeros((1, UNITS)), 1.0, random, 40)
    model.assert_equilibrium(chains, (free | (spins == STRINGS)).all(axis=1))


def test_cluster_moves_alone_reach_the_distribution():
    model, random = Model("sparse"), np.random.default_rng(3)
    chains = model.start(np.ones(UNITS), random)
    for _ in range(30):
        model.network.flip_clusters(chains, np.zeros(UNITS), 1.0, random)
    model.assert_equilibrium(chains, np.ones(len(STRINGS), bool))


@pytest.mark.parametrize("shape", ["dense", "products"])
def test_column_moves_reach_the_distribution_of_valid_codes(shape):
    model, random = Model(shape), np.random.default_rng(4)
    chains, network = model.start(np.ones(UNITS), random), within_codes(model.network)
    for _ in range(60):
        network.sweep(chains, random)
    model.assert_equilibrium(chains, valid_strings())


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("coded", [False, True])
def test_the_tracked_action_is_that_of_the_paths(shape, coded):
    model, random = Model(shape), np.random.default_rng(5)
    network = within_codes(model.network) if coded else model.network
    free = random.random((21, UNITS)) < 0.5
    free[:, 2] = free[:, 1]
    annealing = network.annealing(random.normal(0, 0.5, UNITS), np.ones((21, UNITS), np.int8), free, random)
    for shares in pairwise(np.linspace(0, 1, 8)):
        annealing.cool(np.array(shares), random)
    slow = [model.slow_excess(*pair) for pair in zip(annealing.chains, annealing.bases, strict=True)]
    np.testing.assert_allclose(annealing.excess, slow, atol=1e-4)
    np.testing.assert_allclose(network.excess_actions(annealing.chains, annealing.bases), slow, atol=1e-4)
    assert (annealing.chains[:, :, SPIN][~free] == 1).all()


@pytest.mark.parametrize(
    ("shape", "coded", "pinned"), [("sparse", 0, []), ("sparse", 1, []), ("dense", 1, [0, 4])]
)
def test_annealing_weights_give_the_partition_function(shape, coded, pinned):
    model, random = Model(shape), np.random.default_rng(6)
    network, free = within_codes(model.network) if coded else model.network, ~np.isin(range(UNITS), pinned)
    spins, base = np.ones((CHAINS, UNITS), np.int8), random.normal(0, 0.3, UNITS)
    annealing = network.annealing(base, spins, np.tile(free, (CHAINS, 1)), random)
    annealing.cool(np.linspace(0, 1, 30), random)
    allowed = (free | (STRINGS == 1)).all(axis=1) & (valid_strings() | (not coded))
    assert_means(np.exp(annealing.log_weights) / (np.diag(expm(model.exponent)) @ allowed), 1)


def test_a_path_that_would_overflow_its_row_stays_as_it_was():
    model, random = Model("sparse"), np.random.default_rng(7)
    chains, none = np.zeros((40, UNITS, 6), np.float32), np.zeros((1, UNITS))
    chains[:, :, SPIN] = 1
    tracked = model.network.excess_actions(chains, none) + model.network.redraw(
        chains, ALL_FREE, none, 1.0, random, 9
    )
    assert chains[:, :, COUNT].max() == 2
    np.testing.assert_allclose(tracked, [model.slow_excess(chain, none[0]) for chain in chains], atol=1e-4)


def test_sweeps_do_not_depend_on_the_number_of_threads():
    model = Model("sparse")

    def swept(threads):
        random = np.random.default_rng(8)
        chains = model.start(np.ones(UNITS), random)
        with take_over_threads(), lend_cores(lambda: threads):
            model.network.sweep(chains, random)
        return chains

    np.testing.assert_array_equal(swept(1), swept(3))


def test_a_model_without_transverse_fields_anneals_to_its_classical_sum():
    random, coefficients = np.random.default_rng(9), np.array([0.4, -0.8, 1.1])
    network = PathIndex(Terms.from_labels(["ZI", "IZ", "ZZ"]), 2).network(coefficients)
    spins = np.ones((CHAINS, 2), np.int8)
    annealing = network.annealing(np.array([0.3, -0.3]), spins, spins > 0, random)
    annealing.cool(np.linspace(0, 1, 20), random)
    values = np.array([[first, second, first * second] for first, second in product([1, -1], repeat=2)])
    assert_means(np.exp(annealing.log_weights), np.exp(-values @ coefficients).sum())

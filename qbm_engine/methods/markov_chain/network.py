"""A pairwise Hamiltonian as dense matrices, and the Gibbs sweep on them.

The front units s, visible ones first, are classical and are sampled. The hidden units of the layer are
independent given s, and are traced out:

    log weight(s) = a·s + ½ sᵀLs + Σⱼ log 2cosh‖fⱼ‖        f = c + Wᵀs

a, L, c and W are minus the coefficients. A field fⱼ has one component, Z, or for quantum units Z, X and Y.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from qbm_engine.core.paulis import Terms, X, Y, Z
from qbm_engine.core.protocol import Array
from qbm_engine.core.structure import traced_units
from qbm_engine.methods.markov_chain import column_kernels, kernels
from qbm_engine.methods.markov_chain.columns import Columns

ALL_FREE = np.empty((0, 0), bool)
ANY_STRING = Columns()


def noise(random: Generator, size: int) -> Array:
    return np.asarray(random.bit_generator.random_raw((size + 1) // 2).view(np.uint32))


def _reaches(bits: Array) -> Array:
    """½ log((1 − u)/u) for uniform u. Taken all at once, it leaves a spin's turn only a comparison."""
    odds = np.add(~bits, 0.5, dtype=np.float32)
    odds /= np.add(bits, 0.5, dtype=np.float32)
    return np.asarray(np.multiply(np.log(odds, out=odds), 0.5, out=odds))


def independent_spins(fields: Array, random: Generator, beta: float = 1.0) -> Array:
    spins = np.empty_like(fields)
    kernels.draw(spins, fields, beta, ALL_FREE, noise(random, spins.size))
    return spins


@dataclass(frozen=True, eq=False)
class Network:
    """Spins and fields have a row for each chain. Chains run in single precision, exact sums in double."""

    biases: Array
    lateral: Array
    """Symmetric; with no rows if no edge joins two front units."""
    offsets: Array
    couplings: Array
    components: int = 1
    columns: Columns = ANY_STRING
    """Sweeps and sums keep to the strings that spell a value in each of these."""

    def within(self, columns: Columns) -> "Network":
        return replace(self, columns=columns)

    def single(self) -> "Network":
        arrays = self.biases, self.lateral, self.offsets, self.couplings
        biases, lateral, offsets, couplings = (array.astype(np.float32) for array in arrays)
        return Network(biases, lateral, offsets, couplings, self.components, self.columns)

    def fields(self, spins: Array) -> Array:
        fields = spins @ self.couplings
        fields += self.offsets
        return np.asarray(fields)

    def drives(self, spins: Array) -> Array:
        """The field on each front unit from its bias and from the other front units."""
        if not len(self.lateral):
            return self.biases[None].repeat(len(spins), axis=0)
        drives = spins @ self.lateral
        drives += self.biases
        return np.asarray(drives)

    def front_weight(self, spins: Array, drives: Array | None = None) -> Array:
        """a·s + ½ sᵀLs, by the `drives` if they are at hand."""
        linear = spins @ self.biases
        if not len(self.lateral):
            return np.asarray(linear)
        drives = self.drives(spins) if drives is None else drives
        return np.asarray((linear + np.vecdot(drives, spins)) / 2)

    def log_weight(self, spins: Array) -> Array:
        return np.asarray(
            self.front_weight(spins) + kernels.log_traces(self.fields(spins), self.components, 1.0)
        )

    def means(self, fields: Array) -> Array:
        """The layer's expectations, f tanh‖f‖ / ‖f‖."""
        if self.components == 1:
            return np.asarray(np.tanh(fields))
        vectors = fields.reshape(len(fields), self.components, -1)
        norms = np.sqrt(np.einsum("rkj,rkj->rj", vectors, vectors) + 1e-30)[:, None]
        return np.asarray((vectors * (np.tanh(norms) / norms)).reshape(fields.shape))

    def sweep(
        self,
        spins: Array,
        random: Generator,
        free: Array = ALL_FREE,
        beta: float = 1.0,
        fields: Array | None = None,
        drives: Array | None = None,
    ) -> None:
        """Draw each free spin anew. `fields` and `drives`, if they are at hand, are used up.

        A classical layer is drawn too, which frees the front units from each other. For a quantum one no
        such variable exists, since cosh‖f‖ is no mixture of exponentials.
        """
        fields = self.fields(spins) if fields is None else fields
        drives, couplings = self.drives(spins) if drives is None else drives, self.couplings
        if self.components == 1:
            drives += independent_spins(fields, random, beta) @ couplings.T
            couplings = couplings[:0]
        joint = spins, drives, self.lateral, fields, couplings, beta
        if columns := self.columns:
            bits = noise(random, len(spins) * len(columns))
            column_kernels.draw_values(*joint, free, bits, columns.table, columns.values)
            free = columns.loose(free if len(free) else np.ones(spins.shape, bool))
            if not free.any():
                return
        if len(couplings) or len(self.lateral):
            kernels.draw_in_turn(*joint, free, _reaches(noise(random, spins.size)))
        else:
            kernels.draw(spins, drives, beta, free, noise(random, spins.size))

    def independent(self, fields: Array) -> "Network":
        """The same front, in these fields alone."""
        couplings = np.empty((len(fields), 0), fields.dtype)
        return Network(fields, self.lateral[:0], self.offsets[:0], couplings, 1, self.columns)

    @property
    def reversible(self) -> bool:
        """Whether the front's units are independent given the layer, so that they could be traced out."""
        return self.components == 1 and not len(self.lateral)


class Wiring:
    """Where each of some terms lies in a network.

    The columns are the operators that terms multiply: the front's Z, the layer's components, 1 and 0.
    """

    def __init__(self, terms: Terms, visible: int) -> None:
        traced = traced_units(terms, visible)
        self.terms, self.visible, self.front = terms, visible, np.flatnonzero(~traced)
        self.components = 1 if terms.diagonal else 3
        size, layer = len(self.front), np.flatnonzero(traced)
        self.size, self.depth = size, self.components * len(layer)
        self.one = size + self.depth
        self.columns = np.full((terms.units, 4), self.one + 1, np.int32)
        self.columns[:, 0], self.columns[self.front, Z] = self.one, np.arange(size)
        for component, letter in enumerate([Z, X, Y][: self.components]):
            self.columns[layer, letter] = size + component * len(layer) + np.arange(len(layer))
        ends = self.columns[terms.sites[:, :2], terms.letters[:, :2]]
        second = ends[:, 1] if ends.shape[1] > 1 else self.one
        low, high = self.low, self.high = np.minimum(ends[:, 0], second), np.maximum(ends[:, 0], second)
        self.joined = size if (high < size).any() else 0
        pairs = np.where(high < size, size * (self.depth + low) + high, low * self.depth + high - size)
        self.slots = np.where(high == self.one, low, self.one + pairs).astype(np.uint32)

    def network(self, coefficients: Array, precision: type = np.float64) -> Network:
        table: Array = np.zeros(self.one + self.size * (self.depth + self.joined), precision)
        kernels.place(table, self.slots, coefficients)
        biases, upper, offsets, couplings = self._parts(table)
        return Network(biases, upper + upper.T if self.joined else upper, offsets, couplings, self.components)

    def sums(self, spins: Array, means: Array, weights: Array) -> Array:
        """Σ weight · ⟨Pₜ⟩ over the rows, for each term."""
        table = np.empty(self.one + self.size * (self.depth + self.joined), spins.dtype)
        biases, lateral, offsets, couplings = self._parts(table)
        np.matmul(weights, spins, out=biases)
        np.matmul(weights, means, out=offsets)
        np.matmul(spins.T, means * weights[:, None], out=couplings)
        if self.joined:
            np.matmul(spins.T, spins * weights[:, None], out=lateral)
        return table.take(self.slots)

    def moments(self, spins: Array, means: Array, terms: Terms) -> Array:
        """Σ⟨P⟩ and Σ⟨P⟩² over the rows, for any Pauli strings. Given a row, their letters are independent."""
        constants = np.tile(np.array([[1], [0]], spins.dtype), len(spins))
        values = np.vstack([spins.T, means.T, constants])
        factors = self.columns[terms.sites, terms.letters]
        products = (values[row[row != self.one]].prod(axis=0) for row in factors)
        return np.transpose([(product.sum(), product @ product) for product in products])

    def rows(self, bits: Array, observed: Array) -> tuple[Array, Array]:
        """Rows of visible bits as spins of the whole front, and which of those are unknown."""
        spins, free = np.ones((len(bits), self.size), np.int8), np.ones((len(bits), self.size), bool)
        spins[:, : self.visible] -= 2 * bits.astype(np.int8)
        free[:, : self.visible] = ~observed
        return spins, free

    def bits(self, spins: Array) -> Array:
        return (spins[:, : self.visible] < 0).astype(np.uint8)

    def _parts(self, table: Array) -> tuple[Array, Array, Array, Array]:
        size, end = self.size, self.one + self.size * self.depth
        lateral, couplings = table[end:].reshape(-1, size), table[self.one : end].reshape(size, self.depth)
        return table[:size], lateral, table[size : self.one], couplings

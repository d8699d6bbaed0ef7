"""Pauli rotations of Bell pairs as an exact matrix product state, and the metric of its angles.

A site is a unit with its ancilla. The rotation cos(ω/2) − i sin(ω/2)P is a sum of two products, so it doubles
each bond that it crosses, and its angle appears only in the tensor of its first site. Nothing is truncated,
and ∂ψ/∂ω is ψ with that one tensor changed. A tensor's axes are its left bond, its state and its right bond.
An environment's are the bra's bond and the ket's, after any channels of an operator between them.
"""

import math
from typing import NamedTuple

import numpy as np

from qbm_engine.circuits.circuit import Circuit
from qbm_engine.core.paulis import Terms
from qbm_engine.core.protocol import Array
from qbm_engine.simulators.mps.contraction import PAULIS
from qbm_engine.simulators.mps.line import Line
from qbm_engine.simulators.mps.links import AFTER, BEFORE, links_of

REAL_PAULIS = (PAULIS / np.array([1, 1, 1, 1j])[:, None, None]).real
"""With Y/i in the place of Y, so that a real state is computed in real numbers."""
SITE_PAULIS = np.array([[np.kron(unit, ancilla) for ancilla in REAL_PAULIS] for unit in REAL_PAULIS])
BELL_PAIR = np.array([1, 0, 0, 1]) / np.sqrt(2)
NEGLIGIBLE = 1e-13
"""An angle's correlation with the sites ahead is dropped below this. Past its light cone it is rounding."""


class SiteTensor(NamedTuple):
    """A rotation's tensor on one site, with axes for its two bonds and for the states in and out.

    On its first site that is cos(ω/2) times `plain` plus sin(ω/2) times `turned`. Elsewhere it is their sum.
    """

    angle: int | None
    plain: Array
    turned: Array


class RotationChain:
    """One circuit of rotations, on the line of one list of terms."""

    def __init__(self, circuit: Circuit, terms: Terms, line: Line) -> None:
        self.circuit, self.terms, self.line = circuit, terms, line
        rotations = Terms.from_labels(circuit.generators, circuit.qubits)
        letters = rotations.grid().reshape(circuit.size, 2, -1)[:, :, line.order]
        self._factors: list[list[SiteTensor]] = [[] for _ in line.order]
        for angle, (pairs, phase) in enumerate(
            zip(letters, np.real_if_close(-1j * rotations.phases), strict=True)
        ):
            first, last = np.flatnonzero(pairs.any(axis=0))[[0, -1]] if pairs.any() else (0, 0)
            for site in range(first, last + 1):
                plain, turned = np.zeros((2, 1 + (site > first), 1 + (site < last), 4, 4), phase.dtype)
                plain[0, 0] = np.eye(4)
                turned[-1, -1] = SITE_PAULIS[*pairs[:, site]].T * (phase if site == first else 1)
                self._factors[site].append(SiteTensor(angle if site == first else None, plain, turned))
        self._links, self._channels = links_of(line.strings(terms), len(line))

    def tensors(self, angles: Array) -> list[Array]:
        return [self._site(factors, angles, False)[0] for factors in self._factors]

    def operator(self, angles: Array) -> list[Array]:
        """The state as a matrix of units × ancillas, in the basis of Pauli strings and right-canonical."""
        tensors, carried = [], np.ones((1, 1))
        to_letters = PAULIS.reshape(4, 4).conj() / np.sqrt(2)
        for tensor in self.tensors(angles)[::-1]:
            isometry, carried = np.linalg.qr((to_letters @ tensor @ carried.T).reshape(len(tensor), -1).T)
            tensors.append(isometry.T.reshape(len(carried), 4, -1))
        return tensors[::-1]

    def hamiltonian(self, coefficients: Array) -> list[Array]:
        """Each site's tensor of H ⊗ I. Its axes are a channel, the states out and in, and a channel."""
        factors, tensors = np.append(coefficients * self.terms.phases, 1), []
        for site, links in enumerate(self._links):
            left, letter, right, term = links.T
            tensor = np.zeros((self._channels[site], 4, 4, self._channels[site + 1]), factors.dtype)
            blocks = SITE_PAULIS[letter, 0] * factors[term, None, None]
            np.add.at(tensor, (left, ..., right), blocks)  # type: ignore[arg-type]
            tensors.append(tensor)
        return [tensors[0][[BEFORE]], *tensors[1:]]

    def moments(self, angles: Array, hamiltonian: list[Array]) -> tuple[Array, Array, float, float]:
        """The metric Re(⟨∂ᵢψ|∂ⱼψ⟩ − ⟨∂ᵢψ|ψ⟩⟨ψ|∂ⱼψ⟩), the gradient of ⟨H⟩, and the mean and variance of H.

        One sweep carries a stack of left environments, one for each angle behind that can still be
        correlated with an angle ahead. That band does not widen with the line, so the cost is linear.
        """
        tensors, size = self.tensors(angles), len(angles)
        rights = [np.eye(2)[AFTER].reshape(2, 1, 1)]
        for tensor, operator in zip(tensors[:0:-1], hamiltonian[:0:-1], strict=True):
            rights.append(_closed(tensor.T, _opened(rights[-1], tensor.T, operator.swapaxes(0, 3))))
        metric, gradient = np.zeros((size, size)), np.zeros(size)
        left, squared, band, behind = (
            np.ones((1, 1, 1)),
            np.ones((1, 1, 1)),
            np.ones((0, 1, 1)),
            np.zeros(0, int),
        )
        for factors, operator, right in zip(self._factors, hamiltonian, rights[::-1], strict=True):
            own = np.array([factor.angle for factor in factors if factor.angle is not None], int)
            kets = self._site(factors, angles, True)
            tensor, bras = kets[0], kets.conj().reshape(len(kets), -1)
            (count, before, _, after), norm = kets.shape, left[BEFORE]
            ahead = (kets.reshape(-1, after) @ right[AFTER].T).reshape(count, before, -1)

            overlaps = bras @ (norm @ ahead).reshape(count, -1).T
            means = overlaps[1:, 0]
            metric[own[:, None], own] = (overlaps[1:, 1:] - np.outer(means, means.conj())).real
            closing = (bras[0].reshape(before, -1) @ ahead[1:].mT).reshape(count - 1, before**2)
            metric[behind[:, None], own] = (band.reshape(-1, before**2) @ closing.T).real
            metric[own[:, None], behind] = metric[behind[:, None], own].T

            opened = _opened(left, tensor, operator)
            gradient[own] = 2 * (bras[1:] @ (opened @ right.mT).sum(axis=0).ravel()).real
            left = _closed(tensor, opened)
            squared = _closed(tensor, _opened(squared, tensor, _squared(operator)))

            joining = bras[1:].reshape(count - 1, 4 * before, after).mT @ opened[BEFORE]
            carried = _closed(
                tensor, (band @ tensor.reshape(before, -1)).reshape(len(band), 4 * before, after)
            )
            band = np.concatenate([carried, joining - means[:, None, None] * left[BEFORE]])
            kept = np.abs(band).max(axis=(1, 2)) > NEGLIGIBLE
            band, behind = band[kept], np.concatenate([behind, own])[kept]
        energy = float(left[AFTER, 0, 0].real)
        return metric, gradient, energy, float(squared[-1, 0, 0].real) - energy**2

    def _site(self, factors: list[SiteTensor], angles: Array, with_tangents: bool) -> Array:
        """A site's tensor and then, if they are wanted, its derivative in each of its angles."""
        stack = BELL_PAIR.reshape(1, 1, 1, 4)
        for angle, plain, turned in factors:
            cos, sin = (1, 1) if angle is None else (math.cos(angles[angle] / 2), math.sin(angles[angle] / 2))
            rotated = _applied(stack, cos * plain + sin * turned)
            if with_tangents and angle is not None:
                rotated = np.concatenate([rotated, _applied(stack[:1], (cos * turned - sin * plain) / 2)])
            stack = rotated
        return np.ascontiguousarray(stack.swapaxes(2, 3))


def _applied(stack: Array, factor: Array) -> Array:
    """A factor applied to tensors whose axes are the left bond, the right bond and the state."""
    count, left = stack.shape[:2]
    product = (stack.reshape(-1, 4) @ factor).reshape(*factor.shape[:2], *stack.shape)
    return product.transpose(2, 0, 3, 1, 4, 5).reshape(count, len(factor) * left, -1, 4)


def _opened(environment: Array, tensor: Array, operator: Array) -> Array:
    """An environment with one more ket and operator. The bra's bond and state share the middle axis."""
    channels, size, _ = environment.shape
    kets = (environment.reshape(-1, size) @ tensor.reshape(size, -1)).reshape(channels, size, 4, -1)
    return (
        np.tensordot(operator, kets, ((0, 2), (0, 2)))
        .transpose(1, 2, 0, 3)
        .reshape(operator.shape[3], 4 * size, -1)
    )


def _closed(tensor: Array, opened: Array) -> Array:
    return np.asarray(tensor.conj().reshape(-1, tensor.shape[2]).T @ opened)


def _squared(operator: Array) -> Array:
    return np.asarray(np.einsum("aijc,bjkd->abikcd", operator, operator)).reshape(
        len(operator) ** 2, 4, 4, -1
    )

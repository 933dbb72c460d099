"""A tree of Gaussian patterns, each of which may occur at any contrast.

A patch less its mean is drawn from N(0, level × covariance), for one leaf and one of `LEVELS`.
Leaving the mean and the contrast free makes a mixture indifferent to offset and gain.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.vectors import aligned_zeros, whole_vectors
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.patches.layout import WIDEST, depth_ratio
from napari_nonlocal.tree.moments import Indices

Matrices = NDArray[np.float32]
LEVELS = 2 ** np.array([-7, -5.5, -4, -3, -2, -1, 0, 1, 2, 3.25, 4.5, 6, 8, 11, 15, 21], np.float32)
"""A patch's variance a pixel over the noise's: one for each lane, and densest where it matters."""


class Spectra(NamedTuple):
    """For each node, coordinates in which the noise is white and the pattern is diagonal."""

    bases: Matrices
    """(nodes, columns, columns): `patch @ bases[node]` gives the coordinates."""
    powers: Matrices
    """(nodes, columns): the pattern's variance along each."""


@dataclass(frozen=True, eq=False)
class Mixture:
    """Nodes are in breadth-first order, and an inner node pools the leaves below it."""

    patch: tuple[int, ...]
    """(S, Z, Y, X)."""
    children: Indices
    """The children of node k are `range(children[k], children[k + 1])`."""
    shares: NDArray[np.float64]
    """The share of all patches that each node stands for."""
    covariances: Matrices
    """(nodes, pixels, pixels), with a mean variance of 1 and none in a colour's mean."""

    @classmethod
    def of_leaves(
        cls, patch: Sequence[int], children: Indices, counts: NDArray, covariances: NDArray
    ) -> Mixture:
        """From the leaves alone, in their order. Counts and covariances may have any scale."""
        size, leaves = math.prod(patch), np.diff(children) == 0
        centring = (np.eye(size) - mean_projector(patch)).astype(np.float32)
        centred = centring @ covariances.astype(np.float32) @ centring
        traces = np.trace(centred, axis1=1, axis2=2)[:, None, None]
        shares, pooled = np.zeros(len(leaves)), np.zeros((len(leaves), size, size), np.float32)
        shares[leaves] = counts / counts.sum()
        pooled[leaves] = centred * (size / np.maximum(traces, 1e-20))
        for node in np.flatnonzero(~leaves)[::-1]:
            below = slice(children[node], children[node + 1])
            shares[node] = shares[below].sum()
            pooled[node] = np.tensordot(shares[below] / shares[node], pooled[below], 1)
        return cls(tuple(patch), children, shares, pooled)

    @classmethod
    def flat(cls, patch: Sequence[int], counts: NDArray, covariances: NDArray) -> Mixture:
        """A mixture whose patterns all hang from the root."""
        children = np.array([1] + [len(counts) + 1] * (len(counts) + 1), np.int64)
        return cls.of_leaves(patch, children, counts, covariances)

    @property
    def leaves(self) -> Indices:
        return np.flatnonzero(np.diff(self.children) == 0)

    def with_leaves(self, counts: NDArray, covariances: NDArray) -> Mixture:
        return self.of_leaves(self.patch, self.children, counts, covariances)

    def cropped(self, shape: Sequence[int]) -> Mixture:
        """The mixture of the part of a patch that fits into an image of shape (Z, Y, X)."""
        patch = (self.patch[0], *map(min, self.patch[1:], shape))
        if patch == self.patch:
            return self
        kept = np.arange(math.prod(self.patch)).reshape(self.patch)[*map(slice, patch)].ravel()
        covariances = self.covariances[np.ix_(self.leaves, kept, kept)]
        return self.of_leaves(patch, self.children, self.shares[self.leaves], covariances)

    def recoloured(self, gains: Sequence[float]) -> Mixture:
        """The mixture of patches whose colours are multiplied by `gains`."""
        pixels = np.repeat(np.divide(gains, max(gains)), math.prod(self.patch[1:]))
        covariances = self.covariances[self.leaves] * np.outer(pixels, pixels)
        return self.with_leaves(self.shares[self.leaves], covariances)

    @cached_property
    def white_spectra(self) -> Spectra:
        """The spectra under white noise, which most images share."""
        return self.spectra(np.eye(math.prod(self.patch)), Workers())

    def spectra(self, noise: NDArray, workers: Workers) -> Spectra:
        """The spectra under noise of that covariance."""
        nodes, size = self.covariances.shape[:2]
        columns = whole_vectors(size)
        whitening = np.linalg.inv(np.linalg.cholesky(noise))
        found = Spectra(aligned_zeros(nodes, columns, columns), aligned_zeros(nodes, columns))

        def decompose(first: int) -> None:
            some = slice(first, first + 8)
            powers, axes = np.linalg.eigh(whitening @ self.covariances[some] @ whitening.T)
            found.bases[some, :size, :size] = whitening.T @ axes
            found.powers[some, :size] = np.maximum(powers, 0)

        # The root is never a candidate.
        workers.map(decompose, range(1, nodes, 8))
        return found


def patch_for(colours: int, slices: int, spacing: Sequence[float]) -> tuple[int, ...]:
    """The (S, Z, Y, X) of a patch with at most 112 values, about as deep as it is wide."""
    deepest = 4 if colours == 1 else 2
    depth = min(max(round(4 * depth_ratio(spacing)), 2), deepest, slices)
    side = min(math.isqrt(112 // (colours * depth)), WIDEST)
    return colours, depth, side, side


def mean_projector(patch: Sequence[int]) -> NDArray[np.float64]:
    """The matrix that replaces each colour of a patch of shape (S, Z, Y, X) by its mean."""
    pixels = math.prod(patch[1:])
    return np.kron(np.eye(patch[0]), np.full((pixels, pixels), 1 / pixels))

"""The covariance tree: local Gaussian models of a data set, at any place and scale."""

from __future__ import annotations

import copy
import numbers
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.tree.blending import blend, pool
from napari_nonlocal.tree.moments import Indices, Moments, absorb, accumulate, grouped, padded
from napari_nonlocal.tree.partition import locate, split_space

_BATCH = 2**16
_QUERIES = 256
_MOST_BYTES = 2**33
_LARGEST = 1e15
"""Beyond this, sums of squares overflow float32."""


class LocalGaussians(NamedTuple):
    """The learned values under each window of a query."""

    weight: NDArray[np.float64]
    """(n,): the sum of the points' weights times the window, which is 1 at its centre."""
    mean: NDArray[np.float64]
    """(n, d)"""
    covariance: NDArray[np.float32]
    """(n, d, d), divided by the weight."""


class CovarianceTree:
    """Means and covariances of a data set under Gaussian windows, at a bounded cost.

    Each point has a *context*, which says where it is, and a *value*, which is modelled. The
    constructor builds a partition of the contexts, `learn` adds points, and `query` reads models
    (Guillemot, Almansa and Boubekeur, CVPR 2014).

    Parameters
    ----------
    contexts : (n, k) array
        Points that show where the data lie. A sample will do; they are not learned.
    leaf_size : int
        A cell with more of these points is split. Smaller cells serve finer scales.
    max_leaves : int
        A bound on memory, which is two covariance matrices a leaf.

    Attributes
    ----------
    children : (cells,) array
        The first of each cell's two children, or 0 for a leaf. Cell 0 is the root.
    centres, directions : (cells, k) arrays
        Each cell's mean context, and its unit axis of greatest variance.
    radii : (cells,) array
        The distance from each centre to the cell's farthest point.
    """

    def __init__(self, contexts: ArrayLike, *, leaf_size: int = 64, max_leaves: int = 4096) -> None:
        _check_count("leaf_size", leaf_size, 1)
        _check_count("max_leaves", max_leaves, 1)
        sample = _table("contexts", contexts)
        if not len(sample):
            raise ValueError("contexts is empty. Give at least one point to build the tree on.")
        most = max(leaf_size * max_leaves // 2, _BATCH)
        if len(sample) > most:
            sample = sample[np.sort(np.random.default_rng(0).choice(len(sample), most, False))]
        _check_finite("contexts", sample)
        self._origin = sample.mean(axis=0, dtype=np.float64)
        # Mean cuts leave leaves about two thirds full.
        leaf_size = max(leaf_size, 2 * len(sample) // max_leaves)
        self._cells = split_space(padded(sample - self._origin), leaf_size, max_leaves)[0]
        self._value_origin = np.zeros(0)
        self._moments = Moments.zeros(len(self._cells.children), 0)
        self.children, self.radii = self._cells.children, self._cells.radii
        self.centres = self._cells.centres[:, : len(self._origin)] + self._origin
        self.directions = self._cells.directions[:, : len(self._origin)]

    @property
    def counts(self) -> NDArray[np.float64]:
        """The weight that each cell has learned."""
        return self._moments.counts

    def locate(self, contexts: ArrayLike) -> Indices:
        """The leaf that holds each of the (n, k) contexts."""
        contexts = _table("contexts", contexts, len(self._origin))
        _check_finite("contexts", contexts)
        leaves = np.zeros(len(contexts), np.int64)
        locate(self._cells, padded(contexts - self._origin), leaves)
        return leaves

    def learn(
        self,
        contexts: ArrayLike,
        values: ArrayLike | None = None,
        weights: ArrayLike | None = None,
        *,
        progress: Progress | None = None,
        threads: int | None = None,
    ) -> CovarianceTree:
        """Add points, and return this tree. Call it batch after batch: no point is kept.

        Parameters
        ----------
        contexts : (n, k) array
        values : (n, d) array, optional
            What is modelled. By default, the contexts themselves.
        weights : (n,) array, optional
            How much each point counts, 0 or more. By default, 1.
        """
        contexts = _table("contexts", contexts, len(self._origin))
        values = _table("values", contexts if values is None else values, len(self._value_origin))
        weights = np.asarray(np.ones(len(contexts)) if weights is None else weights, np.float32)
        if len(values) != len(contexts) or weights.shape != (len(contexts),):
            raise ValueError(f"Give one value and one weight for each of {len(contexts)} contexts.")
        for name, array in (("contexts", contexts), ("values", values), ("weights", weights)):
            _check_finite(name, array)
        if (weights < 0).any():
            raise ValueError("weights must be 0 or more.")
        if len(values) and not len(self._value_origin):
            self._start(values[:_BATCH].mean(axis=0, dtype=np.float64))
        with start_workers(progress, threads) as workers:
            try:
                for first in range(0, len(values), _BATCH):
                    batch = slice(first, first + _BATCH)
                    members = grouped(self.locate(contexts[batch]), len(self.children))
                    rows = padded(values[batch] - self._value_origin)
                    add = partial(accumulate, self._moments, rows, weights[batch].copy(), *members)
                    shares = np.array_split(np.flatnonzero(self.children == 0), 4 * workers.threads)
                    workers.part(len(rows) / len(values)).map(add, shares)
            finally:
                pool(self.children, self._moments)
        return self

    def blank(self) -> CovarianceTree:
        """A tree on the same partition that has learned nothing, for another learner."""
        tree = copy.copy(self)
        tree._start(np.zeros(0))
        return tree

    def merge(self, other: CovarianceTree) -> CovarianceTree:
        """Add what another tree on the same partition has learned, and return this tree."""
        if not (
            np.array_equal(self.centres, other.centres)
            and np.array_equal(self.directions, other.directions)
        ):
            raise ValueError("These trees have different partitions. Make one with other.blank().")
        width = len(other._value_origin)
        if not width:
            return self
        if not len(self._value_origin):
            self._start(other._value_origin)
        if len(self._value_origin) != width:
            raise ValueError("These trees have learned values of different lengths.")
        shift = padded((other._value_origin - self._value_origin)[None])
        theirs = other._moments._replace(means=other._moments.means + shift)
        for leaf in np.flatnonzero(self.children == 0):
            absorb(self._moments, leaf, theirs, leaf, theirs.counts[leaf])
        pool(self.children, self._moments)
        return self

    def query(
        self,
        contexts: ArrayLike,
        scale: ArrayLike,
        *,
        cells: int = 32,
        progress: Progress | None = None,
        threads: int | None = None,
    ) -> LocalGaussians:
        """The learned values under the window exp(-|x - context|² / (2 scale²)) at each context.

        Far from all data the weight falls to 0, and the model is that of the nearest cells.

        Parameters
        ----------
        contexts : (n, k) array
        scale : float or (n,) array
            The window's deviation, in the units of the contexts.
        cells : int
            The most cells that one answer blends. More are slower and closer to the exact sums.
        """
        _check_count("cells", cells, 2)
        contexts = _table("contexts", contexts, len(self._origin))
        _check_finite("contexts", contexts)
        scales = np.asarray(scale, np.float64)
        if scales.shape not in ((), (len(contexts),)) or not (scales > 0).all():
            raise ValueError("scale must be a number above 0, or one for each context.")
        if not self.counts[0]:
            raise ValueError("This tree has learned nothing yet. Call learn first.")
        scales = np.full(len(contexts), scales.clip(1e-30, 1e30))
        points = padded(contexts - self._origin)
        found = _allocate(len(points), self._moments.means.shape[1], "Query fewer points a call.")
        budget = int(min(cells, len(self.children) + 1))

        def answer(first: int) -> None:
            part = slice(first, first + _QUERIES)
            out = Moments(found.counts[part], found.means[part], found.covariances[part])
            dimensions = len(self._origin)
            blend(self._cells, self._moments, dimensions, points[part], scales[part], budget, out)

        with start_workers(progress, threads) as workers:
            workers.map(answer, range(0, len(points), _QUERIES))
        size = len(self._value_origin)
        mean = found.means[:, :size] + self._value_origin
        return LocalGaussians(found.counts, mean, found.covariances[:, :size, :size])

    def _start(self, value_origin: NDArray[np.float64]) -> None:
        width = padded(value_origin[None]).shape[1]
        self._moments = _allocate(len(self.children), width, "Lower max_leaves.")
        self._value_origin = value_origin


def _allocate(groups: int, width: int, remedy: str) -> Moments:
    if (size := 4 * groups * width**2) > _MOST_BYTES:
        raise ValueError(f"{groups} covariance matrices would take {size / 1e9:.0f} GB. {remedy}")
    return Moments.zeros(groups, width)


def _table(name: str, points: ArrayLike, columns: int = 0) -> NDArray:
    table = np.asarray(points)
    if table.dtype.kind not in "iuf" or table.ndim != 2 or not table.shape[1]:
        raise ValueError(
            f"{name} must be real numbers with one row a point, "
            f"not {table.dtype} of shape {table.shape}."
        )
    if columns and table.shape[1] != columns:
        raise ValueError(f"{name} must have {columns} columns like before, not {table.shape[1]}.")
    return table


def _check_finite(name: str, array: NDArray) -> None:
    if array.size and not -_LARGEST < float(array.min()) <= float(array.max()) < _LARGEST:
        raise ValueError(f"{name} must be finite and under {_LARGEST:g}. Leave other points out.")


def _check_count(name: str, value: int, least: int) -> None:
    if not isinstance(value, numbers.Integral) or value < least:
        raise ValueError(f"{name} must be a whole number of {least} or more, not {value!r}.")

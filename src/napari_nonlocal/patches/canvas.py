"""Flat working arrays that kernels may read in whole vectors, past the end of a row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.vectors import LANES, ROWS, aligned_zeros, whole_vectors

Flat = NDArray[np.float32]


@dataclass(frozen=True)
class Canvas:
    """The memory layout that the arrays of one block share."""

    shape: tuple[int, ...]
    """(S, T, Z, Y, X)."""

    @cached_property
    def padded_shape(self) -> tuple[int, ...]:
        # Odd strides: with powers of two, the rows of a patch would evict each other from cache.
        *outer, height, width = self.shape
        return (*outer, height | 1, whole_vectors(width + LANES) | LANES)

    @cached_property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        return tuple(math.prod(self.padded_shape[axis:]) for axis in range(1, 6))

    @property
    def slack(self) -> int:
        """Spare elements at the end, since rows too are read a bundle at a time."""
        return ROWS * self.strides[-2]

    def zeros(self, colours: int | None = None) -> Flat:
        return aligned_zeros((colours or self.shape[0]) * self.strides[0] + self.slack)

    def view(self, flat: Flat) -> NDArray[np.float32]:
        """`flat` as (S, T, Z, Y, X)."""
        return flat[: -self.slack].reshape(-1, *self.padded_shape[1:])[
            ..., : self.shape[3], : self.shape[4]
        ]

    def filled(self, values: NDArray[np.float32]) -> Flat:
        flat = self.zeros(len(values))
        self.view(flat)[...] = values
        return flat

    def offsets(self, *coordinates: Sequence[int] | NDArray[np.intp]) -> NDArray[np.intp]:
        """The flat index of each combination of coordinates along the last axes, in C order."""
        strides = self.strides[-len(coordinates) :]
        grids = np.ix_(*(np.asarray(each, np.intp) for each in coordinates))
        return np.ravel(sum(grid * stride for grid, stride in zip(grids, strides, strict=True)))

"""The shape of patches and search windows, and where their pixels lie on a canvas."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache, lru_cache, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.vectors import HALF, whole_vectors
from napari_nonlocal.patches.canvas import Canvas

WIDEST = HALF
"""The most pixels in a patch's row."""


class Layout(NamedTuple):
    """A patch is named by its first pixel's flat index, and listed in (S, T, Z, Y, X) order."""

    pixels: NDArray[np.intp]
    """The offset of each pixel."""
    rows: NDArray[np.intp]
    """The offset of each row."""
    tops: NDArray[np.intp]
    """The offset of the top of each column."""
    height: int
    width: int
    taper: NDArray[np.float32]
    """(row, 8): the weight of each pixel when patches are averaged, and 0 past the width."""
    windows: tuple[NDArray[np.float32], ...]
    """The taper's factor along each of (T, Z, Y, X)."""
    strides: tuple[int, ...]
    """Along (T, Z, Y, X)."""
    last: tuple[int, ...]
    """The last (t, z, y, x) at which a patch fits."""

    @property
    def columns(self) -> int:
        """The width of a matrix with one patch in each row."""
        return whole_vectors(len(self.pixels))


@cache
def taper_window(length: int, beta: float) -> NDArray[np.float32]:
    """A Kaiser window. Fading each patch towards its edge hides the grid."""
    return np.kaiser(length, beta).astype(np.float32)


def layout_on(canvas: Canvas, patch: Sequence[int], taper: float = 1.8) -> Layout:
    """For patches of shape (T, Z, Y, X), which must fit. `taper` is a Kaiser window's beta."""
    return _layout(canvas, tuple(patch), taper)


# Frames and tiles repeat a few shapes.
@lru_cache(maxsize=32)
def _layout(canvas: Canvas, patch: tuple[int, ...], taper: float) -> Layout:
    colours, *shape = canvas.shape
    ranges = [range(length) for length in (colours, *patch)]
    windows = tuple(taper_window(length, taper) for length in patch)
    weights = np.zeros((colours, math.prod(patch[:-1]), WIDEST), np.float32)
    weights[..., : patch[-1]] = reduce(np.multiply.outer, windows).reshape(-1, patch[-1])
    return Layout(
        canvas.offsets(*ranges),
        canvas.offsets(*ranges[:-1], [0]),
        canvas.offsets(*ranges[:-2], [0], ranges[-1]),
        int(patch[-2]),
        int(patch[-1]),
        weights.reshape(-1, WIDEST),
        windows,
        canvas.strides[1:],
        tuple(int(length - size) for length, size in zip(shape, patch, strict=True)),
    )


def shrunk(patch: Sequence[int], shape: Sequence[int]) -> tuple[int, ...]:
    """`patch`, fitted to a volume with room to move along Y and X, so it has others to match."""
    room = (*shape[:2], *((length + 1) // 2 for length in shape[2:]))
    return tuple(map(min, patch, room))


def depth_ratio(spacing: Sequence[float]) -> float:
    """Slices for each pixel of the same length, and at most 1."""
    return min(math.sqrt(spacing[1] * spacing[2]) / spacing[0], 1.0)

"""The shape of NL-means's patches and search window, and where they lie on a dealt tile."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from napari_nonlocal.core.vectors import ROWS
from napari_nonlocal.denoising.nl_means_kernel import NEVER, Footprint, Geometry, Indices
from napari_nonlocal.patches.layout import taper_window

PIXEL = (1, 1, 1, 1)
_TAPER = 2.3


@dataclass(frozen=True)
class Window:
    """Each tuple runs along (T, Z, Y, X), and patches have odd sizes."""

    patch: tuple[int, ...]
    radius: tuple[int, ...]
    falloff: tuple[float, ...] = (0, 0, 0, 0)
    """How often the weight halves for each squared voxel of distance."""
    pixelwise: bool = False
    """Whether every pixel has a reference, of which only the centre is written back."""
    components: int = 0
    """How many planes after the guide's colours are compared, in place of the patch's pixels."""

    @property
    def written(self) -> tuple[int, ...]:
        return PIXEL if self.pixelwise else self.patch

    @property
    def spacing(self) -> tuple[int, ...]:
        """Patches overlap by a third, whatever their size, so larger ones take no longer."""
        return tuple(round(size * 2 / 3) for size in self.written)

    @property
    def reach(self) -> tuple[int, ...]:
        """How far a window's pixels lie from its centre."""
        return tuple(r + size // 2 for r, size in zip(self.radius, self.patch, strict=True))

    def strips(self, frames: range) -> tuple[Indices, Indices]:
        """The (t, z, y, x) of each strip's top candidate, and the strips' heights.

        A window whose weights fall off is round, since its corners would count for nothing.
        """
        _, depth, height, width = self.radius
        t, z, x = np.mgrid[frames.start : frames.stop, -depth : depth + 1, -width : width + 1]
        room = 1 - any(self.falloff) * ((z / (depth + 0.5)) ** 2 + (x / (width + 0.5)) ** 2)
        half = (np.sqrt(room[room > 0]) * (height + 0.5)).astype(np.intp)
        return np.stack([t[room > 0], z[room > 0], -half, x[room > 0]], 1), 2 * half + 1


@lru_cache(maxsize=32)
def geometry_of(window: Window, colours: int, strides: tuple[int, ...], frames: range) -> Geometry:
    """For a canvas of those strides. `frames` are those that exist, counted from the reference."""
    phases = window.spacing[3]

    def offsets(planes: Indices, places: Indices) -> Indices:
        t, z, y, x = np.moveaxis(places + window.reach, -1, 0)
        outer = (planes * phases + x % phases) * strides[0] + t * strides[1] + z * strides[2]
        return outer + y * strides[3] + x // phases

    def footprint(planes: range, size: Sequence[int]) -> Footprint:
        plane, *corner = np.indices((len(planes), 1, size[1], 1, size[3])).reshape(5, -1)
        plane, columns = plane + planes.start, np.transpose(corner) - np.array(size) // 2
        others = np.ascontiguousarray(offsets(plane, tops[:, None] + columns))
        return Footprint(offsets(plane, columns), others, size[2])

    tops, heights = window.strips(frames)
    padded = -(-heights // ROWS) * ROWS
    firsts, strip = np.cumsum(padded) - padded, np.repeat(np.arange(len(tops)), padded)
    line = np.arange(len(strip)) - firsts[strip]
    places, real = tops[strip] + np.outer(line, (0, 0, 1, 0)), line < heights[strip]
    own = int(np.flatnonzero(~places.any(axis=1))[0])
    penalties = np.where(real, places**2 @ window.falloff, NEVER)
    penalties[own] = NEVER
    # Zones of 3, 5, 9, 17 and more pixels across.
    rings = np.ceil(np.log2(np.abs(places).max(axis=1).clip(1))).astype(np.intp)
    written = footprint(range(colours), window.written)
    compared = footprint(range(colours), window.patch)
    if window.components:
        compared = footprint(range(colours, colours + window.components), PIXEL)
    return Geometry(
        strides[3],
        firsts,
        heights,
        own,
        penalties.astype(np.float32),
        places.astype(np.float32),
        np.where(real, rings, -1),
        offsets(np.arange(colours)[:, None], places),
        compared,
        written,
        _taper(window, colours),
    )


def _taper(window: Window, colours: int) -> np.ndarray:
    """Every pixel's tapers add up to 1, so the sums need no weights."""
    tapers = []
    for size, every in zip(window.written, window.spacing, strict=True):
        taper, phase = taper_window(size, _TAPER), np.arange(size) % every
        tapers.append(taper / np.bincount(phase, taper)[phase])
    columns = np.tile(np.outer(tapers[1], tapers[3]).ravel(), colours)
    return np.outer(columns, np.pad(tapers[2], (0, ROWS))).astype(np.float32)

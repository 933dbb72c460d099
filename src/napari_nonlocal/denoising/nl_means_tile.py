"""Laying out one tile for the NL-means kernel, and reading its result back."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from napari_nonlocal.core.tiles import Box, box_shape, grown
from napari_nonlocal.core.vectors import LANES, ROWS
from napari_nonlocal.denoising.base import Values
from napari_nonlocal.denoising.nl_means_kernel import Geometry, Indices
from napari_nonlocal.patches.canvas import Canvas, Flat
from napari_nonlocal.patches.layout import taper_window

_NEVER = 100.0


@dataclass(frozen=True)
class Window:
    """Each tuple runs along (T, Z, Y, X)."""

    patch: tuple[int, ...]
    spacing: tuple[int, ...]
    radius: tuple[int, ...]
    falloff: float
    """The weight halves this many times between the window's centre and its edge."""

    @property
    def tapers(self) -> list[np.ndarray]:
        return [taper_window(size, 2.3) for size in self.patch]


@dataclass(frozen=True)
class Tile:
    """A box of a block, with every reference patch that touches it and their windows."""

    window: Window
    box: Box
    shape: tuple[int, ...]
    """The block's (S, T, Z, Y, X)."""
    origin: tuple[int, ...]

    @cached_property
    def corners(self) -> list[range]:
        """Along each axis, where the reference patches start, on a grid anchored to the image."""
        window, corners = self.window, []
        for side, start, size, every in zip(
            self.box, self.origin, window.patch, window.spacing, strict=True
        ):
            first = side.start - size + 1
            corners.append(range(first + -(first + start) % every, side.stop, every))
        return corners

    @cached_property
    def extent(self) -> Box:
        """What the windows cover, in whole rounds of dealing. It may leave the block."""
        starts = [c[0] - reach for c, reach in zip(self.corners, self.window.radius, strict=True)]
        stops = [
            corners[-1] + size + reach
            for corners, size, reach in zip(
                self.corners, self.window.patch, self.window.radius, strict=True
            )
        ]
        stops[3] += (starts[3] - stops[3]) % self.window.spacing[3]
        return tuple(map(slice, starts, stops))

    @cached_property
    def canvas(self) -> Canvas:
        """Each colour has one plane for each phase of the columns."""
        *outer, height, width = box_shape(self.extent)
        phases = self.window.spacing[3]
        return Canvas((self.shape[0] * phases, *outer, height + ROWS, width // phases))

    def dealt(self, values: Values) -> Flat:
        """The tile on its canvas, mirrored where it leaves the block."""
        inside = grown(self.extent, (0, 0, 0, 0), self.shape[1:])
        missing = [
            (have.start - want.start, want.stop - have.stop)
            for have, want in zip(inside, self.extent, strict=True)
        ]
        mirrored = np.pad(values[:, *inside], [(0, 0), *missing], "symmetric")
        flat = self.canvas.zeros()
        for phase, plane in enumerate(self._phases(flat)):
            plane[...] = mirrored[..., phase :: self.window.spacing[3]]
        return flat

    def collected(self, sums: Flat, out: Values) -> None:
        """Write the mean of the patches at each pixel of the box into `out`."""
        phases = self.window.spacing[3]
        *outer, columns = (
            slice(side.start - whole.start, side.stop - whole.start)
            for side, whole in zip(self.box, self.extent, strict=True)
        )
        for phase, plane in enumerate(self._phases(sums)):
            target = out[..., (phase - columns.start) % phases :: phases]
            first = -((phase - columns.start) // phases)
            target[...] = plane[:, *outer, first : first + target.shape[-1]]

    @cached_property
    def references(self) -> Indices:
        """One for each 16 references along X. Offsets count from the corner of its window."""
        *outer, columns = self.corners
        starts = (np.subtract(corners, corners[0]) for corners in outer)
        return self.canvas.offsets(*starts, range(0, len(columns), LANES))

    @cached_property
    def geometry(self) -> Geometry:
        window, strides = self.window, self.canvas.strides
        patch, radius, phases = window.patch, window.radius, window.spacing[3]
        colour, _, depth, across = np.indices((self.shape[0], 1, patch[1], patch[3])).reshape(
            4, 1, -1
        )
        sides = [2 * reach + 1 for reach in radius]
        t, z, x = np.indices((sides[0], sides[1], sides[3])).reshape(3, -1, 1)
        others = (colour * phases + (across + x) % phases) * strides[0] + (across + x) // phases
        others += t * strides[1] + (z + depth) * strides[2]

        y = np.arange(-(-sides[2] // ROWS) * ROWS)
        away = sum((c / r - 1) ** 2 for c, r in zip((z, y, x), radius[1:], strict=True) if r)
        frame = self.box[0].start + t - radius[0]
        absent = (y >= sides[2]) | (frame < 0) | (frame >= self.shape[1])
        penalties = np.where(absent, _NEVER, window.falloff * away)
        penalties[len(t) // 2, radius[2]] = _NEVER

        # Every pixel's tapers add up to 1, so the sums need no weights.
        tapers = [
            taper / np.bincount(phase := np.arange(len(taper)) % every, taper)[phase]
            for taper, every in zip(window.tapers, window.spacing, strict=True)
        ]
        taper = np.outer(tapers[1][depth] * tapers[3][across], np.pad(tapers[2], (0, ROWS)))
        return Geometry(
            strides[3],
            others[len(t) // 2] + radius[2] * strides[3],
            others,
            patch[2],
            sides[2],
            penalties.astype(np.float32),
            taper.astype(np.float32),
        )

    def _phases(self, flat: Flat) -> list[Values]:
        planes, phases = self.canvas.view(flat)[..., :-ROWS, :], self.window.spacing[3]
        return [planes[phase::phases] for phase in range(phases)]

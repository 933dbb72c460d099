"""Laying out one tile for the NL-means kernel, and reading its result back."""

from __future__ import annotations

import numpy as np

from napari_nonlocal.core.tiles import Box, box_shape, grown, within
from napari_nonlocal.core.vectors import LANES, ROWS
from napari_nonlocal.denoising.base import Values
from napari_nonlocal.denoising.nl_means_kernel import Geometry
from napari_nonlocal.denoising.nl_means_window import Window, geometry_of
from napari_nonlocal.patches.canvas import Canvas, Flat


class Tile:
    """A box in one frame of a block, with every reference that touches it and their windows."""

    def __init__(
        self, window: Window, box: Box, shape: tuple[int, ...], origin: tuple[int, ...]
    ) -> None:
        """`shape` is the block's (S, T, Z, Y, X). The references' grid is anchored to the image."""
        self.window, self.box, self.shape = window, box, shape
        self.phases = window.spacing[3]
        grid, extent = [], []
        for side, start, size, every, reach in zip(
            box, origin, window.written, window.spacing, window.reach, strict=True
        ):
            first = side.start - size // 2
            centres = range(first + -(first + start) % every, side.stop + size // 2, every)
            grid.append(range(0, len(centres) * every, every))
            extent.append(slice(centres[0] - reach, centres[-1] + reach + 1))
        self.extent: Box = tuple(extent)
        """What the windows cover. It may leave the block."""
        *outer, height, width = box_shape(self.extent)
        # Each colour has one plane for each phase of the columns.
        self.canvas = Canvas(
            (shape[0] * self.phases, *outer, height + ROWS, width // self.phases + 1)
        )
        self.references = self.canvas.offsets(*grid[:3], range(0, len(grid[3]), LANES))
        """One for each 16 references along X, as the offset of the corner of its window."""

    @property
    def geometry(self) -> Geometry:
        frame, reach = self.box[0].start, self.window.radius[0]
        frames = range(max(-reach, -frame), min(reach + 1, self.shape[1] - frame))
        return geometry_of(self.window, self.shape[0], self.canvas.strides, frames)

    def read(self, values: Values, margin: tuple[int, ...] = (0, 0, 0, 0)) -> Values:
        """The extent, with a margin, mirrored where it leaves the block."""
        wanted = [slice(s.start - m, s.stop + m) for s, m in zip(self.extent, margin, strict=True)]
        inside = grown(tuple(wanted), (0, 0, 0, 0), self.shape[1:])
        missing = [
            (have.start - want.start, want.stop - have.stop)
            for have, want in zip(inside, wanted, strict=True)
        ]
        return np.pad(values[:, *inside], [(0, 0), *missing], "symmetric")

    def dealt(self, extent: Values) -> Flat:
        """What `read` gave, on the canvas."""
        flat = self.canvas.zeros(len(extent) * self.phases)
        for phase, plane in enumerate(self._phases(flat)):
            columns = extent[..., phase :: self.phases]
            plane[..., : columns.shape[-1]] = columns
        return flat

    def collect(self, sums: Flat, out: Values) -> None:
        """Write the mean of the patches at each pixel of the box into `out`."""
        *outer, columns = within(self.box, self.extent)
        for phase, plane in enumerate(self._phases(sums)):
            target = out[..., (phase - columns.start) % self.phases :: self.phases]
            first = -((phase - columns.start) // self.phases)
            target[...] = plane[:, *outer, first : first + target.shape[-1]]

    def _phases(self, flat: Flat) -> list[Values]:
        planes = self.canvas.view(flat)[..., :-ROWS, :]
        return [planes[phase :: self.phases] for phase in range(self.phases)]

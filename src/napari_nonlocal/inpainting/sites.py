"""Dividing a mask into sites that are filled one by one.

A large hole is one site, and the rest is cut along a grid. Sites follow from the mask alone, and
not from the region that is asked for, so any chunking gives the same result.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_nonlocal.core.stack import Volume
from napari_nonlocal.core.tiles import Box, box_origin, box_shape, grown, whole, within
from napari_nonlocal.inpainting.base import Mask

# Along (T, Z, Y, X). A hole holds a cube of 3 bricks a side, and takes in 2 more around that.
_BRICK = (2, 2, 8, 8)
_RIM = 2
_PLANE_CELL, _PLANE_MARGIN = (1, 1, 512, 512), (0, 0, 24, 24)
_DEEP_CELL, _DEEP_MARGIN = (12, 36, 160, 160), (0, 5, 12, 12)
_FRAMES_AROUND_LOST = 4


@dataclass(frozen=True)
class Bricks:
    """A coarse mask, with one value for each brick of voxels."""

    values: Mask
    box: Box
    """In bricks."""
    sides: tuple[int, ...]

    def voxels(self, box: Box) -> Mask:
        """The mask in a box of voxels. It is False beyond its own bricks."""
        padded = np.pad(self.values, 1)
        for axis, (side, own, brick) in enumerate(zip(box, self.box, self.sides, strict=True)):
            places = np.arange(side.start, side.stop) // brick - own.start + 1
            padded = padded.take(places, axis, mode="clip")
        return padded


@dataclass(frozen=True)
class Site:
    core: Box
    """Where it gives the result."""
    context: Box
    """What it reads."""
    bounds: Box
    """How far it may read, if the context has no known pixel."""
    holes: Bricks | None
    """This hole, or the holes that it leaves to other sites."""
    is_hole: bool = False

    def owns(self, box: Box) -> Mask | np.bool_:
        return np.True_ if self.holes is None else self.holes.voxels(box) == self.is_hole


def overlap(first: Box, second: Box) -> Box | None:
    box = tuple(
        slice(max(a.start, b.start), min(a.stop, b.stop))
        for a, b in zip(first, second, strict=True)
    )
    return box if min(box_shape(box)) > 0 else None


def missing_in(mask: Volume, box: Box) -> Mask:
    """(T, Z, Y, X): where any colour is missing."""
    values = mask.read(box)
    return values[0] if len(values) == 1 else np.logical_or.reduce(values)


def find_sites(mask: Volume, region: Box, time_radius: int, everywhere: bool) -> Iterator[Site]:
    """The sites that reach into a region. With `everywhere`, they cover known pixels too."""
    frames, space = mask.shape[0], whole(mask.shape)[1:]
    if time_radius and frames > 1:
        yield from _sites_within(mask, whole(mask.shape), region, time_radius + 1, everywhere)
        return
    frame = region[0].start
    while frame < region[0].stop:
        run = _lost_run(mask, frame) if frames > 1 else None
        if run is None:
            bounds = (slice(frame, frame + 1), *space)
            yield from _sites_within(mask, bounds, (bounds[0], *region[1:]), 0, everywhere)
        else:
            margin = (_FRAMES_AROUND_LOST, *_DEEP_MARGIN[1:])
            for cell in _cells((run, *space), (run, *region[1:]), (frames, *_DEEP_CELL[1:])):
                yield Site(cell, grown(cell, margin, mask.shape), whole(mask.shape), None)
        frame = run.stop if run else frame + 1


def _lost_run(mask: Volume, frame: int) -> slice | None:
    """The wholly missing frames around this one, if it is one."""

    def is_lost(number: int) -> bool:
        box = (slice(number, number + 1), *whole(mask.shape)[1:])
        return all(missing_in(mask, cell).all() for cell in _cells(box, box, _PLANE_CELL))

    if not is_lost(frame):
        return None
    before = sum(1 for _ in itertools.takewhile(is_lost, range(frame - 1, -1, -1)))
    after = sum(1 for _ in itertools.takewhile(is_lost, range(frame + 1, mask.shape[0])))
    return slice(frame - before, frame + after + 1)


def _cells(bounds: Box, region: Box, sides: Sequence[int]) -> Iterator[Box]:
    """Of the nearly equal cells that fill `bounds`, those that reach into the region."""
    parts = []
    for side, wanted, most in zip(bounds, region, sides, strict=True):
        length = side.stop - side.start
        count = -(-length // most)
        cuts = itertools.pairwise(side.start + length * part // count for part in range(count + 1))
        parts.append([slice(a, b) for a, b in cuts if a < wanted.stop and b > wanted.start])
    return itertools.product(*parts)


def _sites_within(
    mask: Volume, bounds: Box, region: Box, frames: int, everywhere: bool
) -> Iterator[Site]:
    def around(box: Box, margin: Sequence[int]) -> Box:
        return overlap(grown(box, margin, mask.shape), bounds) or box

    deep = max(box_shape(bounds)[:2]) > 1
    margin = (frames, *(_DEEP_MARGIN if deep else _PLANE_MARGIN)[1:])
    cells = list(_cells(bounds, region, _DEEP_CELL if deep else _PLANE_CELL))
    span = tuple(slice(a.start, b.stop) for a, b in zip(cells[0], cells[-1], strict=True))
    holes = _holes(mask, bounds, around(span, margin))
    every_hole = None
    if holes is not None:
        labels, scanned, sides = holes
        every_hole = Bricks(labels > 0, scanned, sides)
        for label, found in enumerate(ndimage.find_objects(labels), 1):
            box = _moved(found, box_origin(scanned))
            core = around(_scaled(box, sides), (0,) * 4)
            if overlap(core, region):
                # Enough to choose from, and no more than some times the hole.
                reach = np.clip(
                    np.multiply(box_shape(core), 0.5), *((32, 32) if deep else (64, 128))
                )
                context = around(core, (*margin[:2], *reach[2:].astype(int).tolist()))
                yield Site(core, context, bounds, Bricks(labels[found] == label, box, sides), True)
    for cell in cells:
        wanted = missing_in(mask, cell) | everywhere
        if every_hole is not None and wanted.any():
            wanted &= ~every_hole.voxels(cell)
        if wanted.any():
            core = _moved(_tight(wanted), box_origin(cell))
            yield Site(core, around(core, margin), bounds, every_hole)


def _holes(mask: Volume, bounds: Box, area: Box) -> tuple[np.ndarray, Box, tuple[int, ...]] | None:
    """Labels of the holes on a grid of bricks, the grid's box, and a brick's sides.

    The grid grows until all the holes that touch `area` lie well within it.
    """
    long = np.array(box_shape(bounds)) > 1
    sides = tuple(np.where(long, _BRICK, 1).tolist())
    limit, needed = _in_bricks(bounds, sides), _in_bricks(area, sides)
    ends, clearance = [side.stop for side in limit], _RIM + 3
    cube, reach = np.where(long, 3, 1), clearance
    while True:
        scanned = overlap(grown(needed, (reach,) * 4, ends), limit) or limit
        full = missing_in(mask, overlap(_scaled(scanned, sides), bounds) or bounds)
        for axis in np.flatnonzero(long).tolist():
            full = _all_in_runs(full, axis, sides[axis])
        if not full.any():
            return None
        centres = ndimage.minimum_filter(full, cube, mode="nearest")
        taken = ndimage.maximum_filter(centres, cube + 2 * _RIM * long, mode="constant")
        labels = ndimage.label(taken, np.ones((3,) * 4))[0]
        inner = within(needed, scanned)
        # Only holes that touch what is needed are kept, and numbered afresh.
        kept = np.union1d(labels[inner], [0])
        if len(kept) == 1:
            return None
        labels = np.where(np.isin(labels, kept), np.searchsorted(kept, labels), 0)
        reached = _moved(_tight(labels > 0), box_origin(scanned))
        # Near the grid's edge, what lies beyond it could change the labels.
        safe = overlap(grown(reached, (clearance,) * 4, ends), limit) or limit
        if overlap(safe, scanned) == safe:
            return labels, scanned, sides
        reach *= 3


def _all_in_runs(values: Mask, axis: int, length: int) -> Mask:
    lines = np.moveaxis(values, axis, 0)
    out = lines[::length].copy(order="K")
    for offset in range(1, length):
        part = lines[offset::length]
        out[: len(part)] &= part
    return np.moveaxis(out, 0, axis)


def _tight(mask: Mask) -> Box:
    """The smallest box around what is true."""
    others = (tuple(set(range(4)) - {axis}) for axis in range(4))
    found = (np.flatnonzero(mask.any(axis=axes)) for axes in others)
    return tuple(slice(int(places[0]), int(places[-1]) + 1) for places in found)


def _moved(box: Box, by: Sequence[int]) -> Box:
    return tuple(slice(s.start + shift, s.stop + shift) for s, shift in zip(box, by, strict=True))


def _scaled(box: Box, sides: Sequence[int]) -> Box:
    return tuple(slice(s.start * side, s.stop * side) for s, side in zip(box, sides, strict=True))


def _in_bricks(box: Box, sides: Sequence[int]) -> Box:
    return tuple(slice(s.start // n, -(-s.stop // n)) for s, n in zip(box, sides, strict=True))

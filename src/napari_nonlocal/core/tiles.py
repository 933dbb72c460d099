"""Boxes over (T, Z, Y, X): splitting a volume into blocks with halos, and sampling it."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

Box = tuple[slice, ...]
"""Slices with a start and a stop, in the volume's coordinates."""

_LEAST_VOXELS = 2**16


def whole(shape: Sequence[int]) -> Box:
    return tuple(slice(0, length) for length in shape)


def box_shape(box: Box) -> tuple[int, ...]:
    return tuple(side.stop - side.start for side in box)


def box_origin(box: Box) -> tuple[int, ...]:
    return tuple(side.start for side in box)


def grown(box: Box, halo: Sequence[int], shape: Sequence[int]) -> Box:
    """`box` with a halo, as far as the volume goes."""
    return tuple(
        slice(max(side.start - reach, 0), min(side.stop + reach, length))
        for side, reach, length in zip(box, halo, shape, strict=True)
    )


def within(box: Box, outer: Box) -> Box:
    """`box` in the coordinates of an array that holds `outer`."""
    return tuple(
        slice(side.start - frame.start, side.stop - frame.start)
        for side, frame in zip(box, outer, strict=True)
    )


def divided(box: Box, counts: Sequence[int]) -> list[Box]:
    """`box`, cut along each axis into that many nearly equal parts."""
    parts = []
    for side, count in zip(box, counts, strict=True):
        cuts = [side.start + (side.stop - side.start) * part // count for part in range(count + 1)]
        parts.append(list(itertools.starmap(slice, itertools.pairwise(cuts))))
    return list(itertools.product(*parts))


def blocks(box: Box, halo: Sequence[int], most_voxels: int) -> list[Box]:
    """Parts of `box` that hold at most `most_voxels` with their halos, and waste little on them.

    Frames and slices that need no halo are always kept apart.
    """
    shape = box_shape(box)
    counts = [shape[axis] if axis < 2 and halo[axis] == 0 else 1 for axis in range(len(shape))]

    def size(axis: int, count: int) -> int:
        return -(-shape[axis] // count) + halo[axis] * min(count - 1, 2)

    while math.prod(itertools.starmap(size, enumerate(counts))) > most_voxels:
        spans = [
            length / count / max(h, 1) for length, count, h in zip(shape, counts, halo, strict=True)
        ]
        axis = int(np.argmax(spans))
        if spans[axis] <= 1:
            break
        counts[axis] += 1
    return divided(box, counts)


def frames_together(shape: Sequence[int]) -> int:
    """How many frames make a block worth its overhead in Python, which threads cannot share."""
    return max(_LEAST_VOXELS // math.prod(shape[1:]), 1)


def sample_boxes(shape: Sequence[int], voxels: int, frames: int = 1) -> list[Box]:
    """Boxes of `frames` frames, spread evenly over a volume, with about `voxels` in all.

    A volume within that number is covered whole.
    """
    if math.prod(shape) <= voxels:
        return divided(whole(shape), (max(shape[0] // frames, 1), 1, 1, 1))
    crop = (frames, 1, 128, 128) if shape[1] == 1 else (frames, 12, 64, 64)
    counts = [max(round(length / side), 1) for length, side in zip(shape, crop, strict=True)]
    cells = math.prod(counts)
    wanted = max(round(cells * voxels / math.prod(shape)), 1)
    # One cell from each equal stretch of them, at an irrational phase, so no pattern is in step.
    phases = np.arange(1, wanted + 1) * (math.sqrt(5) - 1) / 2 % 1
    chosen = np.unique(((np.arange(wanted) + phases) * cells / wanted).astype(np.int64))
    return [
        tuple(
            slice(length * int(part) // count, length * (int(part) + 1) // count)
            for length, part, count in zip(
                shape, np.unravel_index(cell, counts), counts, strict=True
            )
        )
        for cell in chosen
    ]

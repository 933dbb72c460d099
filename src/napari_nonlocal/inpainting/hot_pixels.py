"""Finding a camera's hot and dead pixels.

Light from the specimen is spread over neighbouring pixels by the optics, and moves from frame to
frame. A fault of the sensor is one pixel wide, and stays.
"""

from __future__ import annotations

import itertools
import math
import numbers
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.boxed import finest_level
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import Box, blocks, grown, whole, within
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.inpainting.base import Mask
from napari_nonlocal.noise.estimation import volume_noise
from napari_nonlocal.noise.model import NoiseModel

_MOST_FRAMES = 24
_BLOCK_VALUES = 2**24
_RING = np.abs(np.indices((5, 5)) - 2).max(axis=0).ravel()
_DIRECT = [7, 11, 13, 17]
# The neighbours of a spot whose deviation is 0.7 pixels have 0.36 of its height.
_MOST_SPILL = 0.2


def hot_pixel_mask(
    image: Any,
    *,
    threshold: float = 6.0,
    dead: bool = True,
    axes: str | None = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Mask:
    """Find pixels that stand alone far above their neighbours, or far below.

    Parameters
    ----------
    image
        An array, in memory or lazy, or an image layer. In a stack or a movie a pixel must stand
        out in most of up to 24 planes, so fainter faults are found, and brief events are not.
    threshold
        In deviations of the image's noise. Lower it to find fainter faults.
    dead
        Whether to find dark pixels too.
    axes, progress, threads
        As in `denoise`. Each channel is judged by itself.

    Returns
    -------
    numpy.ndarray
        Booleans in the image's shape. For a stack it is a read-only view of one plane a channel.
    """
    stack = Stack.of(finest_level(image), axes)
    with start_workers(progress, threads) as workers:
        found = hot_pixel_map(stack, threshold, dead, workers)
    return found if found.shape == stack.data.shape else np.broadcast_to(found, stack.data.shape)


def hot_pixel_map(stack: Stack, threshold: float, dead: bool, workers: Workers) -> Mask:
    """Like `hot_pixel_mask`, with length 1 along time, depth and separate planes."""
    if not isinstance(threshold, numbers.Real) or not 0 < threshold < math.inf:
        raise ValueError(f"threshold must be a number above 0, not {threshold!r}.")
    shape, axes = stack.data.shape, stack.axes
    found = np.zeros([n if r in "CSYX" else 1 for n, r in zip(shape, axes, strict=True)], bool)
    along = [n if role in "TZQ" else 1 for n, role in zip(shape, axes, strict=True)]
    chosen = np.linspace(0, math.prod(along) - 1, min(math.prod(along), _MOST_FRAMES))
    frames = np.transpose(np.unravel_index(chosen.round().astype(int), along))
    plane = tuple(n for n, role in zip(shape, axes, strict=True) if role in "YX")
    quantum = 1 / math.sqrt(len(frames)) if np.dtype(stack.data.dtype).kind in "ui" else 0

    def search(task: tuple[tuple[int, ...], Box]) -> None:
        channel, core = task[0], task[1][2:]
        outer = grown(core, (2, 2), plane)

        def index(place: Any, box: Box) -> tuple[Any, ...]:
            sides = iter(box)
            return tuple(
                next(sides) if r in "YX" else int(p) for r, p in zip(axes, place, strict=True)
            )

        planes = np.stack([np.asarray(stack.data[index(f + channel, outer)]) for f in frames])
        typical = _middle_mean(planes)
        noise = volume_noise(Stack.of(typical, "YX").volumes()[0])[0]
        outliers = _outliers(typical, noise, 0.5 * quantum, threshold, dead)
        found[index(channel, core)] = outliers[within(core, outer)]

    channels = np.ndindex(*(n if r in "CS" else 1 for n, r in zip(shape, axes, strict=True)))
    parts = blocks(whole((1, 1, *plane)), (0, 0, 2, 2), _BLOCK_VALUES // max(len(frames), 4))
    workers.map(search, itertools.product(channels, parts), at_once=4)
    return found


def _middle_mean(planes: NDArray[Any]) -> NDArray[Any]:
    """The mean of the middle half of each pixel's values."""
    if len(planes) > 2:
        spare = max(len(planes) // 4, 1)
        planes = np.sort(planes, axis=0)[spare:-spare]
    with np.errstate(invalid="ignore"):
        return planes.mean(axis=0, dtype=np.promote_types(planes.dtype, np.float32))


@np.errstate(invalid="ignore", over="ignore")
def _outliers(
    plane: NDArray[Any], noise: NoiseModel, least: float, threshold: float, dead: bool
) -> Mask:
    padded = np.pad(plane, 2, "reflect")
    around = (padded[1:-3, 2:-2] + padded[3:-1, 2:-2] + padded[2:-2, 1:-3] + padded[2:-2, 3:-1]) / 4
    # Judged halfway between the two, as the noise of few photons has a long upper tail.
    limit = threshold * np.sqrt(noise.variance((plane + around) / 2) + least**2)
    rows, columns = np.nonzero((np.abs(plane - around) if dead else plane - around) > 0.7 * limit)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (5, 5))[rows, columns]
    signs = np.sign(plane - around)[rows, columns, None]
    drops = (plane[rows, columns, None] - windows.reshape(-1, 25)) * signs
    # Without the nearest value, which may be a second fault.
    near, direct = np.sort(drops[:, _RING == 1]), np.sort(drops[:, _DIRECT])
    height = np.median(near, axis=1)
    above_all = near[:, 1] > 0.6 * height
    narrow = direct[:, 1:].mean(axis=1) > (1 - _MOST_SPILL) * np.median(
        drops[:, _RING == 2], axis=1
    )
    # Fine texture has lone peaks too, but among neighbours that differ as much from each other.
    clear = height > np.maximum(limit[rows, columns], 3 * (near[:, -2] - near[:, 1]))
    found = np.zeros(plane.shape, bool)
    found[rows, columns] = above_all & narrow & clear
    return found

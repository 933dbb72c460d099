"""The smoothest surface through the known pixels, from which the patch methods start."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_nonlocal.core.jit import step
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.base import Mask, Values

_SWEEPS = 16
_OVERSHOOT = np.float32(1.5)
# A plate under some tension does not swing far beyond the values around a gap.
_TENSION = np.float32(0.2)


def halved(values: NDArray[Any]) -> NDArray[Any]:
    """Sums over 2 × 2 pixels of (..., Y, X), or for booleans whether any is true."""
    height, width = values.shape[-2:]
    rows = values[..., ::2, :].copy()
    rows[..., : height // 2, :] += values[..., 1::2, :]
    sums = rows[..., ::2].copy()
    sums[..., : width // 2] += rows[..., 1::2]
    return sums


def halved_means(values: Values, weights: Values) -> tuple[Values, Values]:
    """The weighted mean of each 2 × 2 pixels, and the sum of their weights."""
    sums = halved(weights)
    return halved(values * weights) / np.maximum(sums, 1), sums


def smooth_fill(values: Values, missing: Mask, steps: Sequence[float], workers: Workers) -> Values:
    """A copy of (S, T, Z, Y, X) that bends least where it is missing. `steps` are a voxel's sides.

    It is solved from coarse to fine, so that a few sweeps at each scale suffice.
    """
    return _filled(values, (~missing).astype(np.float32), steps, workers)


def _filled(values: Values, counts: Values, steps: Sequence[float], workers: Workers) -> Values:
    """`counts` tells how many known pixels each value is the mean of."""
    filled, missing = values.copy(), counts == 0
    if missing.any() and counts.max() > 4:
        # The noise of a few pixels on a hole's rim would tilt the whole of it.
        missing = counts < ndimage.maximum_filter(counts, (1, 1, 3, 3)) / 4
        missing |= counts == 0
    places = np.column_stack(np.unravel_index(np.flatnonzero(missing), missing.shape))
    if not len(places):
        return filled
    t, z, y, x = places.T
    if max(missing.shape[2:]) > 1:
        coarse, counts = halved_means(values, counts)
        coarse = _filled(coarse, counts, (*steps[:2], 2 * steps[2], 2 * steps[3]), workers)
        filled[:, t, z, y, x] = coarse[:, t, z, y // 2, x // 2]
    else:
        filled[:, missing] = values[:, ~missing].mean(axis=1, keepdims=True)
    lengths = np.where(np.array(missing.shape) > 1, steps, np.inf)
    links = np.square(lengths.min() / lengths).astype(np.float32)
    shape = np.array(missing.shape, np.intp)
    strides = np.array([np.prod(shape[axis + 1 :]) for axis in range(4)], np.intp)
    for colour in filled:
        bends = _laplacian(colour, links).ravel()
        for _ in range(_SWEEPS if len(places) > 256 else 8 * _SWEEPS):
            _relax(colour.ravel(), bends, places, shape, strides, links)
            workers.advance(0)
    return filled


def _laplacian(values: Values, links: Values) -> Values:
    bends = np.zeros_like(values)
    for axis in np.flatnonzero(links):
        slopes, along = np.diff(values, axis=axis).swapaxes(0, axis), bends.swapaxes(0, axis)
        slopes *= links[axis]
        along[:-1] += slopes
        along[1:] -= slopes
    return bends


@step
def _relax(
    values: Values,
    bends: Values,
    places: NDArray[np.intp],
    shape: NDArray[np.intp],
    strides: NDArray[np.intp],
    links: Values,
) -> None:
    """Move each place in turn past its best value, and keep the Laplacian `bends` up to date."""
    for place in range(len(places)):
        at = 0
        for axis in range(4):
            at += places[place, axis] * strides[axis]
        pull = degree = squares = np.float32(0)
        for axis in range(4):
            for side in (-1, 1):
                if 0 <= places[place, axis] + side < shape[axis]:
                    pull += links[axis] * bends[np.uintp(at + side * strides[axis])]
                    degree += links[axis]
                    squares += links[axis] * links[axis]
        stiffness = degree * (degree + _TENSION) + squares
        change = _OVERSHOOT * ((degree + _TENSION) * bends[at] - pull) / stiffness
        values[at] += change
        bends[at] -= degree * change
        for axis in range(4):
            for side in (-1, 1):
                if 0 <= places[place, axis] + side < shape[axis]:
                    bends[np.uintp(at + side * strides[axis])] += links[axis] * change

"""Pixels that carry no noise: padding, saturated areas and values that are not finite."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]

# A square, and lines for the thin borders that registration leaves.
_WINDOWS = ((5, 5), (1, 25), (25, 1))
_RIM = 2
REACH = 24 + _RIM
"""How far from a pixel `plateaus` looks."""


def plateaus(planes: NDArray[Any], dark_level: float | None = None) -> Mask:
    """Where (..., Y, X) is exactly constant over a window, which noise never is.

    Flat areas at `dark_level` do not count: see `find_dark_level`.
    """
    down = planes[..., 1:, :] == planes[..., :-1, :]
    across = planes[..., 1:] == planes[..., :-1]
    found = np.zeros(planes.shape, bool)
    if max(np.count_nonzero(across), np.count_nonzero(down)) < 20:
        return found
    for height, width in _WINDOWS:
        if height > planes.shape[-2] or width > planes.shape[-1]:
            continue
        if width == 1:
            corners = _all_along(down, height - 1, -2)
        else:
            corners = _all_along(across, width - 1, -1)
            if height > 1:
                corners = _all_along(corners, height, -2)
                corners &= _all_along(down[..., : corners.shape[-1]], height - 1, -2)
        if corners.any():
            margins = [(0, 0)] * (planes.ndim - 2) + [(height - 1,) * 2, (width - 1,) * 2]
            found |= ~_all_along(_all_along(~np.pad(corners, margins), height, -2), width, -1)
    if found.any():
        for _ in range(_RIM):
            found[..., 1:] |= found[..., :-1] & across
            found[..., :-1] |= found[..., 1:] & across
            found[..., 1:, :] |= found[..., :-1, :] & down
            found[..., :-1, :] |= found[..., 1:, :] & down
        if dark_level is not None:
            found &= planes != dark_level
    return found


def find_dark_level(crops: Sequence[NDArray[Any]]) -> float | None:
    """The value of "no photon", where photons are so rare that it forms flat areas.

    Those areas are noise, unlike padding, and the lone bright pixels in them give them away.
    """
    backgrounds = []
    for crop in crops:
        corner, centre = crop[..., :-2, :-2], crop[..., 1:-1, 1:-1]
        alone = centre > corner
        for row, column in np.ndindex(3, 3):
            if row != column or row == 2:
                if not alone.any():
                    break
                alone &= (
                    crop[..., row:, column:][..., : alone.shape[-2], : alone.shape[-1]] == corner
                )
        backgrounds.append(corner[alone])
    levels, counts = np.unique(np.concatenate(backgrounds), return_counts=True)
    if counts.max(initial=0) < 8:
        return None
    level = levels[counts.argmax()]
    area = sum(np.count_nonzero(crop == level) for crop in crops)
    lit = sum(crop.size for crop in crops) - area
    return float(level) if counts.max() > 1e-3 * min(area, lit) else None


def _all_along(mask: Mask, length: int, axis: int) -> Mask:
    """Whether each run of `length` along an axis is all true, by doubling."""
    mask = np.moveaxis(mask, axis, 0)
    covered = 1
    while covered < length:
        shift = min(covered, length - covered)
        mask = mask[shift:] & mask[:-shift]
        covered += shift
    return np.moveaxis(mask, 0, axis)

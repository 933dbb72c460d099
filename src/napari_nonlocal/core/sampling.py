"""Reading a bounded sample of a volume, of which most may be padding."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.stack import Volume
from napari_nonlocal.core.tiles import Box, sample_boxes

_MOST_SEARCHED = 2**26


def read_crops(volume: Volume, voxels: int, frames: int = 1) -> list[tuple[Box, NDArray[Any]]]:
    """The boxes of `sample_boxes` with their values, or others if those hold hardly any data."""
    crops = [(box, volume.read(box)) for box in sample_boxes(volume.shape, voxels, frames)]
    found, searched = [crop for crop in crops if _varies(crop[1])], voxels
    if 8 * len(found) >= len(crops):
        return crops
    while 8 * len(found) < len(crops) and searched < min(math.prod(volume.shape), _MOST_SEARCHED):
        searched = min(8 * searched, _MOST_SEARCHED)
        read = ((box, volume.read(box)) for box in sample_boxes(volume.shape, searched, frames))
        found = max(found, [crop for crop in read if _varies(crop[1])], key=len)
    return found[:: len(found) // len(crops) + 1] or crops


def _varies(values: NDArray[Any]) -> bool:
    return bool((np.fmin.reduce(values, (-2, -1)) < np.fmax.reduce(values, (-2, -1))).any())

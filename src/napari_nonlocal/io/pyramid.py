"""Writing an image as an OME-Zarr pyramid."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray

from napari_nonlocal.core.boxed import BoxedArray
from napari_nonlocal.core.lazy import converted
from napari_nonlocal.core.tiles import Box, box_shape, divided, within
from napari_nonlocal.core.whole_files import flush
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.io.block_store import BlockStore
from napari_nonlocal.io.image import CalibratedImage, spatial_axes
from napari_nonlocal.io.ome_zarr import axis_names, describe, stored_order

_COARSEST_SIDE = 256
# Each value is the mean of up to eight, which have to be in memory.
_PART_VALUES = 2**20
_COARSE_SHARE = 0.05


def write_pyramid(
    folder: Path, name: str, image: CalibratedImage, workers: Workers, client: Any
) -> None:
    """Write what `folder` still lacks. No reader takes it for an image before the last step."""
    order, names = stored_order(image.axes), axis_names(image.axes)
    halvings = _halvings(image)
    factors = [np.ones(image.data.ndim, int)]
    level = BlockStore(folder / "0", image.data, image.axes, order, names)
    level.fill(image.data, workers.part(1 - _COARSE_SHARE), client)
    for number, halved in enumerate(halvings, 1):
        source = _Halved(level, halved)
        level = BlockStore(folder / str(number), source, image.axes, order, names)
        level.fill(source, workers.part(_COARSE_SHARE / len(halvings)), client)
        factors.append(factors[-1] * [1 + (axis in halved) for axis in range(level.ndim)])
    middle = tuple(
        slice(None) if role in "CSYX" else slice(length // 2, length // 2 + 1)
        for role, length in zip(image.axes, level.shape, strict=True)
    )
    attributes = describe(image, name, np.array(factors).tolist(), level[middle])
    zarr.open_group(folder, mode="a").attrs.put(attributes)
    flush(folder / "zarr.json")


def _halvings(image: CalibratedImage) -> list[tuple[int, ...]]:
    """For each coarser level, the axes that it halves. Z joins in once voxels are about cubic."""
    spatial = spatial_axes(image.axes)
    steps = dict(zip(spatial, image.spacing or [1.0] * len(spatial), strict=True))
    lengths = {role: image.length(role) for role in spatial}
    halvings = []
    while max(lengths["Y"], lengths["X"]) > _COARSEST_SIDE:
        widest = math.sqrt(2) * max(steps["Y"], steps["X"])
        roles = [role for role in spatial if lengths[role] > 1 and steps[role] < widest]
        for role in roles:
            lengths[role], steps[role] = math.ceil(lengths[role] / 2), steps[role] * 2
        halvings.append(tuple(map(image.axes.index, roles)))
    return halvings


class _Halved(BoxedArray):
    """The means of pairs along some axes. The last of an odd number stands alone."""

    def __init__(self, finer: Any, axes: Sequence[int]) -> None:
        shape = [math.ceil(n / 2) if axis in axes else n for axis, n in enumerate(finer.shape)]
        super().__init__(shape, finer.dtype)
        self.finer, self.axes = finer, axes

    def read(self, box: Box) -> NDArray[Any]:
        out = np.empty(box_shape(box), self.dtype)
        counts: list[int] = []
        for length in out.shape:
            counts.append(min(length, math.ceil(out.size / math.prod(counts) / _PART_VALUES)))
        for part in divided(box, counts):
            out[within(part, box)] = self._means(part)
        return out

    def _means(self, box: Box) -> NDArray[Any]:
        doubled = (
            slice(2 * s.start, 2 * s.stop) if a in self.axes else s for a, s in enumerate(box)
        )
        values = self.finer[tuple(doubled)]
        values = values.astype(np.promote_types(self.dtype, np.float32), copy=False)
        for axis in self.axes:
            along = np.moveaxis(values, axis, 0)
            means, seconds = along[::2].copy("K"), along[1::2]
            means[: len(seconds)] += seconds
            means[: len(seconds)] /= 2
            values = np.moveaxis(means, 0, axis)
        return converted(values, self.dtype)

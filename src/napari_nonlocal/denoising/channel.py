"""One channel's way through a filter: into its units and back, past the pixels that must stay."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_nonlocal.core.sampling import read_crops
from napari_nonlocal.core.stack import Volume
from napari_nonlocal.core.tiles import Box, box_origin
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Filter, Scene, Values
from napari_nonlocal.noise.estimation import Models
from napari_nonlocal.noise.plateaus import find_dark_level, plateaus

# In the units of blocks. The limit keeps sums of squares within float32.
_LEAST_VARIANCE = 1e-3
_LIMIT = 1e12


@dataclass(frozen=True)
class Units:
    """The map from one colour's values to the units of blocks."""

    offset: float
    scale: float
    """The noise's deviation, and 0 where there is no noise to remove."""
    dark_level: float | None

    @classmethod
    def measure(cls, crops: Sequence[NDArray[Any]], noise: Any) -> Units:
        values = np.concatenate([crop.ravel()[:: crop.size // 4096 | 1] for crop in crops])
        values = values[np.isfinite(values)].astype(float)
        if not values.size:
            return cls(0.0, 0.0, None)
        # Quantiles, since one wild value must not set the units.
        values.sort()
        values = values.clip(values[len(values) // 1000], values[-1 - len(values) // 1000])
        scale = float(np.sqrt(noise.variance(values).mean()))
        return cls(float(values[len(values) // 2]), scale, find_dark_level(crops))

    def into(self, values: NDArray[Any], out: Values) -> None:
        exact = np.promote_types(values.dtype, np.float32)
        with np.errstate(over="ignore"):
            centred = np.subtract(values, self.offset, dtype=exact)
            np.divide(centred, self.scale or 1, out=out, casting="same_kind")
        if not -_LIMIT < out.min() <= out.max() < _LIMIT:
            _fill_gaps(out)

    def beyond(self, values: NDArray[Any]) -> Any:
        """Where values have no place in a block: NaN, infinities, and all if there is no noise."""
        low, high = self.offset + np.array([-_LIMIT, _LIMIT]) * self.scale
        if low < values.min() <= values.max() < high:
            return False
        return ~((low < values) & (values < high))


@dataclass(frozen=True)
class Channel:
    """All that is fitted to one volume."""

    noise: Models
    """In the image's units, before the strength."""
    units: tuple[Units, ...]
    filter: Filter | None
    """None where there is no noise."""

    @property
    def halo(self) -> tuple[int, ...]:
        return self.filter.halo if self.filter else (0, 0, 0, 0)

    def apply(
        self, values: NDArray[Any], origin: Sequence[int], keep: Box, out: Values, workers: Workers
    ) -> None:
        """Denoise (S, T, Z, Y, X) in the image's units, and write the part `keep` into `out`."""
        if self.filter is None:
            out[...] = values[:, *keep]
            workers.advance()
            return
        result = self.filter.apply(as_block(values, origin, self.units), workers)
        for colour, units in enumerate(self.units):
            np.multiply(result[colour][keep], units.scale, out=out[colour])
            out[colour] += units.offset
            # A frame's slices at a time, to bound the memory of the masks.
            for source, target in zip(values[colour][keep[:2]], out[colour], strict=True):
                stays = plateaus(source, units.dark_level) | units.beyond(source)
                if stays.any():
                    np.copyto(target, source[:, *keep[2:]], "unsafe", where=stays[:, *keep[2:]])


def as_block(values: NDArray[Any], origin: Sequence[int], units: Sequence[Units]) -> Block:
    converted = np.empty(values.shape, np.float32)
    for colour, each in enumerate(units):
        each.into(values[colour], converted[colour])
    return Block(converted, tuple(origin))


def scene_of(volume: Volume, noise: Models, units: Sequence[Units], prior: Any, seed: int) -> Scene:
    """What a method sees of a volume whose noise, strength included, is `noise`."""

    def sample(voxels: int, frames: int) -> list[Block]:
        crops = read_crops(volume, voxels, frames)
        return [as_block(values, box_origin(box), units) for box, values in crops]

    scales = tuple(each.scale or 1 for each in units)
    rescaled = [
        model.rescaled(each.offset, scale)
        for model, each, scale in zip(noise, units, scales, strict=True)
    ]
    models = tuple(replace(model, floor=max(model.floor, _LEAST_VARIANCE)) for model in rescaled)
    return Scene(volume.shape, volume.stack.spacing, models, sample, scales, prior, seed)


def _fill_gaps(values: Values) -> None:
    """Replace what is not finite by the mean of its neighbours, so that it does not spread."""
    for plane in values.reshape(-1, *values.shape[-2:]):
        known = np.abs(plane) < _LIMIT
        if not known.all():
            plane[~known] = 0
            share = ndimage.uniform_filter(known.astype(np.float32), 5)
            plane[~known] = (ndimage.uniform_filter(plane, 5) / np.maximum(share, 0.03))[~known]

"""Estimating noise over a whole stack, from a bounded sample of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.sampling import read_crops
from napari_nonlocal.core.stack import Stack, Volume
from napari_nonlocal.core.tiles import sample_boxes, whole
from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.noise.fitting import fit_noise
from napari_nonlocal.noise.model import NoiseModel

Models = tuple[NoiseModel, ...]
"""One model for each colour of a volume."""

SAMPLE_VOXELS = 2**20
_PROBED_PLANES = 6
_TOLERANCE = 0.15


def estimate_noise(
    image: Any,
    *,
    axes: str | None = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> NoiseModel | Models:
    """Estimate an image's noise from the image alone.

    Parameters
    ----------
    image
        An array of integers or floats, in memory or lazy, or an image layer.
    axes, progress, threads
        As in `denoise`.

    Returns
    -------
    NoiseModel or tuple of NoiseModel
        One model for the whole of a single-channel image, and otherwise one for each channel and
        colour. Planes along `Q` axes get one each too, unless their estimates all agree.
    """
    stack = Stack.of(image, axes)
    volumes = stack.volumes()
    with start_workers(progress, threads) as workers:
        own = workers.map(volume_noise, volumes)
        families: dict[tuple[int, ...], list[Models]] = {}
        pooled: dict[tuple[int, ...], Models] = {}
        for volume, models in zip(volumes, own, strict=True):
            if (family := volume.with_siblings()) is not None:
                families.setdefault(family.key, []).append(models)
                if family.key not in pooled:
                    pooled[family.key] = volume_noise(family)
    if pooled and all(agree(pooled[key], each) for key in pooled for each in families[key]):
        own = list(pooled.values())
    flat = tuple(model for models in own for model in models)
    return flat[0] if len(flat) == 1 else flat


def read_sample(volume: Volume) -> list[NDArray[Any]]:
    """Crops of shape (S, T, Z, Y, X), spread over the volume."""
    if np.prod(volume.shape) <= SAMPLE_VOXELS:
        return [volume.read(whole(volume.shape))]
    # Those of one shape are joined as frames, which saves most of Python's overhead.
    by_shape: dict[tuple[int, ...], list[NDArray[Any]]] = {}
    for _, crop in read_crops(volume, SAMPLE_VOXELS):
        by_shape.setdefault(crop.shape, []).append(crop)
    return [np.concatenate(crops, axis=1) for crops in by_shape.values()]


def volume_noise(volume: Volume) -> Models:
    return fit_noise(read_sample(volume))


def common_noise(family: Volume) -> Models | None:
    """The noise of all the frames of `family`, if a few spread along it agree with that."""
    pooled = volume_noise(family)
    for frame in np.unique(np.linspace(0, family.shape[0] - 1, _PROBED_PLANES).astype(int)):
        boxes = sample_boxes((1, *family.shape[1:]), SAMPLE_VOXELS)
        crops = [family.read((slice(frame, frame + 1), *box[1:])) for box in boxes]
        if not agree(pooled, fit_noise(crops)):
            return None
    return pooled


def agree(pooled: Sequence[NoiseModel], own: Sequence[NoiseModel]) -> bool:
    """Whether a pooled estimate describes a plane about as its own estimate does."""
    return all(
        abs(np.sqrt(shared.variance(model.level)) - model.deviation) <= _TOLERANCE * model.deviation
        and np.allclose(shared.neighbour_correlation, model.neighbour_correlation, atol=_TOLERANCE)
        for shared, model in zip(pooled, own, strict=True)
    )

"""Simulated recordings with missing pixels."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.inpainting.masks import random_mask
from napari_nonlocal.samples.camera import OFFSET, Sample
from napari_nonlocal.samples.images import filaments

Damaged = tuple[Sample, NDArray[np.bool_]]
"""A sample whose `noisy` image is dark where the mask beside it is true."""


def hole(shape: tuple[int, int] = (384, 384), *, seed: int = 0) -> Damaged:
    """Filaments with a speck of dust in the middle, a scratch and a dropped line."""
    rows, columns = np.indices(shape)
    height, width = shape
    speck = np.hypot(rows - height / 2, (columns - width / 2) / 1.2) < min(shape) / 16
    scratch = np.abs(rows - 0.08 * height - 0.3 * columns**2 / width) < 2
    line = rows == height * 4 // 5
    return _damaged(filaments(shape, photons=400, background=20, seed=seed), speck | scratch | line)


def sparse_scan(
    shape: tuple[int, int] = (384, 384), *, known: float = 0.2, seed: int = 0
) -> Damaged:
    """Filaments of which a scanner has visited a random share of the pixels."""
    sample = filaments(shape, photons=400, background=20, seed=seed)
    return _damaged(sample, random_mask(shape, known, seed=seed))


def _damaged(sample: Sample, mask: NDArray[np.bool_]) -> Damaged:
    return replace(sample, noisy=np.where(mask, np.uint16(OFFSET), sample.noisy)), mask

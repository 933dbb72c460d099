"""A camera that turns a simulated specimen into a noisy 16-bit image."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.noise.model import NoiseModel

GAIN, OFFSET, READ_NOISE = 2.0, 100.0, 3.0


@dataclass(frozen=True)
class Sample:
    """A simulated recording, and what it would be without noise."""

    noisy: NDArray[np.uint16]
    truth: NDArray[np.float32]
    """In the same counts as `noisy`."""
    axes: str
    spacing: tuple[float, ...]
    """The step along each axis: micrometres in space, and otherwise 1."""
    noise: NoiseModel


def record(photons: NDArray[np.floating], axes: str, random: np.random.Generator) -> Sample:
    """The image of `photons`, the expected number in each pixel, with shot and read noise."""
    counts = OFFSET + GAIN * random.poisson(photons) + random.normal(0, READ_NOISE, photons.shape)
    return Sample(
        noisy=counts.round().clip(0, 65535).astype(np.uint16),
        truth=(OFFSET + GAIN * photons).astype(np.float32),
        axes=axes,
        spacing=voxel_steps(axes),
        noise=NoiseModel.from_camera(GAIN, OFFSET, READ_NOISE),
    )


def voxel_steps(axes: str) -> tuple[float, ...]:
    return tuple({"Z": 0.4, "Y": 0.2, "X": 0.2}.get(role, 1.0) for role in axes)

"""What a denoising method is: `fit` reads a sample and gives a filter to apply to blocks."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.settings import Method, setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.noise.model import NoiseModel

Values = NDArray[np.float32]


@dataclass(frozen=True)
class Block:
    """A part of one channel, with its halo."""

    values: Values
    """(S, T, Z, Y, X): contiguous and finite, with the mean near 0 and the noise's variance near 1.

    A filter must not change them. Z is 1 unless its halo reaches along Z, and likewise T, except
    that a filter with a true attribute `takes_frames` may get several small frames at once.
    """
    origin: tuple[int, ...]
    """(t, z, y, x) of the first voxel in the image, to anchor grids and random streams."""


@dataclass(frozen=True)
class Scene:
    """What a method may know of the whole channel, in the units of its blocks."""

    shape: tuple[int, ...]
    """(T, Z, Y, X)."""
    spacing: tuple[float, float, float]
    noise: tuple[NoiseModel, ...]
    """One model a colour, with the caller's strength in it."""
    sample: Callable[[int, int], list[Block]]
    """sample(voxels, frames): blocks of that many frames, spread over the channel."""
    units: tuple[float, ...]
    """For each colour, what 1 in a block is in the image's own units."""
    prior: Any = None
    seed: int = 0


class Filter(Protocol):
    """A fitted method: small, picklable, and safe to use from several threads."""

    @property
    def halo(self) -> tuple[int, ...]:
        """The voxels along (T, Z, Y, X) that a block needs around the part that is kept."""

    def apply(self, block: Block, workers: Workers) -> Values:
        """A new array with the denoised block. It uses up the progress of `workers`."""


def time_radius_setting() -> Any:
    return setting(
        0,
        "How many frames before and after each frame of a movie to search. 0 keeps frames apart.",
        low=0,
        high=5,
    )


@dataclass(frozen=True)
class Denoiser(Method):
    """The settings of a denoising method."""

    def fit(self, scene: Scene, workers: Workers) -> Filter:
        raise NotImplementedError

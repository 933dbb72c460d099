"""What an inpainting method is: it fills one gap, from the known pixels around it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.settings import Method, setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.noise.model import NoiseModel

Values = NDArray[np.float32]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Gap:
    """Missing pixels of one channel, with their surroundings."""

    values: Values
    """(S, T, Z, Y, X), smoothly filled. The mean is near 0, and nearby pixels differ by about 1.

    T is more than 1 only where frames are to be mixed.
    """
    missing: Mask
    """(T, Z, Y, X)."""
    wanted: Mask
    """The pixels to estimate: missing ones, and known ones too if they are to be denoised."""
    is_hole: bool
    """Whether it is several patches across, in every direction."""
    steps: tuple[float, ...]
    """The sides of a voxel along (T, Z, Y, X), in pixels."""
    noise: tuple[NoiseModel, ...]
    """For each colour, in the units of `values`."""
    prior: Any
    seed: tuple[int, ...]

    def random(self) -> np.random.Generator:
        return np.random.default_rng(self.seed)


class Fill(NamedTuple):
    """Both in the shape of a gap's values."""

    values: Values
    variance: Values | None = None
    """The posterior's, from the methods that have one."""


def patch_shares(mask: Mask, patch: Sequence[int]) -> Values:
    """The share of true pixels in the patch that starts at each voxel."""
    counts = mask.astype(np.uint16)
    for axis, length in enumerate(patch):
        lines = np.moveaxis(counts, axis, 0)
        single = lines.copy(order="K")
        for offset in range(1, length):
            lines[:-offset] += single[offset:]
    return counts * np.float32(1 / np.prod(patch))


def time_radius_setting() -> Any:
    return setting(
        0,
        "How many frames before and after to draw on, with patches in space and time. "
        "0 keeps frames apart, except to fill one that is wholly lost.",
        low=0,
        high=5,
    )


@dataclass(frozen=True)
class Inpainter(Method):
    """The settings of an inpainting method."""

    uses_prior: ClassVar[bool] = False
    needs_prior: ClassVar[bool] = False
    """Whether it takes the general prior when it is given none."""
    denoises: ClassVar[bool] = True
    """Whether it estimates the known pixels that are wanted, too."""

    def fill(self, gap: Gap, workers: Workers) -> Fill:
        """New arrays for the gap. It uses up the progress of `workers`."""
        raise NotImplementedError

"""A learned prior on patches, and its file."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.tree.mixture import Mixture
from napari_nonlocal.tree.moments import Indices
from napari_nonlocal.tree.prior_file import read_fields, write_fields

GENERAL = Path(__file__).with_name("general_prior.npz")
# Keeps each pattern positive definite, and open to detail that the examples lacked.
_FLOOR = 1e-4
_NO_SPACING = (1.0, 1.0, 1.0)


@dataclass(frozen=True, eq=False, repr=False)
class PatchPrior:
    """The patterns that patches of clean images show. `learn_prior` and `load_prior` make one.

    Attributes
    ----------
    patch_shape : tuple of int
        (Z, Y, X). Z is 1 for a 2D prior.
    channels : int
        1 for grey, and 3 for RGB.
    spacing : tuple of float
        The (z, y, x) size of the examples' voxels; all 1 if it was not known.
    patches : int
        How many patches it was learned from.
    """

    patch_shape: tuple[int, ...]
    channels: int
    spacing: tuple[float, ...]
    patches: int
    children: Indices
    shares: NDArray[np.float64]
    factors: NDArray[np.float16]
    """The lower triangle of each leaf's Cholesky factor: rounding cannot make that indefinite."""

    @classmethod
    def of(cls, mixture: Mixture, spacing: Sequence[float], patches: int) -> PatchPrior:
        (channels, *shape), leaves = mixture.patch, mixture.leaves
        size = math.prod(mixture.patch)
        factors = np.linalg.cholesky(mixture.covariances[leaves] + _FLOOR * np.eye(size))
        packed = factors[:, *np.tril_indices(size)].astype(np.float16)
        shares = mixture.shares[leaves]
        return cls(
            tuple(shape), channels, tuple(spacing), patches, mixture.children, shares, packed
        )

    @cached_property
    def mixture(self) -> Mixture:
        """The tree of Gaussians, ready for use."""
        factors, patch = self._unpacked(), (self.channels, *self.patch_shape)
        return Mixture.of_leaves(patch, self.children, self.shares, factors @ factors.mT)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an .npz file, which appears only once it is whole. It may replace another prior."""
        write_fields(Path(path).expanduser(), self.__getstate__())

    def picture(self) -> NDArray[np.float32]:
        """A mosaic from 0 to 1 with a typical patch of each pattern; the middle slice if 3D."""
        factors = self._unpacked()
        count, (depth, height, width) = len(factors), self.patch_shape
        draws = factors @ np.random.default_rng(0).normal(size=(count, factors.shape[1], 1))
        tiles = draws.reshape(count, self.channels, depth, height, width)[:, :, depth // 2]
        tiles -= tiles.mean(axis=(2, 3), keepdims=True)
        tiles = 0.5 + 0.5 * tiles / (abs(tiles).max(axis=(1, 2, 3), keepdims=True) + 1e-12)
        columns = math.ceil(math.sqrt(count))
        tiles = np.pad(tiles, [(0, -count % columns), (0, 0), (1, 0), (1, 0)])
        mosaic = tiles.reshape(-1, columns, *tiles.shape[1:]).transpose(0, 3, 1, 4, 2)
        mosaic = mosaic.reshape(-1, columns * (width + 1), self.channels)[1:, 1:]
        return (mosaic if self.channels == 3 else mosaic[..., 0]).astype(np.float32)

    def check_suits(self, colours: int, slices: int, spacing: Sequence[float]) -> None:
        """Raise a ValueError that says why, if this prior cannot serve such an image."""
        deep = self.patch_shape[0] > 1
        if self.channels not in (1, colours):
            raise ValueError(
                "This prior was learned from RGB images, but the image is not RGB. "
                "Learn one from grey examples, or name the colour axis S."
            )
        if deep and slices == 1:
            raise ValueError(
                "This prior was learned from 3D stacks, but the image has no Z axis. "
                "Learn one from 2D examples, or name the depth axis Z."
            )
        if deep and self.channels != colours:
            raise ValueError(
                "This prior was learned from grey 3D stacks, but the image is RGB. "
                "Learn one from RGB stacks, or from 2D examples."
            )
        if conflict := spacing_conflict(spacing, self.spacing, deep):
            raise ValueError(
                f"The image has other voxels than the prior's examples: {conflict}. "
                "Give the spacing in the same unit, or learn a prior at this one."
            )

    def describe(self) -> str:
        """The prior in a sentence."""
        shape = " × ".join(map(str, self.patch_shape[self.patch_shape[0] == 1 :]))
        kind = "grey" if self.channels == 1 else "RGB"
        return f"{len(self.shares)} {kind} patterns of {shape}, from {self.patches:,} patches."

    def __repr__(self) -> str:
        return f"<PatchPrior: {self.describe()}>"

    def __getstate__(self) -> dict[str, Any]:
        # What is derived is ten times larger, and quick to derive again.
        return {name: getattr(self, name) for name in self.__dataclass_fields__}

    def _unpacked(self) -> NDArray[np.float32]:
        size = self.channels * math.prod(self.patch_shape)
        factors = np.zeros((len(self.factors), size, size), np.float32)
        factors[:, *np.tril_indices(size)] = self.factors
        return factors


def spacing_conflict(first: Sequence[float], second: Sequence[float], deep: bool) -> str:
    """How two known voxel sizes differ too much for one prior, or nothing if they do not."""
    if _NO_SPACING in (tuple(first), tuple(second)):
        return ""
    sizes = np.array([first, second])[:, 0 if deep else 1 :]
    ratios = sizes[0] / sizes[1]
    # Priors are learned at several scales, so size matters less than shape.
    if ratios.max() <= 1.5 * ratios.min() and 0.4 <= ratios[-1] <= 2.5:
        return ""
    return " against ".join(" × ".join(f"{side:.3g}" for side in size) for size in sizes)


def load_prior(path: str | os.PathLike[str]) -> PatchPrior:
    """Read a prior that `PatchPrior.save` wrote. The file holds only arrays, and runs no code."""
    return PatchPrior(**read_fields(Path(path).expanduser()))


def resolve_prior(prior: Any) -> PatchPrior:
    """What a caller's `prior` stands for: itself, a file's, or for None the general prior."""
    if prior is None:
        return _general_prior()
    if isinstance(prior, str | os.PathLike):
        return load_prior(prior)
    if not isinstance(prior, PatchPrior):
        raise ValueError(f"prior must be a PatchPrior or its file, not a {type(prior).__name__}.")
    return prior


@cache
def _general_prior() -> PatchPrior:
    return load_prior(GENERAL)

"""A mixture made without examples: straight edges in all directions, and two round textures."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.tree.mixture import Mixture

# Correlation lengths in pixels.
_ACROSS, _ALONG, _ROUGH, _SMOOTH = 8, 20, 2, 7
_DETAIL = 1e-4


def oriented_mixture(
    patch: Sequence[int], spacing: Sequence[float], hues: NDArray, count: int
) -> Mixture:
    """`count` patterns for patches of shape (S, Z, Y, X) and voxels of size (z, y, x).

    `hues` is the covariance between colours.
    """
    shape = patch[1:]
    places = np.indices(shape).reshape(3, -1).T * np.divide(spacing, min(spacing[1:]))
    apart = places[:, None] - places
    distance = np.linalg.norm(apart, axis=-1)
    across = np.moveaxis(np.abs(apart @ _normals(count - 2, shape[0] > 1).T), -1, 0)
    edges = np.exp(-across / _ACROSS - (distance / _ALONG) ** 2)
    textures = [np.exp(-distance / _ROUGH), np.exp(-((distance / _SMOOTH) ** 2))]
    spatial = np.concatenate([edges, textures]) + _DETAIL * np.eye(len(places))
    return Mixture.flat(patch, np.ones(count), np.kron(hues[None], spatial))


def _normals(count: int, deep: bool) -> NDArray[np.float64]:
    """Unit (z, y, x) vectors spread over half a circle, or in a spiral over half a sphere."""
    turns = np.arange(count)
    heights = (turns + 0.5) / count * deep
    angles = turns * np.pi * (3 - np.sqrt(5) if deep else 1 / max(count, 1))
    radii = np.sqrt(1 - heights**2)
    return np.column_stack([heights, radii * np.cos(angles), radii * np.sin(angles)])

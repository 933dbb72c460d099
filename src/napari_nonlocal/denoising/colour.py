"""A basis of colours in which both the image and its noise are uncorrelated."""

import numpy as np

from napari_nonlocal.denoising.base import Scene, Values
from napari_nonlocal.patches.gaussian import colour_correlation

_SAMPLE_VOXELS = 2**17
_LEAST_VARIANCE = 0.02
_LAG = 3


def colour_basis(scene: Scene) -> Values | None:
    """Rows that turn a block's colours into components with the same noise; None if grey.

    For photographs they are near luminance and chrominance, and for separate dyes near the dyes.
    """
    if len(scene.noise) == 1:
        return None
    variances, directions = np.linalg.eigh(colour_correlation(scene.noise))
    whitening = (directions / np.sqrt(np.maximum(variances, _LEAST_VARIANCE))).T
    # Differences, since patches see detail and not the mean colour.
    details = np.hstack(
        [
            (block.values[..., _LAG:] - block.values[..., :-_LAG]).reshape(len(whitening), -1)
            for block in scene.sample(_SAMPLE_VOXELS, 1)
        ]
    )
    components = whitening @ details
    return (np.linalg.eigh(components @ components.T)[1].T @ whitening).astype(np.float32)


def mixed(rows: np.ndarray, values: Values) -> Values:
    """One output colour for each row of weights."""
    return np.einsum("ab,b...->a...", rows.astype(np.float32), values)

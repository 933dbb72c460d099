"""Piecewise linear estimation: a few Gaussians, relearned on the noisy image."""

from dataclasses import dataclass

import numpy as np

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Denoiser, Filter, Scene
from napari_nonlocal.denoising.mixture_filter import MixtureFilter, fit_mixture
from napari_nonlocal.denoising.tree_prior import step_setting
from napari_nonlocal.patches.pyramid import halved
from napari_nonlocal.tree.mixture import patch_for
from napari_nonlocal.tree.oriented import oriented_mixture
from napari_nonlocal.tree.patch_model import PatchModel

_PATCHES_A_PATTERN = 1000
_SAMPLE_VOXELS = 2**17


@dataclass(frozen=True)
class PLE(Denoiser):
    """Learns a few patterns from the noisy image itself. Good for repeated textures.

    The Gaussians start as oriented edges, and EM refits them to the image's patches (Yu, Sapiro
    and Mallat, IEEE Transactions on Image Processing 2012).
    """

    name = "ple"
    title = "Piecewise linear estimator"

    patterns: int = setting(20, "How many Gaussians. More suit varied images.", low=3, high=64)
    iterations: int = setting(6, "Rounds of relearning them on the image.", low=1, high=30)
    step: int = step_setting(2)

    def fit(self, scene: Scene, workers: Workers) -> Filter:
        patch = patch_for(len(scene.noise), scene.shape[1], scene.spacing)
        edges = oriented_mixture(patch, scene.spacing, _hues(scene), self.patterns)
        mixture = edges.cropped(scene.shape[1:])
        steps = [PatchModel.relearned] * self.iterations
        fitted = fit_mixture(scene, mixture, steps, _PATCHES_A_PATTERN * self.patterns, workers)
        return MixtureFilter(*fitted, self.step, (1.0,))


def _hues(scene: Scene) -> np.ndarray:
    """The covariance between colours of the image's detail, at a size where noise is weaker."""
    covariance = 1e-6 * np.eye(len(scene.noise))
    for block in scene.sample(_SAMPLE_VOXELS, 1) if len(covariance) > 1 else ():
        steps = np.diff(halved(block.values, block.origin)).reshape(len(covariance), -1)
        covariance += steps @ steps.T
    return covariance / np.trace(covariance)

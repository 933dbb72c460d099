"""Piecewise linear estimation: a few Gaussians, relearned on the noisy image."""

from dataclasses import dataclass

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Denoiser, Filter, Scene
from napari_nonlocal.denoising.mixture_filter import MixtureFilter, fit_mixture
from napari_nonlocal.denoising.tree_prior import step_setting
from napari_nonlocal.tree.mixture import patch_for
from napari_nonlocal.tree.oriented import oriented_mixture
from napari_nonlocal.tree.patch_model import PatchModel

_PATCHES_A_PATTERN = 1000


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
        mixture = oriented_mixture(patch, scene.spacing, self.patterns).cropped(scene.shape[1:])
        steps = [PatchModel.relearned] * self.iterations
        fitted = fit_mixture(scene, mixture, steps, _PATCHES_A_PATTERN * self.patterns, workers)
        return MixtureFilter(*fitted, self.step, (1.0,))

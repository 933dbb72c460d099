"""Expected patch log likelihood, maximised by half-quadratic splitting."""

from dataclasses import dataclass

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Denoiser, Filter, Scene
from napari_nonlocal.denoising.mixture_filter import fit_prior
from napari_nonlocal.denoising.tree_prior import step_setting


@dataclass(frozen=True)
class EPLL(Denoiser):
    """Seeks the image whose every patch is likely under a learned prior. Good for sharp edges.

    It alternates between estimating all patches and mixing their average with the noisy image,
    with a coupling that grows as 1, 4, 8, 16... (Zoran and Weiss, ICCV 2011).
    """

    name = "epll"
    title = "EPLL"

    iterations: int = setting(3, "Rounds of estimating. More give a smoother image.", low=1, high=8)
    step: int = step_setting(2)

    def fit(self, scene: Scene, workers: Workers) -> Filter:
        couplings = [1.0, *(2.0 ** (turn + 1) for turn in range(1, self.iterations))]
        return fit_prior(scene, self.step, couplings, workers)

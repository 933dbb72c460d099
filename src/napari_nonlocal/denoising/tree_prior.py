"""The Bayesian estimate of each patch under a prior learned from clean images."""

from dataclasses import dataclass
from typing import Any

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Denoiser, Filter, Scene
from napari_nonlocal.denoising.mixture_filter import fit_prior


def step_setting(default: int) -> Any:
    help = "Pixels from one patch to the next. Lower is slower, and a little cleaner."
    return setting(default, help, low=1, high=4)


@dataclass(frozen=True)
class TreePrior(Denoiser):
    """Restores each patch from the patterns of clean examples: yours, or a general set.

    Each patch descends the prior's tree to its most probable pattern and contrast, and takes the
    posterior mean under that Gaussian (after Guillemot, Almansa and Boubekeur, CVPR 2014).
    """

    name = "tree_prior"
    title = "Learned prior"

    step: int = step_setting(2)

    def fit(self, scene: Scene, workers: Workers) -> Filter:
        return fit_prior(scene, self.step, [1.0], workers)

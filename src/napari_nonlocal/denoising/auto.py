"""The default method: NL-Bayes and its alternatives, mixed by their estimated risk."""

import math
from dataclasses import dataclass, replace
from typing import Literal

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.tiles import frames_together
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Denoiser, Filter, Scene, time_radius_setting
from napari_nonlocal.denoising.candidates import Candidates
from napari_nonlocal.denoising.mixture import NUDGE, Mixture
from napari_nonlocal.denoising.nl_bayes import NLBayes
from napari_nonlocal.denoising.risk import trials_of
from napari_nonlocal.denoising.tree_prior import TreePrior
from napari_nonlocal.patches.layout import depth_ratio

_OVERLAPS = {"fast": 1.0, "balanced": 1.2, "best": 1.6}


@dataclass(frozen=True)
class Auto(Denoiser):
    """Mixes several estimates, in the shares that suit the image best. There is nothing to tune."""

    name = "auto"
    title = "Automatic"

    preset: Literal["fast", "balanced", "best"] = setting(
        "balanced",
        "Fast is NL-Bayes alone. Balanced mixes it with smoother estimates. "
        "Best adds further estimates and gains a little more, in about three times as long.",
    )
    time_radius: int = time_radius_setting()

    def fit(self, scene: Scene, workers: Workers) -> Filter:
        bayes = NLBayes(overlap=_OVERLAPS[self.preset], time_radius=self.time_radius)
        others = self._further_methods(scene)
        if self.preset == "fast" and not others:
            return bayes.fit(scene, workers)

        def candidates(strength: float) -> Candidates:
            noise = tuple(model.amplified(strength) for model in scene.noise)
            noisy, setting_up = replace(scene, noise=noise), workers.part(0)
            return Candidates(
                bayes.fit(noisy, setting_up),
                tuple(method.fit(noisy, setting_up) for method in others),
                scene.noise,
                depth_ratio(scene.spacing) if scene.shape[1] > 1 else 0,
            )

        trials = trials_of(
            scene, frames=max(2 * self.time_radius + 1, frames_together(scene.shape) // 2)
        )
        return Mixture.fit(candidates(1), candidates(math.hypot(1, NUDGE)), trials, workers)

    def _further_methods(self, scene: Scene) -> list[Denoiser]:
        methods: list[Denoiser] = [] if scene.prior is None else [TreePrior(step=2)]
        if self.preset == "best":
            methods.append(NLBayes(patch_size=4, time_radius=self.time_radius))
            # Under strong correlation the general prior is slow to set up, and does not help.
            correlation = max(max(model.neighbour_correlation) for model in scene.noise)
            if scene.prior is None and correlation < 0.2:
                methods.append(TreePrior(step=3))
        return methods

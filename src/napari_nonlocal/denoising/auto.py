"""The default method."""

from dataclasses import dataclass
from typing import Literal

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Denoiser, Filter, Scene, time_radius_setting
from napari_nonlocal.denoising.nl_bayes import NLBayes


@dataclass(frozen=True)
class Auto(Denoiser):
    """Denoises with nothing to set."""

    name = "auto"
    title = "Automatic"

    preset: Literal["fast", "balanced", "best"] = setting(
        "balanced", "How much time to spend on quality."
    )
    time_radius: int = time_radius_setting()

    def fit(self, scene: Scene, workers: Workers) -> Filter:
        overlap = {"fast": 1.0, "balanced": 1.3, "best": 2.0}[self.preset]
        return NLBayes(overlap=overlap, time_radius=self.time_radius).fit(scene, workers)

"""Soft weights over the nearest patches (Arias, Caselles and Facciolo 2012)."""

from dataclasses import dataclass

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.base import Fill, Gap, Inpainter, time_radius_setting
from napari_nonlocal.inpainting.exemplar import patch_size_setting, rounds_setting
from napari_nonlocal.inpainting.synthesis import Synthesis


@dataclass(frozen=True)
class Variational(Inpainter):
    """Blends several matching patches from around the gap. Smoother than Exemplar."""

    name = "variational"
    title = "Variational"
    denoises = False

    temperature: float = setting(
        0.3,
        "A patch whose distance exceeds the best one's by this share counts 1/e as much. "
        "Higher is smoother, and 0 gives Exemplar.",
        low=0,
        high=10,
    )
    neighbours: int = setting(8, "How many matches each patch blends.", low=2, high=32)
    patch_size: int = patch_size_setting()
    iterations: int = rounds_setting()
    time_radius: int = time_radius_setting()

    def fill(self, gap: Gap, workers: Workers) -> Fill:
        synthesis = Synthesis(self.patch_size, self.iterations, self.neighbours, self.temperature)
        return Fill(synthesis.fill(gap, workers))

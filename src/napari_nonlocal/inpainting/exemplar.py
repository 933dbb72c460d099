"""Copying the nearest patches (Wexler, Shechtman and Irani 2007)."""

from dataclasses import dataclass
from typing import Any

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.base import Fill, Gap, Inpainter, time_radius_setting
from napari_nonlocal.inpainting.synthesis import Synthesis, has_sources
from napari_nonlocal.patches.layout import WIDEST


def patch_size_setting() -> Any:
    help = "The width of a patch in pixels. Larger ones copy larger structures."
    return setting(8, help, low=3, high=WIDEST)


def rounds_setting() -> Any:
    help = "Rounds of searching and voting at each scale. More find closer matches."
    return setting(6, help, low=1, high=40)


@dataclass(frozen=True)
class Exemplar(Inpainter):
    """Copies the best matching patches from around the gap. Good for large holes in a texture."""

    name = "exemplar"
    title = "Exemplar"
    denoises = False

    patch_size: int = patch_size_setting()
    iterations: int = rounds_setting()
    time_radius: int = time_radius_setting()

    def fill(self, gap: Gap, workers: Workers) -> Fill:
        return Fill(Synthesis(self.patch_size, self.iterations, 1, 0.0).fill(gap, workers))

    def suits(self, gap: Gap) -> bool:
        """Whether the gap is a large hole, with whole patches around it to copy."""
        return gap.is_hole and has_sources(gap, self.patch_size)

"""The default method."""

from dataclasses import dataclass, replace

import numpy as np

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.base import Fill, Gap, Inpainter, patch_shares, time_radius_setting
from napari_nonlocal.inpainting.exemplar import Exemplar
from napari_nonlocal.inpainting.nl_bayes import InpaintNLBayes
from napari_nonlocal.inpainting.tree_prior import InpaintTreePrior

_ROUNDS_FOR_DEAD_PIXELS, _ROUNDS_FOR_SCRATCHES, _ROUNDS_FOR_SAMPLES = 2, 6, 8


@dataclass(frozen=True)
class InpaintAuto(Inpainter):
    """Chooses for each part of the mask: Exemplar for large holes, and NL-Bayes for the rest."""

    name = "auto"
    title = "Automatic"
    uses_prior = True

    time_radius: int = time_radius_setting()

    def fill(self, gap: Gap, workers: Workers) -> Fill:
        if Exemplar().suits(gap) and not (gap.wanted & ~gap.missing).any():
            return Exemplar().fill(gap, workers)
        if gap.prior is not None and (unseen := gap.wanted & gap.missing).any():
            # A prior bridges gaps well, but the image's own patches end nearer the truth.
            start = InpaintTreePrior().fill(replace(gap, wanted=unseen), workers.part(0.5))
            gap, workers = replace(gap, values=start.values), workers.part(0.5)
        crowding = patch_shares(gap.missing, (1, 1, 4, 4))[gap.wanted]
        rounds = _ROUNDS_FOR_SCRATCHES
        if gap.missing.mean() > 0.5:
            rounds = _ROUNDS_FOR_SAMPLES
        elif np.quantile(crowding, 0.99) < 0.3:
            rounds = _ROUNDS_FOR_DEAD_PIXELS
        return InpaintNLBayes(iterations=rounds, time_radius=self.time_radius).fill(gap, workers)

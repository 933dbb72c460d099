"""The estimates that the default method mixes."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from napari_nonlocal.core.blur import gaussian_blur
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Filter, Values
from napari_nonlocal.denoising.nl_bayes import BayesFilter
from napari_nonlocal.denoising.scales import doubled, with_coarse_scales
from napari_nonlocal.noise.model import NoiseModel

_IMAGE_BLURS = (0.7, 1.5, 3.0)
_ESTIMATE_BLURS = (1.0, 2.2)
_ACTIVITY_WIDTH = 2.0


@dataclass(frozen=True)
class Candidates:
    bayes: BayesFilter
    others: tuple[Filter, ...]
    models: tuple[NoiseModel, ...]
    depth_ratio: float
    """Slices a pixel, and 0 for planes."""

    @property
    def halo(self) -> tuple[int, ...]:
        return tuple(
            map(max, zip(*(each.halo for each in (self.bayes, *self.others)), strict=True))
        )

    def of(self, block: Block, workers: Workers) -> Iterator[Values]:
        """NL-Bayes, then its activity, then each alternative, made one at a time to save memory."""
        share = workers.part(1 / (1 + len(self.others)))
        (pilot, fine), *coarse = self.bayes.estimates(block, share)
        base = with_coarse_scales(fine, coarse[0][1], block) if coarse else fine
        yield base
        yield self._activity(base)
        yield pilot
        yield fine
        del pilot, fine
        # A block too small to have a coarse scale has none in any part of its image.
        for small in coarse[0] if coarse else ():
            yield doubled(small, block)
        yield block.values
        for width in _IMAGE_BLURS:
            yield self._blur(block.values, width)
        for width in _ESTIMATE_BLURS:
            yield self._blur(base, width)
        for other in self.others:
            yield other.apply(block, share)

    def _activity(self, estimate: Values) -> Values:
        """The local power of detail over that of the noise, as a power of two."""
        detail = self._blur(estimate, _ACTIVITY_WIDTH)
        for colour, model in enumerate(self.models):
            for smooth, sharp in zip(
                *(a[colour].reshape(-1, *a.shape[3:]) for a in (detail, estimate)), strict=True
            ):
                smooth[...] = (sharp - smooth) ** 2 / model.variance(smooth) + 1e-6
        activity = self._blur(detail, _ACTIVITY_WIDTH)
        return np.log2(activity, out=activity)

    def _blur(self, values: Values, width: float) -> Values:
        return gaussian_blur(values, (width * self.depth_ratio, width, width))

"""The estimates that the default method mixes."""

from collections.abc import Generator
from dataclasses import dataclass

import numpy as np

from napari_nonlocal.core.blur import gaussian_blur
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Filter, Values
from napari_nonlocal.denoising.nl_bayes import BayesFilter
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.patches.pyramid import add_doubled, merged

_IMAGE_BLURS = (0.7, 1.5, 3.0)
_ESTIMATE_BLURS = (1.0, 2.2)
_RESIDUAL_BLUR, _BROAD_BLUR = 1.5, 4.0
# Twice this width reaches as far as the widest blur, so a bright object rules out blurs around it.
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

    def of(self, block: Block, workers: Workers) -> Generator[Values, None, None]:
        """NL-Bayes, then its activity, then each alternative, made one at a time to save memory."""
        share = workers.part(1 / (1 + len(self.others)))
        (pilot, fine), *coarse = self.bayes.estimates(block, share)
        base = merged(fine, coarse[0][1], block.origin) if coarse else fine.copy()
        yield base
        yield self._activity(base, workers)
        yield pilot
        del pilot
        yield fine
        del fine
        for small in coarse[0] if coarse else ():
            yield add_doubled(np.zeros_like(base), small, block.origin)
        del coarse
        yield block.values
        for width in _IMAGE_BLURS:
            yield self._blur(block.values, width, workers)
        for width in _ESTIMATE_BLURS:
            yield self._blur(base, width, workers)
        broad = self._blur(base, _BROAD_BLUR, workers)
        yield broad
        # Every estimate above flattens faint spots. These two give their light back.
        yield 2 * base - broad
        del broad
        yield base + self._blur(block.values - base, _RESIDUAL_BLUR, workers)
        for other in self.others:
            yield other.apply(block, share)

    def _activity(self, estimate: Values, workers: Workers) -> Values:
        """The local power of detail over that of the noise, as a power of two."""
        detail = self._blur(estimate, _ACTIVITY_WIDTH, workers)

        def to_power(plane: tuple[int, ...]) -> None:
            variance = self.models[plane[0]].variance(detail[plane])
            detail[plane] = (estimate[plane] - detail[plane]) ** 2 / variance + 1e-6

        workers.part(0).map(to_power, np.ndindex(detail.shape[:3]))
        activity = self._blur(detail, _ACTIVITY_WIDTH, workers)
        return np.log2(activity, out=activity)

    def _blur(self, values: Values, width: float, workers: Workers) -> Values:
        return gaussian_blur(values, (width * self.depth_ratio, width, width), workers)

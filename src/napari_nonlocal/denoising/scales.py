"""Giving an estimate the broadest scales of its source."""

import numpy as np

from napari_nonlocal.core.blur import gaussian_blur
from napari_nonlocal.denoising.base import Block, Values
from napari_nonlocal.patches.pyramid import add_doubled, halved, halved_origin


def keep_means(estimate: Values, block: Block, halvings: int = 2) -> Values:
    """An estimate with the block's own means, over regions of some 3 × 2 ** halvings pixels.

    Matching and weighting favour the darker patches of skewed noise, which would bias measurements.
    """
    missing, origin, finer = block.values - estimate, block.origin, []
    for _ in range(halvings):
        finer.append((missing.shape, origin))
        missing, origin = halved(missing, origin), halved_origin(origin)
    missing = gaussian_blur(missing, (1.0, 1.0))
    for shape, origin in finer[:0:-1]:
        missing = add_doubled(np.zeros(shape, np.float32), missing, origin)
    return add_doubled(np.array(estimate, np.float32, order="C"), missing, block.origin)

"""Non-local point set surfaces (Guillemot, Almansa and Boubekeur, 2012)."""

from dataclasses import dataclass

import numpy as np

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.displaced import DisplacedSurface
from napari_nonlocal.surfaces.heights import Patches
from napari_nonlocal.surfaces.search import nearest
from napari_nonlocal.surfaces.triples import Floats

LIKENESS = 8.0
"""The distance between patches, in deviations of the noise, at which their weight is 1/e."""
OWN = 0.25
"""The share of its pilot that a patch keeps, so that unique shapes are not averaged away."""


@dataclass(frozen=True)
class NLPSS(DisplacedSurface):
    """Non-local point set surface: averages places that look alike, to recover repeated detail."""

    name = "nlpss"
    title = "NLPSS"

    similar: int = setting(40, "How many similar patches are averaged.", low=4, high=200)

    def restore(self, patches: Patches, contexts: Floats, workers: Workers) -> Floats:
        from scipy.sparse import csr_array

        distances, ids = nearest(contexts, contexts, self.similar, workers, slack=1.0)
        weights = np.exp(-((distances / LIKENESS) ** 2))
        weights /= weights.sum(axis=1, keepdims=True)
        starts = np.arange(0, ids.size + 1, ids.shape[1])
        average = csr_array((weights.ravel(), ids.ravel(), starts), shape=(len(ids), len(ids)))
        own = OWN * patches.pilot
        return own + average @ (patches.noisy - own)

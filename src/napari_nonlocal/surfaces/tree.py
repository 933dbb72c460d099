"""Height patches restored by Gaussian models from a covariance tree."""

from dataclasses import dataclass

import numpy as np

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.displaced import DisplacedSurface
from napari_nonlocal.surfaces.heights import PIXELS, Patches
from napari_nonlocal.surfaces.search import nearest
from napari_nonlocal.surfaces.triples import Floats
from napari_nonlocal.tree.covariance_tree import CovarianceTree

LEAF = 32
"""The patches in a cell. A window reaches about as many."""
NOISE = 1.6
"""The variance to remove. It is over 1, as uneven points add to it and pilots keep some of it."""


@dataclass(frozen=True)
class TreePSS(DisplacedSurface):
    """Covariance tree surface: a Gaussian model of like places restores each, repeated or not."""

    name = "tree"
    title = "Covariance tree"

    def restore(self, patches: Patches, contexts: Floats, workers: Workers) -> Floats:
        threads = workers.threads
        pilots = CovarianceTree(contexts, leaf_size=LEAF, max_leaves=2048)
        pilots.learn(contexts, patches.pilot, threads=threads)
        # The mean comes from the noisy patches, as they hold the detail that the pilot lost.
        noisy = pilots.blank().learn(contexts, patches.noisy, threads=threads)
        workers.advance(0.5)
        leaves = pilots.locate(contexts)
        order = np.argsort(leaves, kind="stable")
        cells, firsts = np.unique(leaves[order], return_index=True)
        groups, centres = np.split(order, firsts[1:]), pilots.centres[cells]
        reach = nearest(contexts, centres, LEAF, workers.part(0), slack=0.5)[0][:, -1]
        scales = 0.4 * reach + 1e-3
        means = noisy.query(centres, scales, threads=threads).mean
        covariances = pilots.query(centres, scales, threads=threads).covariance
        clean = patches.noisy.copy()

        def estimate(cell: int) -> None:
            # Rounding leaves a covariance a little indefinite, by a share of its trace.
            noise = NOISE + 1e-5 * np.trace(covariances[cell])
            spread = covariances[cell] / noise + np.eye(PIXELS)
            clean[groups[cell]] -= np.linalg.solve(spread, (clean[groups[cell]] - means[cell]).T).T

        workers.part(0.5).map(estimate, range(len(cells)))
        return clean

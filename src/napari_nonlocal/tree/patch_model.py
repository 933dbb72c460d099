"""A mixture set against one image's noise, and adapted to that image's patches."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.patches.gaussian import PatchNoise, patch_noise
from napari_nonlocal.tree.mixture import LEVELS, Mixture, Spectra, mean_projector
from napari_nonlocal.tree.selection import Choice, Selector, new_selector, select

FREE_MEAN = 100.0
"""The variance of a patch's mean, against unit noise: as good as no prior on it."""
# How much of what was believed before stays beside the patches' own evidence.
_PRIOR_SHARE = 0.2
_PRIOR_PATCHES = 10
_SURE_LEVEL = 4
# Under this, patterns are chosen as for white noise, which spares decomposing them all again.
_FAINT_CORRELATION = 0.1


@dataclass(frozen=True, eq=False)
class PatchModel:
    """All that choosing and filtering patches needs. Patches are in units of their noise."""

    mixture: Mixture
    noise: PatchNoise
    spectra: Spectra
    log_weights: NDArray[np.float64]
    """(nodes, levels): how often each model occurs."""

    @classmethod
    def of(cls, mixture: Mixture, noise: Sequence[NoiseModel], workers: Workers) -> PatchModel:
        """Under the correlations of `noise`, one model a colour. Every level is equally likely."""
        unit = [replace(model, slope=0, intercept=1, floor=0) for model in noise]
        correlated = patch_noise(unit, (1, *mixture.patch[1:]))
        log_weights = np.log(np.outer(mixture.shares, np.ones(len(LEVELS))))
        return cls(mixture, correlated, _spectra(mixture, correlated, workers), log_weights)

    def selector(self, noise_share: float = 1.0) -> Selector:
        """For patches left with that share of the noise's variance, and scaled to make it 1."""
        return new_selector(self.mixture, self.spectra, self.log_weights, LEVELS / noise_share)

    def reweighted(self, patches: Matrix, workers: Workers) -> PatchModel:
        """One step of EM on how often each pattern and contrast occurs among noisy patches."""
        return self._counted(select(self.selector(), patches, workers))

    def relearned(self, patches: Matrix, workers: Workers) -> PatchModel:
        """One step of EM on the patterns themselves, too."""
        choice = select(self.selector(), patches, workers.part(0.6))
        size = math.prod(self.mixture.patch)

        def covariance(node: int) -> NDArray:
            members = choice.nodes == node
            levels = LEVELS[choice.levels[members], None]
            basis, powers = self.spectra.bases[node, :size, :size], self.spectra.powers[node, :size]
            gains = levels * powers / (levels * powers + 1)
            # Patches count alike once they stand clear of the noise, and fainter ones count less.
            weights = np.minimum(_SURE_LEVEL / levels, 1)
            means = patches[members, :size] @ basis * gains * np.sqrt(weights)
            # Without the posterior's variance, each step would shrink the patterns further.
            moment = means.T @ means + np.diag((weights * gains).sum(axis=0))
            back = np.linalg.inv(basis)
            return back.T @ moment @ back + _PRIOR_PATCHES * self.mixture.covariances[node]

        leaves = self.mixture.leaves
        covariances = np.array(workers.part(0.3).map(covariance, leaves))
        mixture = self.mixture.with_leaves(self.mixture.shares[leaves], covariances)
        spectra = _spectra(mixture, self.noise, workers.part(0.1))
        return replace(self._counted(choice), mixture=mixture, spectra=spectra)

    def _counted(self, choice: Choice) -> PatchModel:
        children, counts = self.mixture.children, np.zeros_like(self.log_weights)
        np.add.at(counts, choice, 1)
        for node in np.flatnonzero(np.diff(children))[::-1]:
            counts[node] = counts[children[node] : children[node + 1]].sum(axis=0)
        expected = np.outer(self.mixture.shares, counts[0] + 1e-3 * len(choice.nodes) + 1)
        return replace(self, log_weights=np.log(counts + _PRIOR_SHARE * expected))


def _spectra(mixture: Mixture, noise: PatchNoise, workers: Workers) -> Spectra:
    if np.abs(np.triu(noise.correlation, 1)).max() < _FAINT_CORRELATION:
        workers.advance()
        return mixture.white_spectra
    size = math.prod(mixture.patch)
    free = FREE_MEAN * mean_projector(mixture.patch)
    return mixture.spectra(noise.correlation[:size, :size] + free, workers)

"""A weighted mean of estimates, with the weights that minimise the estimated risk.

Flat areas and detail want different weights. So there is one set at each of a few levels of local
activity, with linear interpolation between them. Each set is a convex combination: unconstrained
weights would turn a small error in the noise model into a large one in the image.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.jit import step
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Values
from napari_nonlocal.denoising.candidates import Candidates
from napari_nonlocal.denoising.risk import Trial
from napari_nonlocal.denoising.scales import keep_means

# One step beyond the last level NL-Bayes stands alone, so that bright detail which the sample
# missed is never blurred.
_FIRST_LEVEL, _LEVEL_STEP, LEVELS = -7.0, 3.0, 3
# The pull towards NL-Bayes, in squared noise deviations: for each voxel, and for a whole sample.
_RIDGE, _LEAST_RIDGE = 1e-4, 20.0
_CHUNK = 8192
NUDGE = 0.6
"""A small one measures the risk too noisily for dim, smooth images, whose error is tiny."""


@dataclass(frozen=True)
class Mixture:
    candidates: Candidates
    weights: NDArray[np.float32]
    """(alternative, level). What is left of 1 at each level goes to NL-Bayes."""
    solved: tuple[Block, Values] | None = field(default=None, repr=False)
    """An image small enough to be its own sample, with the result that fitting came by."""
    takes_frames = True

    @classmethod
    def fit(
        cls, candidates: Candidates, noisier: Candidates, trials: Sequence[Trial], workers: Workers
    ) -> Mixture:
        """`noisier` are the same estimates, set for the noise of a nudged image."""
        kept: list[list[Values]] = []

        def estimates(run: tuple[Candidates, Block], share: Workers) -> list[Values]:
            return list(map(np.ascontiguousarray, run[0].of(run[1], share)))

        def measure(trial: Trial, share: Workers) -> NDArray[np.float64]:
            runs = (candidates, trial.block), (noisier, trial.nudged(NUDGE))
            plain, nudged = share.share_out(estimates, runs)
            if len(trials) == 1:
                kept.append(plain)
            return risk_terms(trial, plain, nudged, share.part(0))

        terms = np.sum(workers.share_out(measure, trials, at_once=4), axis=0)
        ridge = _RIDGE * sum(trial.probe.size for trial in trials) + _LEAST_RIDGE
        weights = convex_weights(terms[:-1] + ridge * np.eye(terms.shape[1]), terms[-1])
        if not kept:
            return cls(candidates, weights)
        block = trials[0].block
        return cls(
            candidates, weights, (block, _mix((each for each in kept[0]), weights, block, workers))
        )

    @property
    def halo(self) -> tuple[int, ...]:
        return self.candidates.halo

    def apply(self, block: Block, workers: Workers) -> Values:
        if self.solved is not None:
            known, result = self.solved
            if known.origin == block.origin and np.array_equal(known.values, block.values):
                workers.advance()
                return result.copy()
        return _mix(self.candidates.of(block, workers), self.weights, block, workers)


def risk_terms(
    trial: Trial, plain: Sequence[Values], nudged: Sequence[Values], workers: Workers
) -> NDArray[np.float64]:
    """G with r below it, where the risk of the weights w is w·Gw - 2 w·r and a constant.

    This is the risk on the nudged image, for which the estimate is unbiased whatever the size of
    the nudge (Oliveira, Lei and Tibshirani's coupled bootstrap).
    """
    noisy, probe = trial.block.values.ravel(), trial.probe.ravel() / np.float32(NUDGE)

    def chunk(start: int) -> NDArray[np.float32]:
        part = slice(start, start + _CHUNK)
        before, after = (_terms([each.ravel()[part] for each in run]) for run in (plain, nudged))
        residual = noisy[part] - nudged[0].ravel()[part] - probe[part]
        return np.vstack([after @ after.T, after @ residual + before @ probe[part]])

    return np.sum(workers.map(chunk, range(0, len(noisy), _CHUNK)), axis=0, dtype=float)


def convex_weights(gram: NDArray[np.float64], target: NDArray[np.float64]) -> NDArray[np.float32]:
    """(alternative, level): minimise w·Gw - 2 w·r, with no weight negative and no level over 1."""
    from scipy.optimize import nnls

    size = len(target)
    root = np.linalg.cholesky(gram + 1e-6 * np.diag(np.diag(gram)))
    # Heavy rows make each level's weights and a slack add up to 1.
    heavy = 1e3 * np.abs(root).max()
    sums = heavy * np.tile(np.eye(LEVELS), size // LEVELS + 1)
    system = np.vstack([np.pad(root.T, ((0, 0), (0, LEVELS))), sums])
    wanted = np.concatenate([np.linalg.solve(root, target), np.full(LEVELS, heavy)])
    return nnls(system, wanted, maxiter=100 * size)[0][:size].reshape(-1, LEVELS).astype(np.float32)


def _terms(estimates: Sequence[Values]) -> Values:
    """What each weight multiplies, a row each."""
    base, activity, *alternatives = estimates
    terms = np.zeros((len(alternatives), LEVELS, len(base)), np.float32)
    for alternative, rows in zip(alternatives, terms, strict=True):
        for row, unit in zip(rows, np.eye(LEVELS, dtype=np.float32), strict=True):
            _add_weighted(row, alternative, base, activity, unit)
    return terms.reshape(-1, len(base))


def _mix(
    estimates: Generator[Values, None, None],
    weights: NDArray[np.float32],
    block: Block,
    workers: Workers,
) -> Values:
    base, activity = next(estimates), next(estimates)
    out = base.copy()
    for row in weights:
        add = partial(_add_plane, (out, next(estimates), base, activity), row)
        workers.part(0).map(add, np.ndindex(out.shape[:3]) if row.any() else ())
        del add
    estimates.close()
    del base, activity
    return keep_means(out, block, halvings=4)


def _add_plane(arrays: Sequence[Values], weights: Values, plane: tuple[int, ...]) -> None:
    """A plane at a time, since a view of a canvas has to be copied to be flat."""
    out, alternative, base, activity = (each[plane].ravel() for each in arrays)
    _add_weighted(out, alternative, base, activity, weights)


@step
def _add_weighted(
    out: Values, alternative: Values, base: Values, activity: Values, weights: Values
) -> None:
    zero, one = np.float32(0), np.float32(1)
    low, middle, high = weights[0], weights[1], weights[2]
    for at in range(len(out)):
        place = (activity[at] - np.float32(_FIRST_LEVEL)) * np.float32(1 / _LEVEL_STEP)
        weight = low + (middle - low) * min(max(place, zero), one)
        weight += (high - middle) * min(max(place - one, zero), one)
        weight -= high * min(max(place - one - one, zero), one)
        out[at] += weight * (alternative[at] - base[at])

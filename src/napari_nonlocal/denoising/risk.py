"""Stein's unbiased estimate of a filter's error, from the noisy image alone.

For noise of covariance Σ and a filter f with Jacobian J, the squared error is, on average,
‖f(y) - y‖² - tr Σ + 2 tr(Σ J). The last trace is measured by nudging the input with a probe b of
covariance Σ, since b · J b has that mean (Ramani, Blu and Unser 2008).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Filter, Scene, Values
from napari_nonlocal.denoising.colour import mixed
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.noise.plateaus import find_dark_level, plateaus
from napari_nonlocal.patches.gaussian import colour_correlation

# Large enough to average over the jumps of a filter that picks nearest patches.
NUDGE = 0.2
SAMPLE_VOXELS = 2**18


@dataclass(frozen=True)
class Trial:
    """A sample block, with the probe that measures any filter's response to noise in it."""

    block: Block
    probe: Values

    @classmethod
    def of(cls, block: Block, models: Sequence[NoiseModel], seed: int) -> Trial:
        random = np.random.default_rng((seed, *block.origin))
        # Signs measure a trace with less variance than normal numbers do.
        probe = random.integers(0, 2, block.values.shape, np.int8).astype(np.float32) * 2 - 1
        if len(models) > 1:
            variances, directions = np.linalg.eigh(colour_correlation(models))
            probe = mixed(directions * np.sqrt(np.maximum(variances, 0)), probe)
        for colour, model in enumerate(models):
            intensity = planes = block.values[colour]
            if not model.is_white:
                probe[colour] = _correlated(probe[colour], model)
            if max(model.neighbour_correlation) > 0.2:
                intensity = ndimage.uniform_filter(intensity, 3, axes=(-2, -1))
            probe[colour] *= np.sqrt(model.variance(intensity))
            probe[colour][plateaus(planes, find_dark_level([planes]))] = 0
        return cls(block, probe)

    def nudged(self, by: float = NUDGE) -> Block:
        return Block(self.block.values + np.float32(by) * self.probe, self.block.origin)

    def errors(self, result: Values, nudged_result: Values) -> Values:
        """Each voxel's estimated squared error. Only means over many are meaningful."""
        # The residual is the nudged run's, like the response: mixing the two runs is biased.
        response = self.probe * (nudged_result - result) / np.float32(NUDGE)
        return (
            np.square(nudged_result - self.block.values)
            - np.square(self.probe)
            + response * np.float32(2)
        )


def trials_of(scene: Scene, voxels: int = SAMPLE_VOXELS, frames: int = 1) -> list[Trial]:
    return [Trial.of(block, scene.noise, scene.seed) for block in scene.sample(voxels, frames)]


def estimated_risk(filter: Filter, trials: Sequence[Trial], workers: Workers) -> float:
    """The filter's mean squared error on the trials, in the units of blocks."""

    def squared_error(trial: Trial, share: Workers) -> float:
        result, nudged = share.share_out(filter.apply, (trial.block, trial.nudged()))
        return float(trial.errors(result, nudged).sum(dtype=float))

    return sum(workers.share_out(squared_error, trials)) / sum(t.probe.size for t in trials)


def _correlated(white: Values, model: NoiseModel) -> Values:
    shape = white.shape[-2:]
    frame = tuple(fft.next_fast_len(max(length, 32), real=True) for length in shape)
    gain = np.sqrt(model.spectrum(frame)[:, : frame[1] // 2 + 1]).astype(np.float32)
    wrapped = np.pad(
        white, [(0, 0), (0, 0), *((0, f - n) for f, n in zip(frame, shape, strict=True))], "reflect"
    )
    return fft.irfft2(fft.rfft2(wrapped) * gain, frame)[..., : shape[0], : shape[1]]

"""Trying denoising methods on one region, with their times and errors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.metrics import structural_similarity

from napari_nonlocal.core.stack import Stack, Volume
from napari_nonlocal.core.tiles import Box, box_origin, grown, within
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.denoising import risk
from napari_nonlocal.denoising.base import Denoiser
from napari_nonlocal.denoising.channel import as_block, scene_of
from napari_nonlocal.denoising.plan import Plan
from napari_nonlocal.widgets.runner import timed

_SSIM_WINDOW = 7


@dataclass(frozen=True)
class Trial:
    title: str
    values: NDArray[Any]
    seconds: float | None = None
    error: float | None = None
    """Root mean square, in the image's units: measured if there is a truth, else estimated."""
    scores: tuple[float, float] | None = None
    """PSNR in dB, for the truth's range in the region, and SSIM."""


def run_trials(
    stack: Stack, region: Box, methods: Sequence[Denoiser], truth: Any, progress: Progress
) -> list[Trial]:
    """The noisy region, each method's result, and the truth if there is one."""
    clean = None if truth is None else np.asarray(truth[region], float)

    def scored(title: str, values: NDArray[Any], seconds: float | None = None) -> Trial:
        if clean is None:
            return Trial(title, values, seconds)
        return Trial(title, values, seconds, *_scores(values, clean, "S" in stack.axes))

    def attempt(method: Denoiser, workers: Workers) -> Trial:
        plan = Plan.fit(stack, method, workers.part(0.3))
        trial = scored(method.title, *timed(lambda: plan.apply(stack, workers.part(0.3), region)))
        if clean is not None:
            workers.advance(0.4)
            return trial
        return replace(trial, error=_estimated_error(plan, stack, region, workers.part(0.4)))

    trials = [scored("Noisy", np.asarray(stack.data[region]))]
    with start_workers(progress) as workers:
        # One at a time, so that each is timed on all cores.
        trials += workers.share_out(attempt, methods, at_once=1)
    return trials if clean is None else [*trials, Trial("Truth", clean)]


def _estimated_error(plan: Plan, stack: Stack, region: Box, workers: Workers) -> float:
    """Stein's estimate in the region's first channel. It is negative where it is lost in noise."""
    volume = Volume(stack, tuple(region[axis].start for axis in stack.separate_axes))
    channel = plan.channel(volume, workers.part(0))
    if channel.filter is None:
        return 0.0
    sides = dict(zip(stack.axes, region, strict=True))
    core = tuple(sides.get(role, slice(0, 1)) for role in "TZYX")
    outer = grown(core, channel.halo, volume.shape)
    scene = scene_of(volume, channel.noise, channel.units, None, 0)
    block = as_block(volume.read(outer), box_origin(outer), channel.units)
    probed = risk.Trial.of(block, scene.noise, scene.seed)
    errors = probed.errors(*workers.share_out(channel.filter.apply, (block, probed.nudged())))
    by_colour = errors[:, *within(core, outer)].mean(axis=(1, 2, 3, 4), dtype=float)
    squared = np.mean(by_colour * np.square(scene.units))
    return float(np.sign(squared) * np.sqrt(abs(squared)))


def _scores(values: NDArray[Any], clean: NDArray[Any], rgb: bool) -> tuple[float, Any]:
    values, clean = values.squeeze().astype(float), clean.squeeze()
    error, span = np.sqrt(np.nanmean((values - clean) ** 2)), np.nanmax(clean) - np.nanmin(clean)
    if clean.ndim < 2 + rgb or min(clean.shape[:2]) < _SSIM_WINDOW or not span:
        raise ValueError("There is too little in view to score. Zoom out a little.")
    colours = -1 if rgb else None
    similarity = structural_similarity(clean, values, data_range=span, channel_axis=colours)
    with np.errstate(divide="ignore"):
        return float(error), (float(20 * np.log10(span / error)), float(similarity))

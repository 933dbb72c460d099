"""Trying denoising methods on one region, with their times and errors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skimage.metrics import structural_similarity

from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import Box
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.denoising.base import Denoiser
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
        return scored(method.title, *timed(lambda: plan.apply(stack, workers.part(0.7), region)))

    trials = [scored("Noisy", np.asarray(stack.data[region]))]
    with start_workers(progress) as workers:
        # One at a time, so that each is timed on all cores.
        trials += workers.share_out(attempt, methods, at_once=1)
    return trials if clean is None else [*trials, Trial("Truth", clean)]


def _scores(values: NDArray[Any], clean: NDArray[Any], rgb: bool) -> tuple[float, Any]:
    values, clean = values.squeeze().astype(float), clean.squeeze()
    error, span = np.sqrt(np.nanmean((values - clean) ** 2)), np.nanmax(clean) - np.nanmin(clean)
    if clean.ndim < 2 + rgb or min(clean.shape[:2]) < _SSIM_WINDOW or not span:
        raise ValueError("There is too little in view to score. Zoom out a little.")
    colours = -1 if rgb else None
    similarity = structural_similarity(clean, values, data_range=span, channel_axis=colours)
    with np.errstate(divide="ignore"):
        return float(error), (float(20 * np.log10(span / error)), float(similarity))

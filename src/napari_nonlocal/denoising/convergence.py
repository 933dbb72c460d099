"""How far PAC-Bayes's Monte Carlo result is from the integral that it stands for."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from napari_nonlocal.core.boxed import finest_level
from napari_nonlocal.core.stack import Stack, Volume
from napari_nonlocal.core.tiles import box_origin, sample_boxes
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.denoising.channel import as_block
from napari_nonlocal.denoising.pac_bayes import AggregateFilter, PACBayes
from napari_nonlocal.denoising.plan import Noise, Plan

CONVERGED = 0.05
"""A sampling error under this adds less than 3% to the squared error of a typical result."""
_LONGER = 4
_SAMPLE_VOXELS, _MOST_VOLUMES = 2**15, 4


def sampling_error(
    image: Any,
    *,
    method: PACBayes | None = None,
    noise: Noise = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    strength: float = 1.0,
    seed: int = 0,
    progress: Progress | None = None,
    threads: int | None = None,
) -> float:
    """Measure whether PAC-Bayes's Langevin chains have converged on an image.

    Parameters
    ----------
    image, noise, axes, spacing, strength, seed, progress, threads
        As for `denoise`.
    method
        The settings to check; the defaults if None.

    Returns
    -------
    float
        The root mean square change of the result, in deviations of the noise, when the chains run
        four times as long on other random numbers. It is measured on a sample of up to four
        channels, and is the largest of theirs. Above 0.05, raise `steps`.
    """
    if not isinstance(method := method or PACBayes(), PACBayes):
        raise ValueError(f"Only PAC-Bayes samples. Give method as PACBayes(...), not {method!r}.")
    stack = Stack.of(finest_level(image), axes, spacing)
    with start_workers(progress, threads) as workers:
        plan = Plan.fit(stack, method, workers.part(0), noise=noise, strength=strength, seed=seed)
        return sampling_error_of(plan, stack, workers)


def sampling_error_of(plan: Plan, stack: Stack, workers: Workers) -> float:
    def measure(volume: Volume, share: Workers) -> float:
        channel = plan.channel(volume, share.part(0))
        if not isinstance(short := channel.filter, AggregateFilter):
            return 0.0
        sampler = short.posterior.sampler._replace(steps=_LONGER * short.posterior.sampler.steps)
        long = replace(
            short, posterior=short.posterior._replace(sampler=sampler), seed=short.seed + 1
        )
        boxes, changes = sample_boxes(volume.shape, _SAMPLE_VOXELS), []
        for box in boxes:
            block, part = (
                as_block(volume.read(box), box_origin(box), channel.units),
                share.part(1 / len(boxes)),
            )
            first, second = short.apply(block, part.part(0.2)), long.apply(block, part.part(0.8))
            variances = [
                m.variance(each) for m, each in zip(short.pilot.models, second, strict=True)
            ]
            changes.append(np.sum((first - second) ** 2) / np.sum(variances))
        return float(np.sqrt(np.mean(changes)))

    volumes = stack.volumes()
    return max(workers.share_out(measure, volumes[:: -(-len(volumes) // _MOST_VOLUMES)]))

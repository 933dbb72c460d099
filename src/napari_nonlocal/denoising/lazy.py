"""Denoising that waits until a part of the result is asked for."""

import math
from typing import Any

import numpy as np

from napari_nonlocal.core.lazy import LazyResult
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Denoiser
from napari_nonlocal.denoising.plan import Plan

# Up to this size, a plane that has yet to be fitted is one block, and is fitted when it is read.
_WHOLE_PLANE = 2**25


def denoise_lazily(stack: Stack, method: Denoiser, workers: Workers, **options: Any) -> LazyResult:
    """Fit now, with the options of `Plan.fit`, and leave the rest until it is asked for."""
    plan = Plan.fit(stack, method, workers, **options)
    volumes = stack.volumes()
    if len(plan.channels) < len(volumes) and math.prod(volumes[0].shape) <= _WHOLE_PLANE:
        halo = [length * (length > 1) for length in volumes[0].shape]
    else:
        channels = workers.part(0).share_out(plan.channel, volumes)
        halo = np.max([channel.halo for channel in channels], axis=0).tolist()
    return LazyResult(stack, plan, halo)

"""What Run does in the Denoise widget, for each place that the result can go."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any

import numpy as np

from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import Box, blocks, box_shape, grown, whole
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.denoising.api import FITTING_SHARE
from napari_nonlocal.denoising.lazy import denoise_lazily
from napari_nonlocal.denoising.plan import WORKING_VALUES, Plan
from napari_nonlocal.noise.report import MOST_CHANNELS
from napari_nonlocal.noise.residual import CHANCE, structure_share
from napari_nonlocal.widgets.image_job import ImageJob
from napari_nonlocal.widgets.layers import add_result
from napari_nonlocal.widgets.panel import Task
from napari_nonlocal.widgets.recipe_buttons import record_of
from napari_nonlocal.widgets.runner import timed

_WORKING_BYTES = 36


def seconds_to_denoise(plan: Plan, stack: Stack, workers: Workers) -> float:
    """For the whole image, from the time for a piece of it."""
    volumes = stack.volumes()
    volume = volumes[len(volumes) // 2]
    halo = plan.channel(volume, workers).halo
    sides = (1, 1, 64, 64) if any(halo[:2]) else (1, 1, 384, 384)
    probe = tuple(
        slice(max(length - side, 0) // 2, min((length + side) // 2, length))
        for length, side in zip(volume.shape, sides, strict=True)
    )
    _, seconds = timed(lambda: plan.apply(stack, workers, volume.index(probe)))

    def voxels(core: Box) -> int:
        return math.prod(box_shape(grown(core, halo, volume.shape)))

    each = sum(map(voxels, blocks(whole(volume.shape), halo, WORKING_VALUES)))
    return seconds * len(volumes) * each / voxels(probe)


class DenoiseJob(ImageJob):
    """Its extra layer is the residual."""

    suffix = "denoised"

    def fit(self, workers: Workers) -> Plan:
        return Plan.fit(self.stack, self.recipe.method, workers, **self._options())

    def memory_needed(self, kept: bool, extra: bool) -> int:
        size = math.prod(self.stack.data.shape)
        return kept * 4 * size * (1 + extra) + _WORKING_BYTES * min(size, WORKING_VALUES)

    def in_memory(self, extra: bool) -> Task:
        def work(progress: Progress) -> tuple[Plan, Any, Any]:
            with start_workers(progress) as workers:
                plan = self.fit(workers.part(FITTING_SHARE))
                result = plan.apply(self.stack, workers.part(1 - FITTING_SHARE))
                removed = self._residual(plan, result, workers.part(0)) if extra else None
            return plan, result, removed

        def finish(outcome: tuple[Plan, Any, Any]) -> str | None:
            plan, result, removed = outcome
            self._add([result], noise=plan.noise)
            return None if removed is None else self._add_residual(plan, *removed)

        return Task(work, finish, [self.layer])

    def lazily(self, extra: bool) -> Task:
        def work(progress: Progress) -> tuple[Any, Any]:
            with start_workers(progress) as workers:
                result = denoise_lazily(self.stack, self.recipe.method, workers, **self._options())
                # Compile here, and not when the viewer asks for the first slice.
                result.plan.apply(self.stack, workers.part(0), whole([1] * result.ndim))
                return result.plan, result.to_dask()

        def finish(outcome: tuple[Plan, Any]) -> str:
            return self._add_lazy(outcome[1], noise=outcome[0].noise)

        return Task(work, finish, [self.layer])

    def _apply(self, plan: Plan, workers: Workers, region: Box) -> Any:
        return plan.apply(self.stack, workers, region)

    def _seconds_to_apply(self, plan: Plan, workers: Workers) -> float:
        return seconds_to_denoise(plan, self.stack, workers)

    def _residual(self, plan: Plan, result: Any, workers: Workers) -> tuple[Any, float]:
        residual = np.empty_like(result)
        denoised = replace(self.stack, data=result)
        pairs = list(zip(self.stack.volumes(), denoised.volumes(), strict=True))
        # In blocks, as the source may be lazy.
        for box in blocks(whole(result.shape), [1] * result.ndim, WORKING_VALUES):
            np.subtract(self.stack.data[box], result[box], out=residual[box], casting="same_kind")
            workers.advance(0)
        shares = workers.map(
            lambda pair: structure_share(*pair, plan.channels[pair[0].key].noise),
            pairs[:: -(-len(pairs) // MOST_CHANNELS)],
        )
        return residual, float(np.mean(shares))

    def _add_residual(self, plan: Plan, residual: Any, share: float) -> str:
        reach = 4 * max(model.deviation for model in plan.noise) or 1
        add_result(
            self.viewer,
            self.layer,
            residual,
            "removed",
            self.stack.axes,
            record_of(self.recipe, noise=plan.noise, structure_share=share),
            contrast_limits=[-reach, reach],
            colormap="gray",
            gamma=1,
            blending="translucent",
        )
        verdict = "Lower the strength if you can see shapes in it." if share > 2 * CHANCE else ""
        return (
            f"What was removed shows structure in {share:.1%} of the image; "
            f"pure noise gives up to {CHANCE:.1%}. {verdict}"
        )

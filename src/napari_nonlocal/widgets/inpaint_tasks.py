"""What Run does in the Inpaint widget, for each place that the result can go."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import numpy as np

from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import Box
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.inpainting.api import FITTING_SHARE
from napari_nonlocal.inpainting.drawn_masks import DrawnMask
from napari_nonlocal.inpainting.lazy import inpaint_lazily, uncertainty_of
from napari_nonlocal.inpainting.plan import WORKING_VALUES, Plan, result_type
from napari_nonlocal.inpainting.workload import sample_work
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.samples import damaged
from napari_nonlocal.widgets.denoise_tasks import seconds_to_denoise
from napari_nonlocal.widgets.image_job import ImageJob
from napari_nonlocal.widgets.layers import add_result, placement
from napari_nonlocal.widgets.panel import Task
from napari_nonlocal.widgets.recipe_buttons import record_of
from napari_nonlocal.widgets.runner import timed

_WORKING_BYTES = 100
_SHOW_FILLED = "Show the “filled” layer to see which pixels were invented."


class InpaintJob(ImageJob):
    suffix = "inpainted"

    def __init__(self, viewer: Any, layer: Any, stack: Stack, recipe: Recipe, mask: Any) -> None:
        super().__init__(viewer, layer, stack, recipe)
        self.mask = mask
        self._mask_name = mask.name if isinstance(mask, DrawnMask) else ""

    @classmethod
    def rehearsal(cls, method: Any) -> InpaintJob:
        sample, mask = damaged.hole()
        return cls(None, None, Stack.of(sample.noisy), Recipe("inpaint", method), mask)

    def fit(self, workers: Workers) -> Plan:
        return Plan.fit(self.stack, self.mask, self.recipe.method, workers, **self._options())

    def memory_needed(self, kept: bool, extra: bool) -> int:
        data, size = self.stack.data, math.prod(self.stack.data.shape)
        each = result_type(data.dtype).itemsize * (1 + self.recipe.denoise) + 4 * extra
        return kept * (size * each + 2 * self.mask.size) + _WORKING_BYTES * min(
            size, WORKING_VALUES
        )

    def in_memory(self, extra: bool) -> Task:
        def work(progress: Progress) -> tuple[Any, Any, Any]:
            self._fix_mask()
            with start_workers(progress) as workers:
                plan, rest = self.fit(workers.part(FITTING_SHARE)), workers.part(1 - FITTING_SHARE)
                if extra:
                    result, deviations = plan.apply_with_uncertainty(self.stack, self.mask, rest)
                else:
                    result, deviations = plan.apply(self.stack, self.mask, rest), None
            return result, deviations, (np.nanmin(result), np.nanmax(result))

        def finish(outcome: tuple[Any, Any, Any]) -> str:
            result, deviations, span = outcome
            layer = self._add([result])
            # Limits that were set by a hot pixel would show the repaired image as black.
            low, high = np.clip(layer.contrast_limits, *span).tolist()
            if 0 < high - low < np.ptp(layer.contrast_limits) / 2:
                layer.contrast_limits = layer.contrast_limits_range = low, high
            if extra:
                self._add_uncertainty(deviations, float(deviations.max()))
            return _SHOW_FILLED

        return Task(work, finish, [self.layer])

    def lazily(self, extra: bool) -> Task:
        def work(progress: Progress) -> tuple[Any, Any]:
            self._fix_mask()
            with start_workers(progress) as workers:
                result = inpaint_lazily(
                    self.stack, self.recipe.method, workers, mask=self.mask, **self._options()
                )
            # Compile here, and not when the viewer asks for the first slice.
            self.rehearsal(self.recipe.method).seconds_needed(progress)
            return result.to_dask(), uncertainty_of(result).to_dask()

        def finish(outcome: tuple[Any, Any]) -> str:
            hint = self._add_lazy(outcome[0])
            if extra:
                self._add_uncertainty(outcome[1], np.ptp(self.layer.contrast_limits) / 4)
            return f"{hint} {_SHOW_FILLED}".strip()

        return Task(work, finish, [self.layer])

    def _apply(self, plan: Plan, workers: Workers, region: Box) -> Any:
        return plan.apply(self.stack, self.mask, workers, region)

    def _seconds_to_apply(self, plan: Plan, workers: Workers) -> float:
        seconds = sum(
            times * timed(work)[1]
            for work, times in sample_work(plan, self.stack, self.mask, workers)
        )
        if plan.denoiser:
            seconds += seconds_to_denoise(plan.denoiser, self.stack, workers)
        return seconds

    def _save(self, path: Path, progress: Progress, mask: Any = None) -> list[Any]:
        self._fix_mask()
        return super()._save(path, progress, self.mask)

    def _fix_mask(self) -> None:
        """The user may go on drawing."""
        self.mask = self.mask.fixed()
        if isinstance(self.mask, np.ndarray) and not self.mask.any():
            raise ValueError(f"The layer {self._mask_name} covers no pixel of the image.")

    def _add(self, levels: list[Any], **found: Any) -> Any:
        result, layer = super()._add(levels, mask=self._mask_name, **found), self.layer
        plane = self.mask[..., 0] if layer.rgb else self.mask
        filled = np.broadcast_to(plane.view(np.uint8), self.stack.data.shape[: layer.ndim])
        labels = self.viewer.add_labels(
            filled, name=f"{layer.name} filled", visible=False, opacity=0.5, **placement(layer)
        )
        labels.editable = False
        self.viewer.layers.selection.active = result
        return result

    def _add_uncertainty(self, values: Any, most: float) -> None:
        layer, record = self.layer, record_of(self.recipe, mask=self._mask_name)
        look = {"colormap": "magma", "gamma": 1, "blending": "translucent", "rgb": False}
        look |= {"contrast_limits": [0, most or 1], "visible": False}
        grey, axes = values.max(axis=-1) if layer.rgb else values, self.stack.axes[: layer.ndim]
        active = self.viewer.layers.selection.active
        add_result(self.viewer, layer, grey, "uncertainty", axes, record, **look)
        self.viewer.layers.selection.active = active

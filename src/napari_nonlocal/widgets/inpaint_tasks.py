"""What Run does in the Inpaint widget, for each place that the result can go."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_nonlocal.core.lazy import as_dask
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.inpainting.api import FITTING_SHARE, inpaint
from napari_nonlocal.inpainting.plan import Plan
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.io.running import run_recipe
from napari_nonlocal.widgets.calibration import calibrated
from napari_nonlocal.widgets.destination import stored_levels, with_coarser_levels
from napari_nonlocal.widgets.layers import add_result, placement
from napari_nonlocal.widgets.panel import Task
from napari_nonlocal.widgets.recipe_buttons import record_of

_MOST_COPIED = 2**30
_SHOW_FILLED = "Show the “filled” layer to see which pixels were invented."


@dataclass(frozen=True)
class Job:
    viewer: Any
    layer: Any
    stack: Stack
    mask_name: str
    mask: Any
    recipe: Recipe

    def fit(self, workers: Workers) -> Plan:
        options = {name: getattr(self.recipe, name) for name in ("prior", "seed", "denoise")}
        return Plan.fit(self.stack, self.mask, self.recipe.method, workers, **options)

    def in_memory(self, uncertain: bool) -> Task:
        def work(progress: Progress) -> tuple[Job, Any, Any]:
            job = self._with_mask_copied()
            with start_workers(progress) as workers:
                plan, rest = job.fit(workers.part(FITTING_SHARE)), workers.part(1 - FITTING_SHARE)
                if uncertain:
                    return job, *plan.apply_with_uncertainty(job.stack, job.mask, rest)
                return job, plan.apply(job.stack, job.mask, rest), None

        def finish(outcome: tuple[Job, Any, Any]) -> str:
            job, result, uncertainty = outcome
            job._add([result], uncertainty)
            return _SHOW_FILLED

        return Task(work, finish, [self.layer])

    def lazily(self, uncertain: bool) -> Task:
        def work(progress: Progress) -> tuple[Job, Any, Any]:
            job, data = self._with_mask_copied(), self.stack.data
            source = as_dask(data, getattr(data, "chunks", data.shape))
            options: dict[str, Any] = job.recipe.options | {"method": job.recipe.method}
            results = inpaint(
                source, job.mask, return_uncertainty=True, progress=progress, **options
            )
            # Compile here, and not when the viewer asks for the first slice.
            trial = np.arange(256.0).reshape(16, 16) % 7
            inpaint(trial, np.eye(16), progress=progress)
            return job, results[0], results[1] if uncertain else None

        def finish(outcome: tuple[Job, Any, Any]) -> str:
            job, result, uncertainty = outcome
            job._add(with_coarser_levels(result, self.layer), uncertainty)
            return _SHOW_FILLED

        return Task(work, finish, [self.layer])

    def to_disk(self, path: Path) -> Task:
        def work(progress: Progress) -> tuple[Job, list[Any]]:
            job, image = self._with_mask_copied(), calibrated(self.layer, self.stack.axes)
            try:
                run_recipe(job.recipe, image, path, mask=job.mask, progress=progress)
            except FileExistsError:
                raise ValueError(f"{path.name} exists already. Choose another name.") from None
            return job, stored_levels(path)

        def finish(outcome: tuple[Job, list[Any]]) -> str:
            outcome[0]._add(outcome[1], None, path=str(path))
            return f"Saved {path.name}. {_SHOW_FILLED}"

        return Task(work, finish, [self.layer])

    def _with_mask_copied(self) -> Job:
        """The user may go on drawing. A mask too large to copy is read as it is needed."""
        if self.mask.size > _MOST_COPIED:
            return replace(self, mask=as_dask(self.mask, self.mask.chunks))
        if not (mask := np.asarray(self.mask)).any() and not self.recipe.denoise:
            raise ValueError(f"The layer {self.mask_name} covers no pixel of the image.")
        return replace(self, mask=mask)

    def _add(self, levels: list[Any], uncertainty: Any, **found: Any) -> None:
        viewer, layer, axes = self.viewer, self.layer, self.stack.axes
        record = record_of(self.recipe, mask=self.mask_name, **found)
        data = levels if len(levels) > 1 else levels[0]
        add_result(viewer, layer, data, "inpainted", axes, record, multiscale=len(levels) > 1)
        if uncertainty is not None:
            low, high = layer.contrast_limits
            look = {"colormap": "magma", "gamma": 1, "blending": "translucent", "rgb": False}
            look |= {"contrast_limits": [0, (high - low) / 4], "visible": False}
            grey = uncertainty.max(axis=-1) if layer.rgb else uncertainty
            add_result(viewer, layer, grey, "uncertainty", axes[: layer.ndim], record, **look)
        plane = self.mask[..., 0] if layer.rgb else self.mask
        filled = np.broadcast_to(plane.astype(np.uint8), self.stack.data.shape[: layer.ndim])
        labels = viewer.add_labels(
            filled, name=f"{layer.name} filled", visible=False, opacity=0.5, **placement(layer)
        )
        labels.editable = False

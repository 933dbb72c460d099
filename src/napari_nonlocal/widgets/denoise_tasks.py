"""What Run does in the Denoise widget, for each place that the result can go."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import blocks, whole
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.denoising.api import FITTING_SHARE
from napari_nonlocal.denoising.lazy import denoise_lazily
from napari_nonlocal.denoising.plan import WORKING_VALUES, Plan
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.io.running import run_recipe
from napari_nonlocal.noise.report import MOST_CHANNELS
from napari_nonlocal.noise.residual import CHANCE, structure_share
from napari_nonlocal.widgets.calibration import calibrated
from napari_nonlocal.widgets.destination import stored_levels, with_coarser_levels
from napari_nonlocal.widgets.layers import add_result
from napari_nonlocal.widgets.panel import Task
from napari_nonlocal.widgets.recipe_buttons import record_of


def fit_plan(stack: Stack, recipe: Recipe, workers: Workers) -> Plan:
    return Plan.fit(stack, recipe.method, workers, **_options(recipe))


def _options(recipe: Recipe) -> dict[str, Any]:
    return {name: getattr(recipe, name) for name in ("noise", "strength", "prior", "seed")}


@dataclass(frozen=True)
class Job:
    viewer: Any
    layer: Any
    stack: Stack
    recipe: Recipe

    def in_memory(self, with_residual: bool) -> Task:
        def work(progress: Progress) -> tuple[Plan, Any, Any]:
            with start_workers(progress) as workers:
                plan = fit_plan(self.stack, self.recipe, workers.part(FITTING_SHARE))
                result = plan.apply(self.stack, workers.part(1 - FITTING_SHARE))
                removed = self._residual(plan, result, workers.part(0)) if with_residual else None
            return plan, result, removed

        def finish(outcome: tuple[Plan, Any, Any]) -> str | None:
            plan, result, removed = outcome
            self._add([result], noise=plan.noise)
            return None if removed is None else self._add_residual(plan, *removed)

        return Task(work, finish, [self.layer])

    def lazily(self) -> Task:
        def work(progress: Progress) -> tuple[Any, Any]:
            with start_workers(progress) as workers:
                result = denoise_lazily(
                    self.stack, self.recipe.method, workers, **_options(self.recipe)
                )
                # Compile here, and not when the viewer asks for the first slice.
                result.plan.apply(self.stack, workers.part(0), whole([1] * result.ndim))
                return result.plan, result.to_dask()

        def finish(outcome: tuple[Plan, Any]) -> str:
            self._add(with_coarser_levels(outcome[1], self.layer), noise=outcome[0].noise)
            return "Zoom in to full resolution to see it." if self.layer.multiscale else ""

        return Task(work, finish, [self.layer])

    def to_disk(self, path: Path) -> Task:
        def work(progress: Progress) -> list[Any]:
            image = calibrated(self.layer, self.stack.axes)
            try:
                run_recipe(self.recipe, image, path, progress=progress)
            except FileExistsError:
                raise ValueError(f"{path.name} exists already. Choose another name.") from None
            return stored_levels(path)

        def finish(levels: list[Any]) -> str:
            self._add(levels, path=str(path))
            return f"Saved {path.name}."

        return Task(work, finish, [self.layer])

    def _add(self, levels: list[Any], **found: Any) -> None:
        data, record = levels if len(levels) > 1 else levels[0], record_of(self.recipe, **found)
        add_result(
            self.viewer,
            self.layer,
            data,
            "denoised",
            self.stack.axes,
            record,
            multiscale=len(levels) > 1,
        )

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

"""What denoising and inpainting a layer share: the fit, the way to disk, and the new layer."""

from __future__ import annotations

import threading
from pathlib import Path
from typing import Any, ClassVar

from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import Box
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.io.running import run_recipe
from napari_nonlocal.widgets.calibration import calibrated
from napari_nonlocal.widgets.destination import stored_levels, with_coarser_levels
from napari_nonlocal.widgets.layers import add_result
from napari_nonlocal.widgets.panel import Task
from napari_nonlocal.widgets.recipe_buttons import record_of
from napari_nonlocal.widgets.runner import timed


class ImageJob:
    """A recipe on a layer. Without a layer it serves only to compile the recipe's method."""

    suffix: ClassVar[str]
    """Ends the name of the result's layer."""

    def __init__(self, viewer: Any, layer: Any, stack: Stack, recipe: Recipe) -> None:
        self.viewer, self.layer, self.stack, self.recipe = viewer, layer, stack, recipe
        self._plan: Any = None
        self._fitting_seconds = 0.0
        self._lock = threading.Lock()

    def fit(self, workers: Workers) -> Any:
        """A new plan."""
        raise NotImplementedError

    def plan(self, workers: Workers) -> Any:
        """The plan for previews and forecasts, made by whichever thread needs it first."""
        while not self._lock.acquire(timeout=0.05):
            workers.advance(0)
        try:
            if self._plan is None:
                self._plan, self._fitting_seconds = timed(lambda: self.fit(workers))
            return self._plan
        finally:
            self._lock.release()

    def preview(self, region: Box, progress: Progress) -> Any:
        with start_workers(progress) as workers:
            return self._apply(self.plan(workers.part(0)), workers, region)

    def seconds_needed(self, progress: Progress) -> float:
        """The time for the whole image, from that for a piece. This also compiles the kernels."""
        with start_workers(progress) as workers:
            seconds = self._seconds_to_apply(self.plan(workers.part(0)), workers.part(0))
        return self._fitting_seconds + seconds

    def memory_needed(self, kept: bool, extra: bool) -> int:
        """Bytes for a run. The result may be `kept` in memory, and an `extra` layer with it."""
        raise NotImplementedError

    def in_memory(self, extra: bool) -> Task:
        raise NotImplementedError

    def lazily(self, extra: bool) -> Task:
        raise NotImplementedError

    def to_disk(self, path: Path) -> Task:
        def work(progress: Progress) -> list[Any]:
            return self._save(path, progress)

        def finish(levels: list[Any]) -> str:
            self._add(levels, path=str(path))
            return f"Saved {path.name}."

        return Task(work, finish, [self.layer])

    def _apply(self, plan: Any, workers: Workers, region: Box) -> Any:
        raise NotImplementedError

    def _seconds_to_apply(self, plan: Any, workers: Workers) -> float:
        raise NotImplementedError

    def _options(self) -> dict[str, Any]:
        """Those of the recipe that the stack does not hold."""
        options = self.recipe.options
        return {name: options[name] for name in options.keys() - {"axes", "spacing"}}

    def _save(self, path: Path, progress: Progress, mask: Any = None) -> list[Any]:
        image = calibrated(self.layer, self.stack.axes)
        try:
            run_recipe(self.recipe, image, path, mask=mask, progress=progress)
        except FileExistsError:
            raise ValueError(f"{path.name} exists already. Choose another name.") from None
        return stored_levels(path)

    def _add(self, levels: list[Any], **found: Any) -> Any:
        data, record = levels if len(levels) > 1 else levels[0], record_of(self.recipe, **found)
        source, axes = self.layer, self.stack.axes
        return add_result(
            self.viewer, source, data, self.suffix, axes, record, multiscale=len(levels) > 1
        )

    def _add_lazy(self, result: Any, **found: Any) -> str:
        self._add(with_coarser_levels(result, self.layer), **found)
        return "Zoom in to full resolution to see it." if self.layer.multiscale else ""

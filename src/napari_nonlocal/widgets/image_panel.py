"""What the Denoise and Inpaint widgets share."""

from __future__ import annotations

from typing import Any

from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.widgets.destination import DISK, LAZY, MEMORY, Destination
from napari_nonlocal.widgets.forecast import Forecast
from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.image_job import ImageJob
from napari_nonlocal.widgets.panel import Panel, Task
from napari_nonlocal.widgets.path_edit import PathEdit
from napari_nonlocal.widgets.preview import Compute, Preview
from napari_nonlocal.widgets.recipe_buttons import RecipeButtons
from napari_nonlocal.widgets.settings import MethodChoice

_PRIOR_HELP = "A prior learned from your own clean images. Methods that need one have their own."


class ImagePanel(Panel):
    """A subclass places these controls among its own, and connects its own to `on_settings`."""

    def __init__(self, napari_viewer: Any, tooltip: str, image_help: str, extra: Any) -> None:
        """`extra` is the box that asks for a second layer with the result."""
        super().__init__(napari_viewer, tooltip=tooltip)
        assert self.methods is not None
        self.image = ImageChoice(self, image_help)
        self.method = MethodChoice(self.methods, self.method_name)
        self.prior = PathEdit(_PRIOR_HELP, placeholder="optional")
        self.destination = Destination()
        self.preview = Preview(self, self._prepare_preview)
        self.recipes = RecipeButtons(self, self.recipe, self.adopt, self.python)
        self.forecast = self.footer.add(Forecast(lambda: self.runner.busy or self.preview.busy))
        self._extra = extra
        self._job: ImageJob | None = None
        self.connect_changes(self.on_settings, self.image, self.method, self.prior)
        self.connect_changes(self.on_output, self.destination, extra)
        self.started.connect(self.destination.prepare_viewer)
        self.closed.connect(lambda: self.forecast.follow(None))

    def recipe(self) -> Recipe:
        raise NotImplementedError

    def python(self) -> str:
        """The call that does the same in napari's console."""
        raise NotImplementedError

    def job(self) -> ImageJob:
        """For the current settings, or a ValueError that says what is missing."""
        raise NotImplementedError

    def rehearsal(self) -> ImageJob:
        """The chosen method on a small sample."""
        raise NotImplementedError

    def recipe_with(self, prior: Any, **options: Any) -> Recipe:
        assert self.methods is not None
        stack = self.image.stack()
        sizes = dict(zip("ZYX", stack.spacing, strict=True))
        spacing = tuple(sizes[role] for role in stack.axes if role in sizes)
        # The size of square pixels matters only to a prior. Without it, the recipe suits any file.
        matters = "Z" in stack.axes or len(set(spacing)) > 1 or (prior and spacing[0] != 1)
        options |= {"axes": stack.axes, "spacing": spacing if matters else None, "prior": prior}
        return Recipe(self.methods.task, self.method.value, **options)

    def adopt(self, recipe: Recipe) -> str | None:
        """Take a recipe's settings, and say what was left out."""
        self.image.adopt(recipe.axes, recipe.spacing)
        self.prior.path = recipe.prior
        self.method.value = recipe.method
        return None

    def prepare(self) -> Task:
        job, extra = self.job(), self._extra.value
        kind = self.destination.checked(job.memory_needed(True, extra))
        if kind == DISK:
            return job.to_disk(self.destination.path)
        return job.lazily(extra) if kind == LAZY else job.in_memory(extra)

    def on_settings(self) -> None:
        try:
            self._job = self.job()
        except ValueError:
            self._job = None
        if (frames := self.method.settings.fields.get("time_radius")) is not None:
            self.method.settings.show_row(frames, "T" in self.image.axes)
        self.preview.invalidate()
        self.on_output()

    def on_output(self) -> None:
        kind = self.destination.kind.value
        if self._job is None:
            # Compile while the user is still looking for an image, or drawing.
            self.forecast.follow(self.rehearsal())
        elif kind == LAZY:
            self.forecast.follow(self._job)
        else:
            memory = self._job.memory_needed(kind == MEMORY, self._extra.value)
            self.forecast.follow(self._job, memory)
        self.refresh()

    def _prepare_preview(self) -> tuple[Any, Compute]:
        job = self._job or self.job()
        return job.layer, job.preview

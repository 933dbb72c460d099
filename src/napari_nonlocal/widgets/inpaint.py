"""The "Inpaint" widget, and the same widget opened at each method."""

from __future__ import annotations

import math
from typing import Any

from magicgui.widgets import CheckBox, SpinBox

from napari_nonlocal.core.tiles import Box
from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.inpainting.methods import METHODS
from napari_nonlocal.inpainting.plan import result_type
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.widgets.destination import DISK, LAZY, Destination
from napari_nonlocal.widgets.drawn_masks import mask_of
from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.inpaint_tasks import Job
from napari_nonlocal.widgets.layers import LayerChoice
from napari_nonlocal.widgets.make_mask import MASK_LAYERS, watch_drawing
from napari_nonlocal.widgets.panel import Panel, Task, method_panels
from napari_nonlocal.widgets.path_edit import PathEdit
from napari_nonlocal.widgets.preview import Compute, Preview
from napari_nonlocal.widgets.recipe_buttons import RecipeButtons, in_console
from napari_nonlocal.widgets.settings import MethodChoice

_MASK_HELP = "A Labels, Shapes or Points layer that covers the pixels to fill."
_NO_MASK = "Cover the pixels to fill in a Labels, Shapes or Points layer, or use Make mask."
_DENOISE_HELP = "For a dim scan. Without this, known pixels come back unchanged."
_UNCERTAINTY_HELP = (
    "Add a layer with the error to expect of each filled pixel, in the image's units."
)
_PRIOR_HELP = "A prior learned from your own clean images."
_SEED_HELP = "Another seed gives another texture in large holes, and another draw."


class InpaintPanel(Panel):
    methods = METHODS

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, tooltip="Fill the masked pixels, into a new layer.")
        add = self.form.add
        self.image = add(ImageChoice(self, "The image to repair. It is not changed."))
        self.mask_choice = add(LayerChoice(self, MASK_LAYERS, _MASK_HELP), "Mask")
        self.method = add(MethodChoice(METHODS, self.method_name))
        self.prior = add(PathEdit(_PRIOR_HELP, placeholder="built in"), "Prior")
        self.denoise = add(CheckBox(text="Denoise the known pixels too", tooltip=_DENOISE_HELP))
        self.uncertainty = add(CheckBox(text="Map the uncertainty", tooltip=_UNCERTAINTY_HELP))
        self.destination = add(Destination())
        self.preview = add(Preview(self, self._prepare_preview))
        more = self.form.add_section("More options", "The seed, and recipes.")
        self.seed = more.add(SpinBox(max=2**31 - 1, tooltip=_SEED_HELP), "Seed")
        self.recipes = more.add(RecipeButtons(self, self.recipe, self.adopt, self._python))
        settings = (self.image, self.mask_choice, self.method, self.prior, self.denoise, self.seed)
        self.connect_changes(self._on_settings, *settings)
        self.connect_changes(self._on_output, self.destination, self.uncertainty)
        watch_drawing(self, self.mask_choice, self._on_settings)
        self.started.connect(self.destination.prepare_viewer)
        self._on_settings()

    def recipe(self) -> Recipe:
        """All but the mask, which a layer holds."""
        stack, method = self.image.stack(), self.method.value
        sizes = dict(zip("ZYX", stack.spacing, strict=True))
        spacing = tuple(sizes[role] for role in stack.axes if role in sizes)
        return Recipe(
            "inpaint",
            method,
            axes=stack.axes,
            spacing=spacing if len(set(spacing)) > 1 or "Z" in stack.axes else None,
            prior=self.prior.existing() if method.uses_prior else None,
            seed=self.seed.value,
            denoise=self.denoise.value,
        )

    def adopt(self, recipe: Recipe) -> None:
        self.image.adopt(recipe.axes, recipe.spacing)
        self.seed.value, self.denoise.value = recipe.seed, recipe.denoise
        self.prior.path = recipe.prior
        self.method.value = recipe.method

    def prepare(self) -> Task:
        job, uncertain = self._job(), self.uncertainty.value
        each = result_type(job.stack.data.dtype).itemsize * (1 + self.denoise.value) + 4 * uncertain
        kind = self.destination.checked(math.prod(job.stack.data.shape) * (each + 2))
        if kind == DISK:
            return job.to_disk(self.destination.path)
        return job.lazily(uncertain) if kind == LAZY else job.in_memory(uncertain)

    def _job(self) -> Job:
        stack, layer, drawn = self.image.stack(), self.image.layer, self.mask_choice.value
        if drawn is None:
            raise ValueError(_NO_MASK)
        return Job(self.viewer, layer, stack, drawn.name, mask_of(drawn, layer), self.recipe())

    def _python(self) -> str:
        job = self._job()
        image, drawn = in_console(job.layer), in_console(self.mask_choice.value)
        call = job.recipe.python(image, mask=f"mask_of({drawn}, {image})")
        return f"from {mask_of.__module__} import mask_of\n{call}"

    def _prepare_preview(self) -> tuple[Any, Compute]:
        job = self._job()

        def compute(region: Box, progress: Progress) -> Any:
            with start_workers(progress) as workers:
                return job.fit(workers.part(0)).apply(job.stack, job.mask, workers, region)

        return job.layer, compute

    def _on_settings(self) -> None:
        if (frames := self.method.settings.fields.get("time_radius")) is not None:
            self.method.settings.show_row(frames, "T" in self.image.axes)
        self.form.show_row(self.prior, self.method.value.uses_prior)
        self.preview.invalidate()
        self._on_output()

    def _on_output(self) -> None:
        self.uncertainty.enabled = self.destination.kind.value != DISK
        self.refresh()


__getattr__ = method_panels(InpaintPanel)

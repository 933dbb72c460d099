"""The "Inpaint" widget, and the same widget opened at each method."""

from __future__ import annotations

from typing import Any

from magicgui.widgets import CheckBox, SpinBox

from napari_nonlocal.inpainting.drawn_masks import mask_of
from napari_nonlocal.inpainting.methods import METHODS
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.widgets.destination import DISK
from napari_nonlocal.widgets.image_panel import ImagePanel
from napari_nonlocal.widgets.inpaint_tasks import InpaintJob
from napari_nonlocal.widgets.mask_choice import MaskChoice
from napari_nonlocal.widgets.panel import method_panels
from napari_nonlocal.widgets.recipe_buttons import in_console

_MASK_HELP = "A Labels, Shapes or Points layer that covers the pixels to fill."
_NO_MASK = "Cover the pixels to fill in a Labels, Shapes or Points layer, or use Make mask."
_DENOISE_HELP = "For a dim scan. Without this, known pixels come back unchanged."
_UNCERTAINTY_HELP = (
    "Add a layer with the error to expect of each filled pixel, in the image's units."
)
_SEED_HELP = "Another seed gives another texture in large holes, and another draw."


class InpaintPanel(ImagePanel):
    methods = METHODS

    def __init__(self, napari_viewer: Any) -> None:
        uncertainty = CheckBox(text="Map the uncertainty", tooltip=_UNCERTAINTY_HELP)
        super().__init__(
            napari_viewer,
            "Fill the masked pixels, into a new layer.",
            "The image to repair. It is not changed.",
            uncertainty,
        )
        add = self.form.add
        add(self.image)
        self.mask_choice = add(MaskChoice(self, self.image, _MASK_HELP), "Mask")
        add(self.method)
        add(self.prior, "Prior")
        self.denoise = add(CheckBox(text="Denoise the known pixels too", tooltip=_DENOISE_HELP))
        self.uncertainty = add(uncertainty)
        add(self.destination)
        add(self.preview)
        more = self.form.add_section("More options", "The seed, and recipes.")
        self.seed = more.add(SpinBox(max=2**31 - 1, tooltip=_SEED_HELP), "Seed")
        more.add(self.recipes)
        self.connect_changes(self.on_settings, self.mask_choice, self.denoise, self.seed)
        self.connect_changes(self._fade_mask, self.preview.box, self.mask_choice)
        self.on_settings()

    def recipe(self) -> Recipe:
        """All but the mask, which a layer holds."""
        prior = self.prior.existing() if self.method.value.uses_prior else None
        return self.recipe_with(prior, seed=self.seed.value, denoise=self.denoise.value)

    def adopt(self, recipe: Recipe) -> str | None:
        super().adopt(recipe)
        self.seed.value, self.denoise.value = recipe.seed, recipe.denoise
        return None if recipe.mask is None else "Its mask is not loaded: use Make mask."

    def python(self) -> str:
        job = self.job()
        return job.recipe.python(in_console(job.layer), mask=in_console(self.mask_choice.value))

    def job(self) -> InpaintJob:
        stack, layer, drawn = self.image.stack(), self.image.layer, self.mask_choice.value
        if drawn is None:
            raise ValueError(_NO_MASK)
        return InpaintJob(self.viewer, layer, stack, self.recipe(), mask_of(drawn, layer))

    def rehearsal(self) -> InpaintJob:
        return InpaintJob.rehearsal(self.method.value)

    def on_output(self) -> None:
        self.form.show_row(self.prior, self.method.value.uses_prior)
        self.uncertainty.enabled = self.destination.kind.value != DISK
        super().on_output()

    def _fade_mask(self) -> None:
        self.mask_choice.fade(self.preview.box.value)


__getattr__ = method_panels(InpaintPanel)

"""The "Denoise" widget, and the same widget opened at each method."""

from __future__ import annotations

from functools import partial
from typing import Any

from magicgui.widgets import CheckBox, FloatSlider

from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import Box
from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.denoising.methods import METHODS
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.samples import images
from napari_nonlocal.widgets import denoise_tasks
from napari_nonlocal.widgets.destination import DISK, LAZY, MEMORY, Destination
from napari_nonlocal.widgets.forecast import Forecast, SharedFit, describe_noise, memory_needed
from napari_nonlocal.widgets.form import Note
from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.noise_choice import NoiseChoice
from napari_nonlocal.widgets.panel import Panel, Task, method_panels
from napari_nonlocal.widgets.path_edit import PathEdit
from napari_nonlocal.widgets.preview import Compute, Preview
from napari_nonlocal.widgets.recipe_buttons import RecipeButtons, in_console
from napari_nonlocal.widgets.runner import Runner
from napari_nonlocal.widgets.settings import MethodChoice

_STRONGEST = 3.0
_STRENGTH_HELP = (
    "1 removes the noise that was measured. Lower it to keep more detail and some noise, "
    "or raise it for a smoother image."
)
_PRIOR_HELP = "A prior learned from your own clean images, for the methods that use one."
_RESIDUAL_HELP = "Add a layer with the image minus the result. It should show noise and no shapes."


class DenoisePanel(Panel):
    methods = METHODS

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, tooltip="Denoise the whole image, into a new layer.")
        self.image = self.form.add(ImageChoice(self, "The image to denoise. It is not changed."))
        self.noise_note = self.form.add(Note())
        self.strength = FloatSlider(value=1, max=_STRONGEST, step=0.05, tooltip=_STRENGTH_HELP)
        self.form.add(self.strength, "Strength")
        self.method = self.form.add(MethodChoice(METHODS, self.method_name))
        self.destination = self.form.add(Destination())
        self.preview = self.form.add(Preview(self, self._prepare_preview))
        more = self.form.add_section("More options", "Known noise, priors, the residual, recipes.")
        self.noise = more.add(NoiseChoice())
        self.prior = more.add(PathEdit(_PRIOR_HELP, placeholder="built in"), "Prior")
        self.residual = more.add(CheckBox(text="Show what was removed", tooltip=_RESIDUAL_HELP))
        self.recipes = more.add(RecipeButtons(self, self.recipe, self.adopt, self._python))
        self.forecast = self.footer.add(Forecast(lambda: self.runner.busy or self.preview.busy))
        self._noise_runner = Runner(self)
        self._noise_runner.failed.connect(lambda error: self.noise_note.say(str(error)))
        self._fit: SharedFit | None = None
        self._seed = 0
        self.image.changed.connect(self._on_image)
        self.connect_changes(self._on_settings, self.strength, self.method, self.noise, self.prior)
        self.connect_changes(self._on_output, self.destination, self.residual)
        self.started.connect(self.destination.prepare_viewer)
        self.closed.connect(lambda: self.forecast.follow(None))
        self._on_image()

    def recipe(self) -> Recipe:
        stack = self.image.stack()
        sizes = dict(zip("ZYX", stack.spacing, strict=True))
        spacing = tuple(sizes[role] for role in stack.axes if role in sizes)
        return Recipe(
            "denoise",
            self.method.value,
            axes=stack.axes,
            spacing=spacing if len(set(spacing)) > 1 or "Z" in stack.axes else None,
            noise=self.noise.value,
            strength=round(self.strength.value, 6),
            prior=self.prior.existing(),
            seed=self._seed,
        )

    def adopt(self, recipe: Recipe) -> None:
        self.image.adopt(recipe.axes, recipe.spacing)
        self._seed = recipe.seed
        self.strength.max = max(_STRONGEST, recipe.strength)
        self.strength.value = recipe.strength
        self.noise.value = recipe.noise
        self.prior.path = recipe.prior
        self.method.value = recipe.method

    def prepare(self) -> Task:
        job = denoise_tasks.Job(self.viewer, self.image.layer, self.image.stack(), self.recipe())
        kind = self.destination.checked(memory_needed(job.stack, 1 + self.residual.value))
        if kind == DISK:
            return job.to_disk(self.destination.path)
        return job.lazily() if kind == LAZY else job.in_memory(self.residual.value)

    def _python(self) -> str:
        return self.recipe().python(in_console(self.image.layer))

    def _prepare_preview(self) -> tuple[Any, Compute]:
        fit = self._fit or SharedFit(self.image.stack(), self.recipe())

        def compute(region: Box, progress: Progress) -> Any:
            with start_workers(progress) as workers:
                return fit.plan(workers.part(0)).apply(fit.stack, workers, region)

        return self.image.layer, compute

    def _on_image(self) -> None:
        self._on_settings()
        self._noise_runner.cancel()
        self.noise_note.say("Measuring the noise…" if self._fit else "")
        if self._fit:
            self._noise_runner.start(partial(describe_noise, self._fit.stack), self.noise_note.say)

    def _on_settings(self) -> None:
        try:
            self._fit = SharedFit(self.image.stack(), self.recipe())
        except ValueError:
            self._fit = None
        if (frames := self.method.settings.fields.get("time_radius")) is not None:
            self.method.settings.show_row(frames, "T" in self.image.axes)
        self.preview.invalidate()
        self._on_output()

    def _on_output(self) -> None:
        kind = self.destination.kind.value
        self.residual.enabled = kind == MEMORY
        if self.image.layer is None:
            # Compile while the user is still looking for an image.
            stack, recipe = (
                Stack.of(images.nuclei((64, 64)).noisy),
                Recipe(method=self.method.value),
            )
            self.forecast.follow(SharedFit(stack, recipe))
        elif self._fit is None or kind == LAZY:
            self.forecast.follow(self._fit)
        else:
            kept = 1 + self.residual.value if kind == MEMORY else 0
            self.forecast.follow(self._fit, memory_needed(self._fit.stack, kept))
        self.refresh()


__getattr__ = method_panels(DenoisePanel)

"""The "Denoise" widget, and the same widget opened at each method."""

from __future__ import annotations

from functools import partial
from typing import Any

from magicgui.widgets import CheckBox, FloatSlider

from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.denoising.methods import METHODS
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.noise.estimation import volume_noise
from napari_nonlocal.noise.report import named_channels
from napari_nonlocal.samples import images
from napari_nonlocal.widgets.denoise_tasks import DenoiseJob
from napari_nonlocal.widgets.destination import MEMORY
from napari_nonlocal.widgets.form import Note
from napari_nonlocal.widgets.image_panel import ImagePanel
from napari_nonlocal.widgets.noise_choice import NoiseChoice
from napari_nonlocal.widgets.panel import method_panels
from napari_nonlocal.widgets.recipe_buttons import in_console
from napari_nonlocal.widgets.runner import Runner

_STRONGEST = 3.0
_LISTED_CHANNELS = 4
_STRENGTH_HELP = (
    "1 removes the noise that was measured. Lower it to keep more detail and some noise, "
    "or raise it for a smoother image."
)
_RESIDUAL_HELP = "Add a layer with the image minus the result. It should show noise and no shapes."


class DenoisePanel(ImagePanel):
    methods = METHODS

    def __init__(self, napari_viewer: Any) -> None:
        residual = CheckBox(text="Show what was removed", tooltip=_RESIDUAL_HELP)
        super().__init__(
            napari_viewer,
            "Denoise the whole image, into a new layer.",
            "The image to denoise. It is not changed.",
            residual,
        )
        self.form.add(self.image)
        self.noise_note = self.form.add(Note())
        self.strength = FloatSlider(value=1, max=_STRONGEST, step=0.05, tooltip=_STRENGTH_HELP)
        self.form.add(self.strength, "Strength")
        for control in (self.method, self.destination, self.preview):
            self.form.add(control)
        more = self.form.add_section("More options", "Known noise, priors, the residual, recipes.")
        self.noise = more.add(NoiseChoice())
        more.add(self.prior, "Prior")
        self.residual = more.add(residual)
        more.add(self.recipes)
        self._noise_runner = Runner(self)
        self._noise_runner.failed.connect(lambda error: self.noise_note.say(str(error)))
        self._seed = 0
        self.image.changed.connect(self._measure_noise)
        self.connect_changes(self.on_settings, self.strength, self.noise)
        self.on_settings()
        self._measure_noise()

    def recipe(self) -> Recipe:
        strength, prior = round(self.strength.value, 6), self.prior.existing()
        return self.recipe_with(prior, noise=self.noise.value, strength=strength, seed=self._seed)

    def adopt(self, recipe: Recipe) -> None:
        super().adopt(recipe)
        self._seed = recipe.seed
        self.strength.max = max(_STRONGEST, recipe.strength)
        self.strength.value = recipe.strength
        self.noise.value = recipe.noise

    def python(self) -> str:
        return self.recipe().python(in_console(self.image.layer))

    def job(self) -> DenoiseJob:
        return DenoiseJob(self.viewer, self.image.layer, self.image.stack(), self.recipe())

    def rehearsal(self) -> DenoiseJob:
        stack = Stack.of(images.nuclei((64, 64)).noisy)
        return DenoiseJob(None, None, stack, Recipe(method=self.method.value))

    def on_output(self) -> None:
        self.residual.enabled = self.destination.kind.value == MEMORY
        super().on_output()

    def _measure_noise(self) -> None:
        self._noise_runner.cancel()
        self.noise_note.say("Measuring the noise…" if self._job else "")
        if self._job:
            self._noise_runner.start(partial(_describe_noise, self._job.stack), self.noise_note.say)


def _describe_noise(stack: Stack, progress: Progress) -> str:
    channels = list(named_channels(stack).items())
    with start_workers(progress) as workers:
        models = workers.map(volume_noise, [volume for _, volume in channels[:_LISTED_CHANNELS]])
    # Of an RGB image, green.
    typical = [colours[len(colours) // 2] for colours in models]
    if len(channels) == 1:
        return typical[0].describe()
    lines = [
        f"{name}: noise of about ±{model.deviation:.3g}"
        for (name, _), model in zip(channels, typical, strict=False)
    ]
    return "\n".join(lines + ["See the Noise report for more."] * (len(channels) > len(lines)))


__getattr__ = method_panels(DenoisePanel)

"""The "Compare methods" widget."""

from __future__ import annotations

from typing import Any

from magicgui.widgets import CheckBox
from napari.layers import Image

from napari_nonlocal.core.stack import full_resolution
from napari_nonlocal.core.workers import Progress
from napari_nonlocal.denoising.methods import METHODS
from napari_nonlocal.widgets.comparison import Trial, run_trials
from napari_nonlocal.widgets.form import Note
from napari_nonlocal.widgets.gallery import Gallery
from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.layers import LayerChoice
from napari_nonlocal.widgets.panel import Panel, Task, duration
from napari_nonlocal.widgets.settings import summary
from napari_nonlocal.widgets.view import middle_of, visible_region

_FIRST_CHOICE = ("auto", "gaussian", "nl_means", "nl_bayes")
_MOST_PIXELS = 320**2
_TRUTH_HELP = "The same scene without noise, in the same units, to measure PSNR and SSIM against."
_ADVICE = "Zoom in on a detail that matters. The methods run on the middle of what you see."


class ComparePanel(Panel):
    """Runs denoising methods on the visible region, and shows them side by side in a window."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Compare", "Run the ticked methods on what you see.")
        self.image = self.form.add(ImageChoice(self, "The noisy image."))
        self.truth = self.form.add(LayerChoice(self, Image, _TRUTH_HELP, none="None"), "Truth")
        self.form.add(Note(_ADVICE)).show()
        self.boxes = {
            name: self.form.add(
                CheckBox(text=each.title, value=name in _FIRST_CHOICE, tooltip=summary(each))
            )
            for name, each in METHODS.methods.items()
        }
        self.gallery = Gallery(self, "Compare methods")
        self.trials: list[Trial] = []
        self.connect_changes(self.refresh, self.image, self.truth, *self.boxes.values())
        dims, camera = self.viewer.dims.events, self.viewer.scene.camera.events
        for emitter in (dims.ndisplay, dims.point, camera.center, camera.zoom):
            self.watch(emitter, self.refresh)
        self.closed.connect(self.gallery.hide)
        self.refresh()

    def prepare(self) -> Task:
        stack, layer = self.image.stack(), self.image.layer
        methods = [METHODS.resolve(name) for name, box in self.boxes.items() if box.value]
        if not methods:
            raise ValueError("Tick the methods to compare.")
        truth = None if self.truth.value is None else full_resolution(self.truth.value)
        if self.truth.value is layer:
            raise ValueError("The truth must be another layer than the noisy image.")
        if truth is not None and truth.shape != stack.data.shape:
            raise ValueError(f"The truth must have the image's shape, {stack.data.shape}.")
        region = middle_of(visible_region(self.viewer, layer), _MOST_PIXELS)
        # Rows first, as on screen.
        shown = [axis - self.viewer.dims.ndim + layer.ndim for axis in self.viewer.dims.displayed]
        order = [axis for axis in range(layer.ndim) if axis not in shown] + shown
        order += range(layer.ndim, len(region))

        def work(progress: Progress) -> list[Trial]:
            return run_trials(stack, region, methods, truth, progress)

        def finish(trials: list[Trial]) -> str:
            self.trials = trials
            tiles = [(trial.values.transpose(order), _caption(trial)) for trial in trials]
            self.gallery.present(tiles, layer, abs(layer.scale[shown]))
            ranked = [trial for trial in trials if trial.seconds and trial.error is not None]
            best = min(ranked, key=lambda trial: trial.error or 0, default=None)
            return f"{best.title} has the least error here." if best else ""

        return Task(work, finish, [layer])


def _caption(trial: Trial) -> str:
    facts = []
    if trial.scores is not None:
        facts.append("PSNR {:.2f} dB, SSIM {:.3f}".format(*trial.scores))
    elif trial.error is not None:
        facts.append(f"estimated error {f'±{trial.error:.3g}' if trial.error > 0 else 'near 0'}")
    title = trial.title + (f", {duration(trial.seconds)}" if trial.seconds else "")
    return "\n".join([title, *facts])

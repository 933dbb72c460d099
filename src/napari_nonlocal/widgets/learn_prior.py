"""The widget that learns a prior from clean examples, and shows its patterns."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from magicgui.types import FileDialogMode
from magicgui.widgets import ComboBox, FileEdit, PushButton, SpinBox
from napari.layers import Image
from qtpy.QtCore import Qt
from qtpy.QtGui import QImage, QPixmap
from qtpy.QtWidgets import QFileDialog, QLabel

from napari_nonlocal.core.stack import Stack
from napari_nonlocal.io.priors import PATTERNS, learn_prior
from napari_nonlocal.tree.prior import PatchPrior
from napari_nonlocal.tree.prior_file import MOST_PATTERNS
from napari_nonlocal.widgets.form import Note
from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.layers import TEMPORARY_KEY
from napari_nonlocal.widgets.panel import Panel, Task

ONE_LAYER, SELECTION, FOLDER = "One layer", "The selected layers", "A folder"
_PICTURE_WIDTH = 288
_INTRODUCTION = (
    "Choose a few bright or averaged images of your specimen, taken with the same optics as the "
    "dim ones. Their brightness need not match."
)


class LearnPriorPanel(Panel):
    """Learns from layers or a folder. `prior` is the latest result, which a button saves."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Learn", "Learn the patterns of the examples.")
        self.prior: PatchPrior | None = None
        self.form.add(Note(_INTRODUCTION))
        sources = ComboBox(
            choices=[ONE_LAYER, SELECTION, FOLDER], tooltip="Where the examples are."
        )
        self.source = self.form.add(sources, "Examples")
        self.image = self.form.add(ImageChoice(self, "A clean image, stack or movie."))
        folder = FileEdit(
            mode=FileDialogMode.EXISTING_DIRECTORY,
            tooltip="A folder of TIFF, PNG, NPY or OME-Zarr images.",
        )
        self.folder = self.form.add(folder, "Folder")
        folder.choose_btn.text = "…"
        patterns = SpinBox(value=PATTERNS, min=2, max=MOST_PATTERNS)
        patterns.tooltip = "More suit varied images, and need more examples."
        self.patterns = self.form.add(patterns, "Patterns")
        self.picture = self.form.add(QLabel())
        self.picture.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.picture.setToolTip("A typical patch of each pattern.")
        self.save_button = self.footer.add(PushButton(text="Save prior…", enabled=False))
        self.save_button.tooltip = (
            "Keep the prior as a file, to choose when you denoise or inpaint."
        )
        self.save_button.changed.connect(self._ask_where)
        self.source.changed.connect(self._on_source)
        self.image.changed.connect(self.refresh)
        self.folder.line_edit.changed.connect(self.refresh)
        self.watch(self.viewer.layers.selection.events.changed, self._on_selection)
        self._on_source()

    def prepare(self) -> Task:
        layers: list[Any] = []
        examples: Any
        if self.source.value == ONE_LAYER:
            examples, layers = self.image.stack(), [self.image.layer]
        elif self.source.value == SELECTION:
            layers = [layer for layer in self.viewer.layers if self._is_selected_image(layer)]
            if not layers:
                raise ValueError("Select one or more images in the layer list.")
            examples = [Stack.of(layer) for layer in layers]
        elif not (examples := self.folder.line_edit.value.strip().strip('"')):
            raise ValueError("Choose the folder that holds the examples.")
        patterns = self.patterns.value

        def work(progress: Any) -> PatchPrior:
            return learn_prior(examples, patterns=patterns, progress=progress)

        return Task(work, self._show, layers)

    def save(self, path: Path) -> None:
        assert self.prior is not None
        self.prior.save(path)
        self.status.say(f"Saved as {path}. Choose it as the Prior in Denoise or Inpaint.")

    def _show(self, prior: PatchPrior) -> str:
        self.prior, self.save_button.enabled = prior, True
        self.picture.setPixmap(_pixmap(prior.picture()))
        return prior.describe()

    def _ask_where(self) -> None:
        name, _ = QFileDialog.getSaveFileName(self, "Save prior", "prior.npz", "Priors (*.npz)")
        if name:
            self.attempt(lambda: self.save(Path(name)))

    def _is_selected_image(self, layer: Any) -> bool:
        selected = layer in self.viewer.layers.selection
        return selected and isinstance(layer, Image) and TEMPORARY_KEY not in layer.metadata

    def _on_source(self) -> None:
        self.form.show_row(self.image, self.source.value == ONE_LAYER)
        self.form.show_row(self.folder, self.source.value == FOLDER)
        self.refresh()

    def _on_selection(self) -> None:
        if self.source.value == SELECTION and not self.runner.busy:
            self.refresh()


def _pixmap(picture: np.ndarray) -> QPixmap:
    """Enlarged a whole number of times, so that its pixels stay square."""
    height, width = picture.shape[:2]
    levels = np.rint(255 * picture).astype(np.uint8).reshape(height, width, -1)
    data = np.broadcast_to(levels, (height, width, 3)).tobytes()
    image = QImage(data, width, height, 3 * width, QImage.Format.Format_RGB888)
    return QPixmap.fromImage(image.copy()).scaledToWidth(max(_PICTURE_WIDTH // width, 1) * width)

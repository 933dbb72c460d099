"""Where an image task's result goes: into memory, into a lazy layer, or to disk."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import psutil
from magicgui.widgets import CheckBox, ComboBox
from napari.settings import get_settings
from qtpy.QtCore import Signal

from napari_nonlocal.io.image_files import read_image
from napari_nonlocal.widgets.form import Form
from napari_nonlocal.widgets.path_edit import PathEdit

MEMORY, LAZY, DISK = "In memory", "Computed as viewed", "OME-Zarr on disk"
_HELP = (
    "In memory suits most images. For one that is too large, write OME-Zarr, which resumes if it "
    "is interrupted, or compute each part only when you look at it."
)
_BACKGROUND_HELP = (
    "Run turns on napari's experimental preference “Render Layers Asynchronously”, which stays on. "
    "Without it the viewer freezes while it computes each new part."
)


class Destination(Form):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.kind = self.add(ComboBox(choices=[MEMORY, LAZY, DISK], tooltip=_HELP), "Result")
        self.file = self.add(PathEdit("The new OME-Zarr's folder.", save="*.zarr"), "Save as")
        self.background = self.add(
            CheckBox(
                text="Turn on napari's background rendering", value=True, tooltip=_BACKGROUND_HELP
            )
        )
        self.kind.changed.connect(self._on_change)
        self.file.changed.connect(self._on_change)
        self._on_change()

    def checked(self, needed: int) -> str:
        """The kind of destination. Memory is refused unless `needed` bytes are free."""
        if self.kind.value == MEMORY and needed > (free := psutil.virtual_memory().available):
            raise ValueError(
                f"The result needs {in_bytes(needed)} of memory, and {in_bytes(free)} are free. "
                f"Set Result to “{DISK}” or “{LAZY}”."
            )
        return self.kind.value

    @property
    def path(self) -> Path:
        if (path := self.file.path) is None:
            raise ValueError("Choose where to save the result.")
        return path if path.suffix.lower() == ".zarr" else Path(f"{path}.zarr")

    def prepare_viewer(self) -> None:
        """Call this when a run starts."""
        if self.kind.value == LAZY and self.background.value:
            get_settings().experimental.async_ = True

    def _on_change(self) -> None:
        self.show_row(
            self.background, self.kind.value == LAZY and not get_settings().experimental.async_
        )
        self.show_row(self.file, self.kind.value == DISK)
        self.changed.emit()


def in_bytes(count: int) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{math.ceil(count / 1e7) * 10} MB"


def stored_levels(path: Path) -> list[Any]:
    """The pyramid in an OME-Zarr, not loaded."""
    image = read_image(path, lazy=True)
    return [image.data, *image.coarser]


def with_coarser_levels(result: Any, source: Any) -> list[Any]:
    """A lazy result above the source's own coarser levels, so that zooming out computes nothing."""
    return [result, *list(source.data)[1:]] if source.multiscale else [result]

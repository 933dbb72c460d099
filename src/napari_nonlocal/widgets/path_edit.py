"""A file's name, typed or picked."""

from __future__ import annotations

import os
from pathlib import Path

from magicgui.types import FileDialogMode
from magicgui.widgets import FileEdit
from qtpy.QtCore import Signal

from napari_nonlocal.widgets.form import Row


class PathEdit(Row):
    """`path` is None while the box is empty. With a pattern for `save`, it names a new file."""

    changed = Signal()

    def __init__(self, tooltip: str, save: str | None = None, placeholder: str = "") -> None:
        self._edit = FileEdit(mode=FileDialogMode("w" if save else "r"), filter=save)
        super().__init__(self._edit)
        self.setToolTip(tooltip)
        self._edit.choose_btn.text = "…"
        self._edit.line_edit.native.setPlaceholderText(placeholder)
        self._edit.line_edit.changed.connect(self._on_text)

    @property
    def path(self) -> Path | None:
        # Windows copies a path with quotes around it.
        typed = self._edit.line_edit.value.strip().strip('"')
        return Path(os.path.expanduser(typed)).absolute() if typed else None  # noqa: PTH111

    @path.setter
    def path(self, path: Path | None) -> None:
        self._edit.line_edit.value = str(path or "")

    def existing(self) -> Path | None:
        if (path := self.path) is not None and not path.is_file():
            raise ValueError(f"There is no file {path}.")
        return path

    def _on_text(self) -> None:
        self.changed.emit()

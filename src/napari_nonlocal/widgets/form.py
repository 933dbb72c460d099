"""Rows of labelled controls, and text that is shown as it is."""

from __future__ import annotations

from typing import Any, TypeVar

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QGridLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QWidget,
)

Control = TypeVar("Control")

_LABEL_WIDTH = 104


def native(control: Any) -> QWidget:
    """The Qt widget of a magicgui or Qt control."""
    return getattr(control, "native", control)


class Note(QLabel):
    """Wrapped plain text, which takes no room while it is empty."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)
        # A long word, such as a path, must not widen the dock.
        self.setMinimumWidth(1)
        self.say(text)

    def say(self, text: str) -> None:
        self.setText(text)
        if not text or self.parent() is not None:
            self.setVisible(bool(text))


class Row(QWidget):
    """Controls side by side."""

    def __init__(self, *controls: Any) -> None:
        super().__init__()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for control in controls:
            widget = native(control)
            layout.addWidget(widget, 0 if isinstance(widget, QCheckBox) else 1)


class Form(QWidget):
    """Controls one below another. Forms may nest, and their labels still line up."""

    def __init__(self) -> None:
        super().__init__()
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(4)
        self._grid.setColumnStretch(1, 1)
        self._rows: dict[QWidget, list[QWidget]] = {}

    def add(self, control: Control, label: str = "") -> Control:
        """Append a magicgui or Qt control. Without a label it takes the whole width."""
        widget, row = native(control), len(self._rows)
        # magicgui gives a slider's tooltip to its handle alone.
        widget.setToolTip(getattr(control, "tooltip", None) or widget.toolTip())
        if isinstance(widget, QComboBox):
            # Else the longest entry would set the width of the dock.
            widget.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self._rows[widget] = [widget]
        if label:
            title = Note(label)
            title.setFixedWidth(_LABEL_WIDTH)
            title.setToolTip(widget.toolTip())
            self._rows[widget].append(title)
            self._grid.addWidget(title, row, 0)
            self._grid.addWidget(widget, row, 1)
        else:
            self._grid.addWidget(widget, row, 0, 1, 2)
        return control

    def add_section(self, title: str, tooltip: str) -> Form:
        """Append a form that is folded away until its title is clicked."""
        header, inner = self.add(QPushButton(f"▸ {title}")), self.add(Form())
        header.setCheckable(True)
        header.setToolTip(tooltip)
        header.setStyleSheet("text-align: left; background: transparent; padding-left: 0")
        header.toggled.connect(inner.setVisible)
        header.toggled.connect(lambda shown: header.setText(f"{'▾' if shown else '▸'} {title}"))
        inner.hide()
        return inner

    def show_row(self, control: Any, shown: bool) -> None:
        for widget in self._rows[native(control)]:
            widget.setVisible(shown)

    def clear(self) -> None:
        for widgets in self._rows.values():
            for widget in widgets:
                self._grid.removeWidget(widget)
                widget.hide()
                widget.deleteLater()
        self._rows.clear()

"""A window that shows small images side by side, each as its source layer would show it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg, NavigationToolbar2QT
from matplotlib.figure import Figure
from numpy.typing import NDArray
from qtpy.QtWidgets import QDialog, QVBoxLayout, QWidget

_WIDTH, _HEIGHT = 1100, 680


class _Tools(NavigationToolbar2QT):
    toolitems: Any = [  # noqa: RUF012
        item
        for item in NavigationToolbar2QT.toolitems
        if item[0] in ("Home", "Pan", "Zoom", "Save")
    ]


class Gallery(QDialog):
    """Zooming or panning one image moves them all."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.canvas = FigureCanvasQTAgg(Figure(layout="constrained", facecolor="black"))
        self._tools = _Tools(self.canvas, self, coordinates=False)
        layout = QVBoxLayout(self)
        layout.addWidget(self._tools)
        layout.addWidget(self.canvas)
        self.resize(_WIDTH, _HEIGHT)

    def present(
        self, tiles: Sequence[tuple[NDArray[Any], str]], layer: Any, steps: Sequence[float]
    ) -> None:
        """Show (values, caption) pairs, whose pixels have those steps down and across."""
        figure = self.canvas.figure
        figure.clear()
        rows = round(math.sqrt(len(tiles) * _HEIGHT / _WIDTH))
        grid = figure.subplots(
            rows, math.ceil(len(tiles) / rows), sharex=True, sharey=True, squeeze=False
        )
        for axes in grid.flat:
            axes.set_axis_off()
        for axes, (values, caption) in zip(grid.flat, tiles, strict=False):
            axes.imshow(
                _coloured(values, layer), aspect=steps[0] / steps[1], interpolation="nearest"
            )
            axes.set_title(caption, color="white", size=9)
        self._tools.update()
        self.canvas.draw_idle()
        self.show()
        self.raise_()


def _coloured(values: NDArray[Any], layer: Any) -> NDArray[Any]:
    low, high = layer.contrast_limits
    levels = np.nan_to_num((values.astype(float) - low) / (high - low)).clip(0, 1) ** layer.gamma
    if layer.rgb:
        return levels.reshape(levels.shape[-3:])[..., :3]
    return layer.colormap.map(levels.ravel()).reshape(*levels.shape[-2:], 4)

"""Choosing the layer in which a mask is drawn."""

from __future__ import annotations

from typing import Any

from napari.layers import Labels, Points, Shapes

from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.layers import LayerChoice
from napari_nonlocal.widgets.panel import Panel

_FAINT = 0.15
_DRAWN = ("data", "paint", "size", "edge_width")
_MOVED = ("scale", "translate", "rotate", "shear", "affine", "units")


class MaskChoice(LayerChoice):
    """`changed` also tells when the layer is drawn in, and when it or the image is moved."""

    def __init__(self, panel: Panel, image: ImageChoice, tooltip: str) -> None:
        super().__init__(panel, (Labels, Shapes, Points), tooltip)
        self._image, self._point = image, panel.viewer.dims.point
        self._faded: list[tuple[Any, float]] = []
        panel.watch(panel.viewer.layers.events, self._on_layer_event)

    def fade(self, faint: bool) -> None:
        """Let what lies under the chosen layer show through, or give it its opacity back."""
        if faint and any(layer is self.value for layer, _ in self._faded):
            return
        for layer, opacity in self._faded:
            if layer.opacity == _FAINT:
                layer.opacity = opacity
        self._faded = []
        if faint and self.value is not None and self.value.opacity > _FAINT:
            self._faded, self.value.opacity = [(self.value, self.value.opacity)], _FAINT

    def _on_layer_event(self, event: Any) -> None:
        source, point = event.sources[0], self._viewer.dims.point
        if source is self.value and event.type == "set_data":
            # Undoing a stroke only has the same slice drawn again.
            changed, self._point = isinstance(source, Labels) and point == self._point, point
        elif source is self.value:
            changed = event.type in _DRAWN + _MOVED
        else:
            changed = source is self._image.layer and event.type in _MOVED
        if changed:
            self.changed.emit()

"""Choosing the layer in which a mask is drawn."""

from __future__ import annotations

from typing import Any

from napari.layers import Labels, Points, Shapes

from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.layers import LayerChoice
from napari_nonlocal.widgets.panel import Panel

_DRAWN = ("data", "paint", "size", "edge_width")
_MOVED = ("scale", "translate", "rotate", "shear", "affine", "units")


class MaskChoice(LayerChoice):
    """`changed` also tells when the layer is drawn in, and when it or the image is moved."""

    def __init__(self, panel: Panel, image: ImageChoice, tooltip: str) -> None:
        super().__init__(panel, (Labels, Shapes, Points), tooltip)
        self._image, self._point = image, panel.viewer.dims.point
        panel.watch(panel.viewer.layers.events, self._on_layer_event)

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

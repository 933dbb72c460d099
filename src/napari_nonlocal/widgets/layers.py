"""Choosing a layer, and adding a result that lies exactly on it."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING, Any

from napari.utils.transforms import CompositeAffine
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox

from napari_nonlocal.core.tiles import Box, box_origin

if TYPE_CHECKING:
    from napari_nonlocal.widgets.panel import Panel

METADATA_KEY = "napari-nonlocal"
"""Where a result's metadata says how it was made."""
TEMPORARY_KEY = "napari-nonlocal temporary"
"""Marks previews, which are never offered as input."""

_PLACEMENT = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
_APPEARANCE = ("rgb", "colormap", "contrast_limits", "gamma", "blending", "interpolation2d")


class LayerChoice(QComboBox):
    """One of the viewer's layers of some types. `value` is None where there is none."""

    changed = Signal()
    """Another layer has been chosen."""

    def __init__(self, panel: Panel, kinds: Any, tooltip: str, none: str | None = None) -> None:
        """`kinds` is a layer class or a tuple of them. A text for `none` offers no layer first."""
        super().__init__()
        self.setToolTip(tooltip)
        self._viewer, self._kinds, self._none = panel.viewer, kinds, none
        self._layers: list[Any] = []
        self._chosen: Any = None if none else panel.viewer.layers.selection.active
        self._provisional = False
        self._list_layers()
        events = panel.viewer.layers.events
        for emitter in (events.inserted, events.removed, events.reordered, events.renamed):
            panel.watch(emitter, self._list_layers)
        self.currentIndexChanged.connect(self._on_index)
        self.activated.connect(self._confirm)

    @property
    def value(self) -> Any:
        return self._chosen

    @value.setter
    def value(self, layer: Any) -> None:
        self._confirm()
        self.setCurrentIndex(self._layers.index(layer))

    def _confirm(self) -> None:
        self._provisional = False

    def _list_layers(self) -> None:
        self._layers = [None] * bool(self._none) + [
            layer
            for layer in self._viewer.layers[::-1]
            if isinstance(layer, self._kinds) and TEMPORARY_KEY not in layer.metadata
        ]
        self.blockSignals(True)
        self.clear()
        self.addItems([self._none if layer is None else layer.name for layer in self._layers])
        if self._chosen in self._layers and not self._provisional:
            self.setCurrentIndex(self._layers.index(self._chosen))
        else:
            # A hidden layer, such as a sample's truth, serves only until one is in sight.
            shown = [layer is None or layer.visible for layer in self._layers]
            self._provisional = not any(shown)
            self.setCurrentIndex(0 if self._provisional else shown.index(True))
        self.blockSignals(False)
        self._on_index()

    def _on_index(self) -> None:
        chosen = self._layers[self.currentIndex()] if self._layers else None
        if chosen is not self._chosen:
            self._chosen = chosen
            self.changed.emit()


def placement(layer: Any, region: Box | None = None) -> dict[str, Any]:
    """The keywords that put a new layer exactly where `layer` is, or a region of its data."""
    state = _state(layer, _PLACEMENT)
    if region is not None:
        parts = {name: state[name] for name in ("scale", "translate", "rotate", "shear")}
        state["translate"] = CompositeAffine(**parts)(box_origin(region[: layer.ndim]))
    return state


def appearance(image: Any) -> dict[str, Any]:
    """The keywords that show a new image layer as `image` is shown."""
    return _state(image, _APPEARANCE) | {"colormap": image.colormap}


def _state(layer: Any, names: tuple[str, ...]) -> dict[str, Any]:
    state = layer.as_layer_data_tuple()[1]
    return {name: copy.deepcopy(state[name]) for name in names}


def remove_layer(viewer: Any, layer: Any) -> None:
    """Take a layer out of the viewer, unless it has gone already."""
    if layer not in viewer.layers:
        return
    if (window := getattr(viewer, "window", None)) is not None:
        # napari sends OpenGL commands as it removes a layer. If another context is current, as it
        # is after Qt has painted, the next drawing in 3D crashes the process.
        window._qt_viewer.canvas.native.makeCurrent()
    viewer.layers.remove(layer)


def add_result(
    viewer: Any, source: Any, data: Any, suffix: str, axes: str, record: Any, **options: Any
) -> Any:
    """Add an image on top of `source`, with `record` as the account of how it was made."""
    options = placement(source) | appearance(source) | options
    layer = viewer.add_image(
        data,
        name=f"{source.name} {suffix}",
        metadata={"axes": axes, METADATA_KEY: record},
        **options,
    )
    if options["contrast_limits"] == source.contrast_limits:
        layer.contrast_limits_range = source.contrast_limits_range
    if layer.blending == "additive":
        # Else the noise would still show, added to the result.
        source.visible = False
    return layer

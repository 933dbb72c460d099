"""A live preview of what Run would give, for the part of the slice that is on screen."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from magicgui.widgets import CheckBox
from napari.layers import Image
from qtpy.QtCore import QTimer

from napari_nonlocal.core.tiles import Box, box_shape
from napari_nonlocal.core.workers import Progress
from napari_nonlocal.widgets.form import Form, Note
from napari_nonlocal.widgets.layers import TEMPORARY_KEY, appearance, placement, remove_layer
from napari_nonlocal.widgets.panel import Panel
from napari_nonlocal.widgets.runner import Runner, timed
from napari_nonlocal.widgets.view import middle_of, visible_region

Compute = Callable[[Box, Progress], Any]
"""Gives the result in a region of the layer's data. It runs on another thread."""

_SETTLE_MS = 80
_FIRST_SECONDS, _LAST_SECONDS = 0.4, 10.0
_LEAST_PIXELS, _MOST_PIXELS = 96**2, 2048**2
_FOLLOWED = ("contrast_limits", "gamma", "colormap", "interpolation2d")
_TOOLTIP = (
    "Show the result for the part of the slice that you see, and keep it up to date. "
    "Toggle the preview layer's eye to compare."
)


class Preview(Form):
    """A box to tick. It keeps one layer, and fills the middle of a large view first."""

    def __init__(self, panel: Panel, prepare: Callable[[], tuple[Any, Compute]]) -> None:
        """`prepare` gives the source layer and what computes a region, or raises a ValueError."""
        super().__init__()
        self.box = self.add(CheckBox(text="Live preview", tooltip=_TOOLTIP))
        self.note = self.add(Note())
        self.runner = Runner(self)
        self.layer: Any = None
        self._viewer, self._prepare = panel.viewer, prepare
        self._source: Any = None
        self._wanted: Box | None = None
        self._pixels_a_second = 256**2 / _FIRST_SECONDS
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.setInterval(_SETTLE_MS)
        self._timer.timeout.connect(self._update)
        self.box.changed.connect(self.invalidate)
        self.runner.failed.connect(self._give_up)
        panel.closed.connect(self.switch_off)
        panel.started.connect(self.switch_off)
        dims, camera = self._viewer.dims.events, self._viewer.scene.camera.events
        for emitter in (dims.point, dims.order, dims.ndisplay, camera.center, camera.zoom):
            panel.watch(emitter, self._on_view)
        panel.watch(self._viewer.canvas.events.size, self._on_view)
        panel.watch(self._viewer.layers.events, self._on_layer_event)

    @property
    def busy(self) -> bool:
        return self.runner.busy or self._timer.isActive()

    def invalidate(self) -> None:
        """Call this when a setting or the input has changed."""
        self._wanted = None
        self.runner.cancel()
        if self.box.value:
            self._timer.start()
        else:
            self._give_up("")

    def switch_off(self) -> None:
        self.box.value = False

    def _on_view(self) -> None:
        if self.box.value:
            self._timer.start()

    def _update(self) -> None:
        if not self.box.value:
            return
        try:
            source, compute = self._prepare()
            region = visible_region(self._viewer, source)
        except ValueError as error:
            self._give_up(error)
            return
        if region != self._wanted:
            self._wanted = region
            self._start(source, compute, region, _FIRST_SECONDS)

    def _start(self, source: Any, compute: Compute, view: Box, seconds: float) -> None:
        def affordable(seconds: float) -> Box:
            pixels = np.clip(self._pixels_a_second * seconds, _LEAST_PIXELS, _MOST_PIXELS)
            return middle_of(view, pixels)

        def work(progress: Progress) -> tuple[Any, float]:
            return timed(lambda: compute(region, progress))

        def finish(result: tuple[Any, float]) -> None:
            self._show(source, region, result[0])
            self._pixels_a_second = math.prod(box_shape(region[: source.ndim])) / result[1]
            if region == view:
                self.note.say("")
            # The first piece also pays for the fit, so the second may show that all is in reach.
            elif seconds == _FIRST_SECONDS or affordable(_LAST_SECONDS) == view:
                self._start(source, compute, view, _LAST_SECONDS)
            else:
                self.note.say("The preview covers the middle of the view. Zoom in to see it all.")

        region = affordable(seconds)
        self.note.say("Updating the preview…")
        self.runner.start(work, finish)

    def _show(self, source: Any, region: Box, values: Any) -> None:
        place = placement(source, region)
        if self.layer is not None and source is self._source:
            self.layer.data = values
            for name, value in place.items():
                setattr(self.layer, name, value)
            return
        self._remove()
        # Opaque, so that the noise of a source with additive blending does not show through.
        options = place | appearance(source) | {"blending": "translucent_no_depth"}
        self._source = source
        self.layer = Image(
            values, name=f"{source.name} preview", metadata={TEMPORARY_KEY: True}, **options
        )
        layers = self._viewer.layers
        selected = set(layers.selection)
        top = max(place for place, layer in enumerate(layers) if isinstance(layer, Image))
        layers.insert(top + 1, self.layer)
        layers.selection = selected

    def _remove(self) -> None:
        layer, self.layer, self._source = self.layer, None, None
        if layer is not None:
            remove_layer(self._viewer, layer)

    def _give_up(self, reason: object) -> None:
        self._wanted = None
        self.runner.cancel()
        self._remove()
        self.note.say(str(reason))

    def _on_layer_event(self, event: Any) -> None:
        if self.layer is None:
            return
        if event.type == "removed" and event.value is self.layer:
            self.switch_off()
        elif event.type in _FOLLOWED and event.sources[0] is self._source:
            setattr(self.layer, event.type, getattr(self._source, event.type))

"""The widget that shows, for a clicked pixel, its search zone and each patch's weight."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
from napari.layers import Image, Labels
from napari.utils import Colormap, DirectLabelColormap

from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.denoising.inspector import WEIGHTED_MEANS, PatchWeights, weights_at
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.widgets.denoise_tasks import DenoiseJob
from napari_nonlocal.widgets.form import Note
from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.layers import TEMPORARY_KEY, placement, remove_layer
from napari_nonlocal.widgets.noise_choice import NoiseChoice
from napari_nonlocal.widgets.panel import Panel, Task
from napari_nonlocal.widgets.settings import MethodChoice
from napari_nonlocal.widgets.view import _to_layer_units, visible_region

_INTRODUCTION = (
    "Click a pixel of the image. Its patch is outlined in magenta and its search zone in green. "
    "The centre of each other patch glows by its weight: red to yellow, or blue if negative."
)
_CLICK_PIXELS = 4
_WEIGHT_COLOURS = Colormap(
    [
        (0, 0.8, 1, 1),
        (0, 0.2, 1, 0.8),
        (0, 0, 1, 0),
        (1, 0, 0, 0),
        (1, 0.1, 0, 0.8),
        (1, 1, 0.3, 1),
    ],
    controls=[0, 0.375, 0.4999, 0.5001, 0.625, 1],
    name="patch weights",
)


class InspectorPanel(Panel):
    """`pixel` is the one that was last clicked, and `layers` show its weights."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Inspect", "Inspect the last pixel, or the view's middle.")
        self.form.add(Note(_INTRODUCTION))
        self.image = self.form.add(ImageChoice(self, "The noisy image."))
        self.method = self.form.add(MethodChoice(WEIGHTED_MEANS, "nl_means"))
        self.noise = self.form.add(NoiseChoice())
        self.summary = self.form.add(Note())
        self.pixel: tuple[int, ...] | None = None
        self.layers: list[Any] = []
        self._fit: DenoiseJob | None = None
        self.image.changed.connect(self._on_image)
        self.connect_changes(self._on_settings, self.method, self.noise)
        self.viewer.mouse_drag_callbacks.append(self._on_mouse)
        self.closed.connect(self._on_close)
        self.refresh()

    def prepare(self) -> Task:
        source, stack = self.image.layer, self.image.stack()
        if self._fit is None:
            recipe = Recipe("denoise", self.method.value, noise=self.noise.value)
            self._fit = DenoiseJob(self.viewer, source, stack, recipe)
        fit, pixel = self._fit, self.pixel
        if len(stack.axes.replace("S", "")) != source.ndim:
            raise ValueError("Colour (RGB) is only for a layer that napari shows as RGB.")

        def work(progress: Progress) -> PatchWeights:
            assert pixel is not None
            with start_workers(progress) as workers:
                return weights_at(fit.plan(workers), stack, pixel, workers.part(0))

        def finish(found: PatchWeights) -> None:
            self._show(source, found)
            self.summary.say(f"Pixel {pixel}: {found.describe()}")

        return Task(work, finish, [source])

    def run(self) -> None:
        self.attempt(self._inspect)

    def inspect_at(self, position: Any) -> None:
        """Inspect the pixel at a point of the viewer's world, if the image has one there."""
        source = self.image.layer
        if source is None or self.viewer.dims.ndisplay != 2:
            return
        point = np.array(position)[-source.ndim :] * _to_layer_units(self.viewer, source)
        pixel = np.round(source.world_to_data(point)).astype(int)
        if ((pixel >= 0) & (pixel < source.level_shapes[0][: source.ndim])).all():
            self.pixel = tuple(pixel.tolist())
            self.run()

    def _inspect(self) -> None:
        if self.pixel is None and (source := self.image.layer) is not None:
            view = visible_region(self.viewer, source)[: source.ndim]
            self.pixel = tuple((side.start + side.stop) // 2 for side in view)
        self.start(self.prepare())

    def _on_mouse(self, _: Any, event: Any) -> Iterator[None]:
        """A press and release in one place is a click; anything else pans the view."""
        position, pressed, dragged = event.position, np.array(event.pos), event.button != 1
        yield
        while event.type == "mouse_move":
            dragged |= np.abs(event.pos - pressed).max() > _CLICK_PIXELS
            yield
        if not dragged:
            self.inspect_at(position)

    def _show(self, source: Any, found: PatchWeights) -> None:
        # napari draws no outline along the edge of an array, so each gets a margin.
        margins = [int(role in "YX") for role in self.image.axes.replace("S", "")]
        region = tuple(
            slice(s.start - m, s.stop + m) for s, m in zip(found.region, margins, strict=True)
        )
        zone, patch, weights = (
            np.pad(each, np.transpose([margins] * 2))
            for each in (found.zone, found.patch, found.weights)
        )

        def options() -> dict[str, Any]:
            return placement(source, region) | {"metadata": {TEMPORARY_KEY: True}}

        # The patch's own weight can dwarf the rest, so the second largest sets the scale.
        sizes = np.sort(np.abs(found.weights), axis=None)
        reach = max(float(sizes[-2:][0]), 1e-3)
        selected = set(self.viewer.layers.selection) - set(self.layers)
        self._remove_layers()
        self.layers = [
            Image(
                weights,
                name="Patch weights",
                rgb=False,
                colormap=_WEIGHT_COLOURS,
                contrast_limits=(-reach, reach),
                **options(),
            ),
            # On top, since large weights are opaque.
            _outline(zone, "Search zone", "lime", options()),
            _outline(patch, "Patch", "magenta", options()),
        ]
        self.viewer.layers.extend(self.layers)
        self.viewer.layers.selection = selected

    def _remove_layers(self) -> None:
        layers, self.layers = self.layers, []
        for layer in layers:
            remove_layer(self.viewer, layer)

    def _on_image(self) -> None:
        self.pixel = None
        self.runner.cancel()
        self._on_settings()

    def _on_settings(self) -> None:
        self._fit = None
        self.refresh()
        if self.pixel is not None:
            self.run()

    def _on_close(self) -> None:
        if self._on_mouse in self.viewer.mouse_drag_callbacks:
            self.viewer.mouse_drag_callbacks.remove(self._on_mouse)


def _outline(mask: Any, name: str, colour: str, options: dict[str, Any]) -> Labels:
    colours = DirectLabelColormap(color_dict={1: colour, None: "transparent"})
    layer = Labels(mask.astype(np.uint8), name=name, colormap=colours, opacity=0.5, **options)
    layer.contour = 1
    return layer

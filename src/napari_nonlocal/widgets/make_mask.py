"""The "Make mask" widget: finds the pixels to fill, as a Labels layer that can be edited."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import psutil
from magicgui.widgets import CheckBox, ComboBox, SpinBox

from napari_nonlocal.core.placement import to_world
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.inpainting import masks
from napari_nonlocal.inpainting.drawn_masks import mask_of
from napari_nonlocal.inpainting.hot_pixels import hot_pixel_map
from napari_nonlocal.widgets.destination import in_bytes
from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.layers import METADATA_KEY, placement
from napari_nonlocal.widgets.mask_choice import MaskChoice
from napari_nonlocal.widgets.panel import Panel, Task
from napari_nonlocal.widgets.settings import NumberBox

HOT, SATURATED, NAN, VALUE, RANDOM, DRAWN = KINDS = (
    "Hot pixels",
    "Saturated pixels",
    "NaN",
    "A given value",
    "A random sampling",
    "Another layer",
)
_THRESHOLD_HELP = "How far a pixel must stand out, in deviations of the noise. Lower finds more."
_SATURATED_ADVICE = "Leave them out of measurements: filling cannot restore their brightness."
_REPEAT_HELP = "For dust that you marked in one frame or slice, but that lies in them all."
_GROW_HELP = "Add this many pixels all around, such as the halo of a speck of dust."


class MakeMaskPanel(Panel):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Make mask", "Add a Labels layer with what is found.")
        add = self.form.add
        self.image = add(ImageChoice(self, "The image to search. It is not changed.", z_step=False))
        self.kind = add(ComboBox(choices=KINDS, tooltip="Which pixels to mask."), "Find")
        self.threshold = add(NumberBox(1, 1000, _THRESHOLD_HELP, 6), "Threshold")
        self.dead = add(CheckBox(text="Dead pixels too", value=True, tooltip="Find dark ones too."))
        self.value = add(NumberBox(-1e12, 1e12, "The value that missing pixels have.", 0), "Value")
        self.known = add(NumberBox(0.1, 100, "The share of the pixels to keep.", 20), "Keep")
        self.known.setSuffix(" %")
        self.seed = add(SpinBox(max=10**9, tooltip="Another seed gives another sampling."), "Seed")
        self.drawn = add(MaskChoice(self, self.image, "Labels, shapes or points."), "Layer")
        self.repeat = add(CheckBox(text="Repeat in every plane", tooltip=_REPEAT_HELP))
        self.grow = add(SpinBox(max=200, tooltip=_GROW_HELP), "Grow by (pixels)")
        self.connect_changes(self._on_change, self.image, self.kind, self.drawn)
        self._on_change()

    def prepare(self) -> Task:
        layer, stack, kind = self.image.layer, self.image.stack(), self.kind.value
        find, pixels = self._finder(stack), self.grow.value
        if kind not in (HOT, DRAWN):
            _check_room(stack.data.shape)

        def work(progress: Progress) -> Any:
            with start_workers(progress) as workers:
                found = masks.grow_mask(find(workers), pixels, axes=stack.axes)
            return found.any(axis=-1) if layer.rgb else found

        def finish(found: Any) -> str:
            if not found.any():
                return "Nothing was found."
            _add_mask(self.viewer, layer, found, kind)
            advice = _SATURATED_ADVICE if kind == SATURATED else "Edit them with napari's brush."
            return f"Masked {np.count_nonzero(found):,} pixels. {advice}"

        return Task(work, finish, [layer])

    def _finder(self, stack: Stack) -> Callable[[Workers], Any]:
        """What gives the mask, with length 1 along the axes where it repeats."""
        threshold, dead, value = self.threshold.value, self.dead.value, self.value.value
        known, seed, data = self.known.value / 100, self.seed.value, stack.data
        if self.kind.value == DRAWN:
            if self.drawn.value is None:
                raise ValueError("Add a Labels, Shapes or Points layer.")
            drawn = mask_of(self.drawn.value, self.image.layer)
            _check_room(drawn.shape)
            across = [axis for axis, role in enumerate(stack.axes) if role not in "YX"]
            merged = tuple(across) if self.repeat.value else ()
            return lambda _: np.any(drawn, axis=merged, keepdims=True)
        # A scanner visits the same pixels in every channel.
        scanned = [1 if role in "CS" else n for role, n in zip(stack.axes, data.shape, strict=True)]
        finders: dict[str, Callable[[Workers], Any]] = {
            HOT: lambda workers: hot_pixel_map(stack, threshold, dead, workers),
            SATURATED: lambda _: masks.saturation_mask(data, axes=stack.axes),
            NAN: lambda _: masks.nan_mask(data),
            VALUE: lambda _: _in_all_colours(masks.value_mask(data, value), stack.axes),
            RANDOM: lambda _: masks.random_mask(scanned, known, seed=seed),
        }
        return finders[self.kind.value]

    def _on_change(self) -> None:
        owners = {
            HOT: (self.threshold, self.dead),
            VALUE: (self.value,),
            DRAWN: (self.drawn, self.repeat),
        }
        for kind, controls in (owners | {RANDOM: (self.known, self.seed)}).items():
            for control in controls:
                self.form.show_row(control, kind == self.kind.value)
        self.refresh()


def _in_all_colours(mask: Any, axes: str) -> Any:
    """Pure red is not missing, though its green and blue are 0."""
    if "S" not in axes:
        return mask
    return np.take(mask, range(min(mask.shape[axes.index("S")], 3)), axes.index("S")).all(
        axes.index("S"), keepdims=True
    )


def _check_room(shape: tuple[int, ...]) -> None:
    if (needed := 3 * math.prod(shape)) > psutil.virtual_memory().available:
        raise ValueError(
            f"An editable mask of this image needs {in_bytes(needed)} of memory. "
            "Use the command line, whose --mask takes a rule."
        )


def _add_mask(viewer: Any, image: Any, found: Any, kind: str) -> None:
    """One that is the same in all frames lacks their axis, so that an edit applies to them all."""
    first = next((a for a, length in enumerate(found.shape[:-2]) if length > 1), found.ndim - 2)
    shape = Stack.of(image).data.shape[first : image.ndim]
    _check_room(shape)
    place = placement(image)
    if first:
        place = {name: place[name][first:] for name in ("units", "axis_labels")}
        place["affine"] = to_world(image)[first:, first:]
    labels = np.broadcast_to(found.reshape(found.shape[first:]), shape).astype(np.uint8, order="C")
    metadata = {METADATA_KEY: {"mask": kind}}
    viewer.add_labels(labels, name=f"{image.name} mask", metadata=metadata, **place)

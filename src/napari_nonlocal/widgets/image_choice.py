"""Choosing an image layer, and the role of each of its axes."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Sequence
from typing import Any

from magicgui.widgets import ComboBox
from napari.layers import Image
from qtpy.QtCore import QSignalBlocker, Signal

from napari_nonlocal.core.axes import checked_axes, voxel_size
from napari_nonlocal.core.stack import Stack, full_resolution
from napari_nonlocal.widgets.calibration import calibrated
from napari_nonlocal.widgets.form import Form, Note
from napari_nonlocal.widgets.layers import LayerChoice
from napari_nonlocal.widgets.panel import Panel
from napari_nonlocal.widgets.settings import NumberBox

_ROLES = [
    ("Depth (Z)", "Z"),
    ("Time (T)", "T"),
    ("Channels (C)", "C"),
    ("Separate images", "Q"),
    ("Rows (Y)", "Y"),
    ("Columns (X)", "X"),
    ("Colour (RGB)", "S"),
]
_ROLE_HELP = (
    "What this axis is. Depth is processed in 3D, and colours together. "
    "Channels, time points and separate images are processed one by one."
)
_STEP_HELP = "The distance between slices divided by the width of a pixel: 3 for 0.3 µm and 0.1 µm."
_UNNAMED = "Is this a z-stack? Set its axis to Depth, so that slices help each other."


class ImageChoice(Form):
    """An image layer, with its axes' roles and its Z step: guessed, shown and editable."""

    changed = Signal()

    def __init__(
        self, panel: Panel, tooltip: str = "The image to work on.", z_step: bool = True
    ) -> None:
        super().__init__()
        self._offers_z_step = z_step
        self.choice = self.add(LayerChoice(panel, Image, tooltip), "Image")
        self._role_form = self.add(Form())
        self.roles: list[ComboBox] = []
        self.z_step = self.add(NumberBox(1e-3, 1e4, _STEP_HELP), "Z step")
        self.z_step.setSuffix(" × pixel")
        self._hint = self.add(Note())
        self._scale: list[float] = []
        self._basis: tuple[Any, ...] = ()
        self._guess()
        self.choice.changed.connect(self._guess)
        self.z_step.changed.connect(self._announce)
        panel.watch(panel.viewer.layers.events, self._on_layer_event)

    @property
    def layer(self) -> Any:
        return self.choice.value

    @property
    def axes(self) -> str:
        return "".join(role.value for role in self.roles)

    def adopt(self, axes: str | None, spacing: Sequence[float] | None = None) -> None:
        """Take a recipe's axes and voxel size, where it has them."""
        shape = Stack.of(self._chosen()).data.shape
        if axes is not None:
            checked = checked_axes(axes, shape)
            for control, role in zip(self.roles, checked, strict=True):
                with control.changed.blocked():
                    control.value = role
            self._on_role()
        if spacing is not None and "Z" in self.axes:
            depth, _, width = voxel_size(spacing, self.axes)
            if not math.isclose(depth / width, self._own_z_step(), abs_tol=1e-3):
                self.z_step.value = depth / width

    def stack(self) -> Stack:
        """The chosen image, not loaded, or a ValueError that says what is wrong with the choice."""
        layer, axes = self._chosen(), self.axes
        if not axes:
            return Stack.of(layer)
        if "Y" not in axes or "X" not in axes or any(axes.count(role) > 1 for role in "TCZYXS"):
            raise ValueError("Set one axis to Rows and one to Columns, and give no role twice.")
        spacing = list(self._scale)
        if "Z" in axes and self.z_step.value != self._own_z_step():
            spacing[axes.index("Z")] = self.z_step.value * spacing[axes.index("X")]
        return Stack.of(layer, axes, spacing)

    def _chosen(self) -> Any:
        if self.layer is None:
            raise ValueError("Open an image, or one from File > Open Sample.")
        return self.layer

    def _guess(self) -> None:
        self._role_form.clear()
        self.roles = []
        self._basis = _basis(self.layer)
        # What is no image at all is refused by `stack`, where the reason can be shown.
        with contextlib.suppress(ValueError):
            image = calibrated(self._chosen())
            steps = dict(
                zip((r for r in image.axes if r in "ZYX"), image.spacing or (), strict=False)
            )
            # An axis that the file gives no length is as fine as X, should it become Z.
            unscaled = all(self.layer.scale == 1)
            own = [*abs(self.layer.scale) * (steps.get("X", 1) if unscaled else 1), 1.0]
            self._scale = [steps.get(role, own[axis]) for axis, role in enumerate(image.axes)]
            for number, (role, length) in enumerate(zip(image.axes, image.data.shape, strict=True)):
                control = ComboBox(choices=_ROLES, value=role, tooltip=_ROLE_HELP)
                control.changed.connect(self._on_role)
                self.roles.append(self._role_form.add(control, f"Axis {number} ({length})"))
        self.show_row(self._role_form, len(self.roles) > 2)
        self._on_role()

    def _own_z_step(self) -> float:
        sizes = dict(zip(self.axes, self._scale, strict=False))
        return round(sizes.get("Z", 1) / sizes.get("X", 1), 3)

    def _on_role(self) -> None:
        with QSignalBlocker(self.z_step):
            self.z_step.value = self._own_z_step()
        self.show_row(self.z_step, self._offers_z_step and "Z" in self.axes)
        self._hint.say(_UNNAMED if "Q" in self.axes and "Z" not in self.axes else "")
        self._announce()

    def _announce(self) -> None:
        self.changed.emit()

    def _on_layer_event(self, event: Any) -> None:
        if event.type in ("data", "scale", "axis_labels") and event.sources[0] is self.layer:
            if _basis(self.layer) != self._basis:
                self._guess()
            else:
                self._announce()


def _basis(layer: Any) -> tuple[Any, ...]:
    """What the guess rests on."""
    if layer is None:
        return ()
    return full_resolution(layer).shape, tuple(layer.scale), tuple(layer.axis_labels)

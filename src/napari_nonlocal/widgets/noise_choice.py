"""Choosing between estimated noise and values that the user knows."""

from __future__ import annotations

from typing import Any

from magicgui.widgets import ComboBox
from qtpy.QtCore import Signal

from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.widgets.form import Form
from napari_nonlocal.widgets.settings import NumberBox

ESTIMATED, DEVIATION, CAMERA = "Estimate from the image", "Known deviation", "Known camera"
LOADED = "As in the recipe"
_LARGEST = 1e9


class NoiseChoice(Form):
    """`value` is what `denoise` takes as `noise`."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.source = ComboBox(
            choices=[ESTIMATED, DEVIATION, CAMERA],
            tooltip="Where the size of the noise comes from. The estimate suits most images.",
        )
        self.deviation = NumberBox(0, _LARGEST, "The noise's standard deviation, in counts.")
        self.gain = NumberBox(0, _LARGEST, "Counts for each photon that is detected.")
        self.offset = NumberBox(-_LARGEST, _LARGEST, "The mean of a dark frame, in counts.", 100)
        self.read_noise = NumberBox(0, _LARGEST, "The deviation of a dark frame, in counts.")
        self._loaded: Any = None
        for control, label in (
            (self.source, "Noise"),
            (self.deviation, "Deviation"),
            (self.gain, "Gain"),
            (self.offset, "Offset"),
            (self.read_noise, "Read noise"),
        ):
            self.add(control, label).changed.connect(self._on_change)
        self._on_change()

    @property
    def value(self) -> Any:
        if self.source.value == CAMERA:
            return NoiseModel.from_camera(self.gain.value, self.offset.value, self.read_noise.value)
        return {DEVIATION: self.deviation.value, LOADED: self._loaded}.get(self.source.value)

    @value.setter
    def value(self, noise: Any) -> None:
        if noise is not None:
            self._loaded = noise
            self.source.choices = [ESTIMATED, DEVIATION, CAMERA, LOADED]
        self.source.value = ESTIMATED if noise is None else LOADED
        self._on_change()

    def _on_change(self) -> None:
        self.show_row(self.deviation, self.source.value == DEVIATION)
        for control in (self.gain, self.offset, self.read_noise):
            self.show_row(control, self.source.value == CAMERA)
        self.changed.emit()

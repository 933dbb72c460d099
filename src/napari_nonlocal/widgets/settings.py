"""Controls for a method's settings, generated from its dataclass."""

from __future__ import annotations

import inspect
import math
from typing import Any

from magicgui.widgets import CheckBox, ComboBox, SpinBox
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QDoubleSpinBox

from napari_nonlocal.core.settings import Method, Registry, Setting, settings_of
from napari_nonlocal.widgets.form import Form, Row, native

_LARGEST = 10**9


def summary(method_class: type[Method]) -> str:
    """The line that describes a method to users."""
    return (inspect.getdoc(method_class) or "").partition("\n")[0]


def in_words(name: str) -> str:
    words = name.replace("_", " ")
    return words[:1].upper() + words[1:]


class NumberBox(QDoubleSpinBox):
    """A real number of any size, shown without trailing zeros. `value` is as in magicgui."""

    changed = Signal()

    def __init__(self, low: float, high: float, tooltip: str, value: float = 1.0) -> None:
        super().__init__()
        self.setDecimals(12)
        self.setRange(low, high)
        self.setValue(value)
        self.setToolTip(tooltip)
        self.setStepType(QDoubleSpinBox.StepType.AdaptiveDecimalStepType)
        # A number that is half typed must start no work.
        self.setKeyboardTracking(False)
        self.valueChanged.connect(self.changed)

    @property  # type: ignore[override]
    def value(self) -> float:
        return super().value()

    @value.setter
    def value(self, value: float) -> None:
        self.setValue(value)

    def textFromValue(self, value: float) -> str:
        return self.locale().toString(value, "g", 12).replace(self.locale().groupSeparator(), "")


class _Field(Row):
    """One setting. One that may be None has a box to leave it to the data."""

    changed = Signal()

    def __init__(self, setting: Setting) -> None:
        control = _control(setting)
        automatic = CheckBox(text="auto", tooltip="Choose this from the data.")
        super().__init__(control, *[automatic] * setting.optional)
        self.setting, self.control, self.automatic = setting, control, automatic
        self.setToolTip(setting.help)
        self.value = setting.default
        control.changed.connect(self._on_change)
        automatic.changed.connect(self._on_change)

    @property
    def value(self) -> Any:
        return None if self.automatic.value else self.control.value

    @value.setter
    def value(self, value: Any) -> None:
        self.automatic.value = value is None
        native(self.control).setEnabled(value is not None)
        if value is not None:
            self.control.value = value

    def _on_change(self) -> None:
        native(self.control).setEnabled(not self.automatic.value)
        if self.setting.odd and self.control.value % 2 == 0:
            self.control.value += 1 if self.control.value < self.control.max else -1
        self.changed.emit()


def _control(setting: Setting) -> Any:
    if setting.choices:
        choices = [(in_words(choice), choice) for choice in setting.choices]
        return ComboBox(choices=choices, tooltip=setting.help)
    if setting.kind is bool:
        return CheckBox(text="", tooltip=setting.help)
    low = -_LARGEST if setting.low is None else setting.low
    high = _LARGEST if setting.high is None else setting.high
    if setting.kind is float:
        return NumberBox(low, high, setting.help)
    first = math.ceil(low) | setting.odd
    box = SpinBox(value=first, min=first, max=int(high), step=1 + setting.odd, tooltip=setting.help)
    box.native.setKeyboardTracking(False)
    return box


class SettingsForm(Form):
    """The settings of one method. `value` is an instance of its class."""

    changed = Signal()

    def __init__(self, method: Method) -> None:
        super().__init__()
        self.fields: dict[str, _Field] = {}
        self._class: type[Method] | None = None
        self.value = method

    @property
    def value(self) -> Any:
        assert self._class is not None
        return self._class(**{name: field.value for name, field in self.fields.items()})

    @value.setter
    def value(self, method: Method) -> None:
        self.blockSignals(True)
        if type(method) is not self._class:
            self.clear()
            self._class = type(method)
            self.fields = {each.name: _Field(each) for each in settings_of(self._class)}
            for name, field in self.fields.items():
                self.add(field, in_words(name)).changed.connect(self.changed)
        for name, field in self.fields.items():
            field.value = getattr(method, name)
        self.blockSignals(False)
        self.changed.emit()


class MethodChoice(Form):
    """One of a task's methods, with its settings. `value` is an instance of its class."""

    changed = Signal()

    def __init__(self, methods: Registry[Any], name: str = "auto") -> None:
        super().__init__()
        choices = [(each.title, each) for each in methods.methods.values()]
        self.choice = ComboBox(choices=choices, value=methods.methods[name])
        self.choice.tooltip = summary(self.choice.value)
        self.add(self.choice, "Method")
        self.settings = self.add(SettingsForm(self.choice.value()))
        self.choice.changed.connect(self._on_choice)
        self.settings.changed.connect(self.changed)

    @property
    def value(self) -> Any:
        return self.settings.value

    @value.setter
    def value(self, method: Method) -> None:
        self.choice.value = type(method)
        self.settings.value = method

    def _on_choice(self, method_class: type[Method]) -> None:
        self.choice.tooltip = summary(method_class)
        self.settings.value = method_class()

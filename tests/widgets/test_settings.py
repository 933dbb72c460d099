from dataclasses import dataclass
from typing import Literal

from napari_nonlocal.core.settings import Method, Registry, setting
from napari_nonlocal.widgets.settings import MethodChoice, SettingsForm


@dataclass(frozen=True)
class Varied(Method):
    name, title = "auto", "Varied"
    size: int = setting(7, "An odd size.", low=2, high=21, odd=True)
    width: float | None = setting(None, "A width.", low=0)
    tiny: float = setting(1e-5, "A tolerance.")
    kind: Literal["round", "very_flat"] = setting("round", "A kind.")
    twice: bool = setting(True, "Whether to repeat.")


@dataclass(frozen=True)
class Bare(Method):
    name, title = "bare", "Bare"


def test_settings_pass_through_the_form_unchanged(qapp):
    form = SettingsForm(Varied())
    assert form.value == Varied()
    form.value = other = Varied(size=3, width=1234.5, tiny=-2, kind="very_flat", twice=False)
    assert form.value == other
    form.value = Varied()
    assert form.value == Varied()


def test_the_form_holds_only_allowed_values(qapp):
    form = SettingsForm(Varied())
    form.fields["size"].control.value = 8
    form.fields["width"].automatic.value = False
    assert form.value == Varied(size=9, width=1.0)


def test_choosing_a_method_shows_its_settings(qapp):
    choice, changes = MethodChoice(Registry("task", Varied, Bare), "bare"), []
    choice.changed.connect(lambda: changes.append(choice.value))
    assert choice.value == Bare()
    choice.choice.value = Varied
    choice.settings.fields["twice"].control.value = False
    assert changes == [Varied(), Varied(twice=False)]

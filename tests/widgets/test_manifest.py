from pathlib import Path

import pytest
from npe2 import PluginManifest
from npe2.manifest.utils import import_python_name
from qtpy.QtWidgets import QAbstractButton, QAbstractSlider, QAbstractSpinBox, QComboBox, QScrollBar

from napari_nonlocal.core.stack import layer_axes
from napari_nonlocal.samples import images

MANIFEST = PluginManifest.from_file(Path(__file__).parents[2] / "napari.yaml").contributions
COMMANDS = {command.id: command.python_name for command in MANIFEST.commands}
PANELS = {
    each.display_name: import_python_name(COMMANDS[each.command]) for each in MANIFEST.widgets
}


def test_every_method_in_a_registry_has_a_widget():
    opened = {(each.methods, each.method_name) for each in PANELS.values() if each.methods}
    listed = {(registry, name) for registry, _ in opened for name in registry.methods}
    assert [f"{registry.task}: {name}" for registry, name in listed - opened] == []


def test_the_menu_has_denoise_first_and_single_methods_last():
    single = [panel.method_name != "auto" for panel in PANELS.values()]
    assert single == sorted(single)
    assert next(iter(PANELS)) == "Denoise"


@pytest.mark.parametrize("title", PANELS)
def test_a_widget_explains_itself_and_fits_a_laptop(title, viewer, open_panel):
    panel = open_panel(PANELS[title])
    assert not panel.run_button.enabled
    assert panel.status.text()
    viewer.add_image(images.nuclei((2, 16, 16)).noisy)
    controls = panel.findChildren((QAbstractButton, QAbstractSlider, QAbstractSpinBox, QComboBox))
    for control in controls:
        owner = control
        while owner is not panel and not owner.toolTip():
            owner = owner.parentWidget()
        assert owner.toolTip() or isinstance(control, QScrollBar) or control.isHidden(), control
    assert panel.minimumSizeHint().height() < 400
    assert panel.form.minimumSizeHint().width() < 340


@pytest.mark.parametrize(
    ("key", "axes"),
    [
        ("nuclei", "YX"),
        ("filaments", "YX"),
        ("spots", "YX"),
        ("nuclei_3d", "ZYX"),
        ("movie", "TCYX"),
    ],
)
def test_image_samples_open_with_their_axes(key, axes, viewer):
    truth, noisy = viewer.open_sample("napari-nonlocal", key)
    assert (layer_axes(noisy), noisy.data.dtype, truth.visible) == (axes, "uint16", False)

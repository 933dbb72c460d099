import dask.array as da
import numpy as np
import pytest
import tifffile
from qtpy.QtWidgets import QFileDialog

import napari_nonlocal as nl
from napari_nonlocal.core.boxed import BoxedArray
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.samples import images
from napari_nonlocal.widgets import denoise
from napari_nonlocal.widgets.denoise import DenoisePanel
from napari_nonlocal.widgets.destination import DISK, LAZY
from napari_nonlocal.widgets.layers import METADATA_KEY
from napari_nonlocal.widgets.noise_choice import CAMERA

SAMPLE = images.nuclei((96, 96))
PATIENCE = 300_000


def same(first, second):
    """To 1% of the noise."""
    return np.sqrt(np.mean((np.asarray(first) - second) ** 2)) < 0.05


class Endless(BoxedArray):
    """Noise of any shape, which counts how much of it is read."""

    values_read = 0

    def read(self, box):
        random = np.random.default_rng([side.start for side in box])
        values = random.poisson(50, [side.stop - side.start for side in box])
        self.values_read += values.size
        return values.astype(self.dtype)


def test_one_click_gives_what_the_function_gives(viewer, open_panel, press_run):
    viewer.add_image(SAMPLE.noisy, name="cells")
    press_run(open_panel(DenoisePanel))
    result = viewer.layers["cells denoised"]
    assert same(result.data, nl.denoise(SAMPLE.noisy))
    record = result.metadata[METADATA_KEY]
    assert (record["method"], record["version"]) == ("auto", nl.__version__)
    assert record["noise"][0].slope == pytest.approx(SAMPLE.noise.slope, rel=0.15)
    assert Recipe.parse(record["recipe"]) == Recipe(axes="YX")


def test_a_method_has_its_own_widget_with_its_settings(viewer, open_panel, press_run):
    viewer.add_image(SAMPLE.noisy)
    panel = open_panel(denoise.nl_means)
    panel.method.settings.fields["patch_size"].value = 3
    panel.strength.value = 1.5
    panel.noise.source.value = CAMERA
    panel.noise.gain.value, panel.noise.read_noise.value = 2, 3
    press_run(panel)
    options = {"method": nl.NLMeans(patch_size=3), "strength": 1.5, "noise": SAMPLE.noise}
    assert same(viewer.layers[-1].data, nl.denoise(SAMPLE.noisy, **options))


def test_noise_time_and_memory_are_shown_before_run(viewer, open_panel, qtbot):
    viewer.add_image(SAMPLE.noisy)
    panel = open_panel(denoise.nl_means)
    noise = nl.estimate_noise(SAMPLE.noisy).describe()
    qtbot.waitUntil(lambda: panel.noise_note.text() == noise, timeout=PATIENCE)
    qtbot.waitUntil(lambda: " s and 10 MB" in panel.forecast.text(), timeout=PATIENCE)


def test_axes_and_voxel_size_come_from_the_file(viewer, open_panel, tmp_path):
    calibration = {"axes": "ZCYX", "spacing": 0.5, "unit": "um"}
    stack = np.ones((5, 2, 16, 16), np.uint16)
    tifffile.imwrite(
        tmp_path / "a.tif", stack, imagej=True, resolution=(8, 8), metadata=calibration
    )
    viewer.open(tmp_path / "a.tif", plugin="napari")
    panel = open_panel(DenoisePanel)
    assert (panel.image.axes, panel.image.z_step.value) == ("ZCYX", 4)
    assert panel.recipe().spacing == (0.5, 0.125, 0.125)


def test_a_boolean_layer_is_refused_with_the_reason(viewer, open_panel):
    viewer.add_image(np.ones((8, 8), bool))
    panel = open_panel(DenoisePanel)
    assert not panel.run_button.enabled
    assert "boolean" in panel.status.text()


def test_the_residual_shows_when_too_much_was_removed(viewer, open_panel, press_run):
    noisy = images.spots((96, 96), photons=60).noisy
    viewer.add_image(noisy)
    panel, shares = open_panel(denoise.nl_means), []
    panel.residual.value = True
    for strength in (0.7, 3):
        panel.strength.value = strength
        press_run(panel)
        result, removed = viewer.layers[-2:]
        assert np.allclose(result.data + removed.data, noisy)
        shares.append(removed.metadata[METADATA_KEY]["structure_share"])
    assert shares[0] < 0.01 < 0.03 < shares[1]
    assert "Lower the strength" in panel.status.text()


def test_a_huge_layer_is_refused_in_memory_and_computed_as_viewed(viewer, open_panel, press_run):
    source = Endless((10**9, 64, 64), np.uint16)
    viewer.add_image(source, axis_labels=("t", "y", "x"), contrast_limits=(0, 100))
    panel = open_panel(denoise.nl_means)
    assert not panel.run_button.enabled
    assert DISK in panel.status.text()
    viewer.layers[0].data = source = Endless((10**4, 64, 64), np.uint16)
    panel.destination.kind.value, panel.destination.background.value = LAZY, False
    press_run(panel)
    result = viewer.layers[-1].data
    assert isinstance(result, da.Array)
    assert np.asarray(result[7]).std() < 0.4 * source[7].std()
    assert source.values_read < 0.2 * source.size


def test_recipes_are_saved_and_loaded(viewer, open_panel, tmp_path, monkeypatch, notifications):
    viewer.add_image(np.ones((5, 16, 16)))
    for dialog in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(tmp_path / "a.toml"), ""))
    recipe = Recipe("denoise", nl.NLMeans(patch_size=3), "ZYX", (2.5, 1, 1), 4.0, 4.123, seed=7)
    recipe.save(tmp_path / "a.toml")
    panel = open_panel(DenoisePanel)
    panel.recipes.load_button.native.click()
    (tmp_path / "a.toml").unlink()
    panel.recipes.save_button.native.click()
    assert Recipe.load(tmp_path / "a.toml") == recipe
    (tmp_path / "a.toml").write_text("format = 1\nstrenght = 2")
    panel.recipes.load_button.native.click()
    assert ["strenght" in message for message in notifications] == [True]


@pytest.mark.parametrize("name", ["plain", 'it\'s "odd"\\ <b>'])
def test_the_copied_call_gives_the_same_result(viewer, open_panel, press_run, qapp, name):
    viewer.add_image(images.nuclei((4, 32, 32)).noisy, name=name)
    panel = open_panel(denoise.nl_means)
    panel.image.roles[0].value, panel.image.z_step.value, panel.strength.value = "Z", 3, 0.8
    press_run(panel)
    panel.recipes.copy_button.native.click()
    exec(qapp.clipboard().text(), console := {"viewer": viewer})
    assert same(console["result"], viewer.layers[-1].data)

import dask.array as da
import numpy as np
import pytest
import tifffile
from inpainting.scenes import box, damage, texture
from qtpy.QtWidgets import QFileDialog

import napari_nonlocal as nl
from napari_nonlocal.widgets import inpaint
from napari_nonlocal.widgets.denoise import DenoisePanel
from napari_nonlocal.widgets.destination import DISK, LAZY
from napari_nonlocal.widgets.inpaint import InpaintPanel
from napari_nonlocal.widgets.layers import METADATA_KEY

IMAGE, MASK = texture(40, 48), damage((40, 48))
PATIENCE = 300_000


@pytest.fixture
def panel(viewer, open_panel):
    viewer.add_image(IMAGE, name="cells")
    viewer.add_labels(MASK.astype(np.uint8), name='it\'s "odd"')
    return open_panel(InpaintPanel)


@pytest.mark.parametrize("key", ["hole", "sparse_scan"])
def test_a_sample_is_filled_with_one_click(key, viewer, open_panel, press_run):
    panel = open_panel(InpaintPanel)
    truth, source, mask = viewer.open_sample("napari-nonlocal", key)
    press_run(panel)
    result, missing = viewer.layers[f"{source.name} inpainted"], mask.data > 0
    assert np.median(np.abs(result.data - truth.data)[missing]) < 0.25 * truth.data.std()
    assert result.metadata[METADATA_KEY]["mask"] == mask.name
    assert np.allclose(result.extent.world, source.extent.world)


def test_what_was_invented_is_shown_and_later_strokes_leave_it(viewer, panel, press_run):
    panel.uncertainty.value = True
    press_run(panel)
    panel.mask_choice.value.paint((30, 30), 1)
    result, deviations = nl.inpaint(IMAGE, MASK, return_uncertainty=True)
    assert np.array_equal(viewer.layers["cells inpainted"].data, result)
    assert np.array_equal(viewer.layers["cells uncertainty"].data, deviations)
    np.testing.assert_array_equal(viewer.layers["cells filled"].data, MASK)


@pytest.mark.parametrize("kind", ["In memory", LAZY, DISK])
@pytest.mark.parametrize("axes", ["TYX", "ZYX", "YXS", "multiscale"])
def test_one_plane_of_a_mask_serves_any_image_and_destination(
    axes, kind, viewer, open_panel, press_run, tmp_path
):
    planes = np.stack([IMAGE, IMAGE[::-1], IMAGE[:, ::-1]], axis=-1 if axes == "YXS" else 0)
    if axes == "multiscale":
        levels = [da.from_array(IMAGE, 16), da.from_array(IMAGE[::2, ::2])]
        source, expected = viewer.add_image(levels, name="a"), nl.inpaint(IMAGE, MASK)
    else:
        labels = tuple(axes.lower().replace("s", ""))
        source = viewer.add_image(planes, name="a", rgb=axes == "YXS", axis_labels=labels)
        expected = nl.inpaint(planes, MASK, axes=axes)
    viewer.add_labels(MASK.astype(np.uint8))
    panel = open_panel(InpaintPanel)
    panel.uncertainty.value, panel.destination.background.value = True, False
    panel.destination.kind.value, panel.destination.file.path = kind, tmp_path / "out"
    press_run(panel)
    result, filled = viewer.layers["a inpainted"], viewer.layers["a filled"]
    values = result.data[0] if result.multiscale else result.data
    assert isinstance(values, np.ndarray) == (kind == "In memory")
    np.testing.assert_allclose(values, expected, atol=1e-3)
    assert (filled.ndim, (np.asarray(filled.data) == MASK).all()) == (source.ndim, True)
    assert ("a uncertainty" in viewer.layers) == (kind != DISK)


@pytest.mark.parametrize("kind", ["In memory", LAZY, DISK])
def test_a_mask_too_large_to_copy_is_read_in_parts(
    kind, viewer, panel, press_run, tmp_path, monkeypatch
):
    monkeypatch.setattr("napari_nonlocal.inpainting.drawn_masks._MOST_COPIED", 0)
    panel.destination.background.value = False
    panel.destination.kind.value, panel.destination.file.path = kind, tmp_path / "out"
    press_run(panel)
    np.testing.assert_array_equal(viewer.layers["cells inpainted"].data, nl.inpaint(IMAGE, MASK))
    np.testing.assert_array_equal(viewer.layers["cells filled"].data, MASK)


def test_a_hot_pixel_does_not_leave_the_result_black(viewer, open_panel, press_run):
    viewer.add_image(np.where(MASK, 60_000, IMAGE), name="a")
    viewer.add_labels(MASK.astype(np.uint8))
    press_run(open_panel(InpaintPanel))
    assert viewer.layers["a inpainted"].contrast_limits[1] <= IMAGE.max()


def test_the_preview_follows_the_brush_and_undo(viewer, panel, qtbot):
    def previewed():
        qtbot.waitUntil(lambda: not panel.preview.busy, timeout=PATIENCE)
        return panel.preview.layer.data != IMAGE

    viewer.reset_view()
    panel.preview.box.value = True
    assert np.array_equal(previewed(), MASK)
    labels = panel.mask_choice.value
    labels.paint((30, 30), 1)
    assert np.array_equal(previewed(), labels.data)
    labels.undo()
    assert np.array_equal(previewed(), MASK)
    assert labels.opacity < 0.2
    panel.preview.box.value = False
    assert labels.opacity == 0.7


def test_time_and_memory_are_shown_before_run(panel, qtbot):
    panel.denoise.value = True
    qtbot.waitUntil(lambda: " s and 10 MB" in panel.forecast.text(), timeout=PATIENCE)


def test_the_method_is_compiled_while_there_is_no_image(open_panel, qtbot):
    panel = open_panel(inpaint.exemplar)
    qtbot.waitUntil(lambda: panel.forecast.seconds is not None, timeout=PATIENCE)
    assert not panel.forecast.text()


def test_cancel_adds_nothing(viewer, panel, qtbot):
    panel.run()
    panel.cancel()
    qtbot.waitUntil(lambda: not panel.runner.busy, timeout=PATIENCE)
    assert (len(viewer.layers), panel.status.text()) == (2, "Cancelled.")


def test_a_mask_beside_the_image_gets_a_message(viewer, panel, press_run, notifications):
    panel.mask_choice.value.translate = (100, 0)
    press_run(panel)
    assert ["covers no pixel" in message for message in notifications] == [True]


def test_the_copied_call_gives_the_same_result(viewer, panel, press_run, qapp):
    panel.mask_choice.value.translate = (2, -3)
    panel.method.value, panel.seed.value = nl.Exemplar(patch_size=5), 3
    press_run(panel)
    panel.recipes.copy_button.native.click()
    exec(qapp.clipboard().text(), console := {"viewer": viewer})
    assert np.array_equal(console["result"], viewer.layers["cells inpainted"].data)


def test_a_recipe_is_loaded_and_says_that_its_mask_is_not(panel, tmp_path, monkeypatch):
    for dialog in ("getSaveFileName", "getOpenFileName"):
        monkeypatch.setattr(QFileDialog, dialog, lambda *_: (str(tmp_path / "a.toml"), ""))
    options = {"axes": "YX", "seed": 7, "denoise": True}
    nl.Recipe("inpaint", nl.Variational(2.0), mask="nan", **options).save(tmp_path / "a.toml")
    panel.recipes.load_button.native.click()
    assert "Make mask" in panel.status.text()
    panel.recipes.save_button.native.click()
    assert nl.Recipe.load(tmp_path / "a.toml") == nl.Recipe(
        "inpaint", nl.Variational(2.0), **options
    )


@pytest.mark.parametrize("kind", [DenoisePanel, InpaintPanel])
def test_a_prior_for_other_pixels_is_refused_in_widget_and_console(
    kind, viewer, open_panel, press_run, tmp_path, notifications
):
    tifffile.imwrite(
        tmp_path / "a.tif", IMAGE, imagej=True, resolution=(10, 10), metadata={"unit": "um"}
    )
    viewer.open(tmp_path / "a.tif", plugin="napari")
    viewer.add_labels(box(IMAGE.shape, 5).astype(np.uint8))
    nl.learn_prior([texture(64, 64)], spacing=(0.5, 0.5), patterns=2).save(tmp_path / "prior.npz")
    panel = open_panel(kind)
    assert panel.recipe().spacing is None
    panel.prior.path = tmp_path / "prior.npz"
    press_run(panel)
    assert ["other voxels" in message for message in notifications] == [True]
    with pytest.raises(ValueError, match="other voxels"):
        exec(panel.python(), {"viewer": viewer})

"""Whole jobs, as a microscopist does them in the widgets and in the console."""

import numpy as np
from click.testing import CliRunner
from qtpy.QtWidgets import QFileDialog
from scipy import ndimage
from skimage.filters import threshold_otsu

import napari_nonlocal as nl
from napari_nonlocal.cli.main import main
from napari_nonlocal.samples import damaged, images
from napari_nonlocal.widgets.denoise import DenoisePanel
from napari_nonlocal.widgets.destination import DISK
from napari_nonlocal.widgets.inpaint import InpaintPanel
from napari_nonlocal.widgets.layers import placement
from napari_nonlocal.widgets.learn_prior import SELECTION, LearnPriorPanel
from napari_nonlocal.widgets.make_mask import VALUE, MakeMaskPanel

PATIENCE = 300_000


def error(image, truth):
    return np.sqrt(np.mean((image - truth) ** 2))


def same(first, second):
    """To 1% of the noise."""
    return error(np.asarray(first), second) < 0.05


def test_a_dim_movie_is_previewed_and_its_recipe_run_on_a_folder(
    viewer, open_panel, press_run, qtbot, tmp_path, monkeypatch
):
    movie = images.movie((3, 64, 64))
    (tmp_path / "raw").mkdir()
    for name, data in (("a.tif", movie.noisy), ("b.tif", movie.noisy[::-1])):
        nl.write_image(tmp_path / "raw" / name, nl.CalibratedImage(data, "TCYX"))
    (layer,) = viewer.open(tmp_path / "raw" / "a.tif", plugin="napari")
    panel = open_panel(DenoisePanel)
    assert panel.image.axes == "TCYX"
    qtbot.waitUntil(lambda: "Channel 1: noise" in panel.noise_note.text(), timeout=PATIENCE)

    viewer.dims.current_step = (2, 1, 0, 0)
    panel.strength.value, panel.preview.box.value = 0.9, True
    qtbot.waitUntil(lambda: not panel.preview.busy, timeout=PATIENCE)
    preview = panel.preview.layer.data

    panel.run()
    panel.cancel()
    qtbot.waitUntil(lambda: not panel.runner.busy, timeout=PATIENCE)
    assert list(viewer.layers) == [layer]

    press_run(panel)
    result = viewer.layers[-1].data
    assert error(result, movie.truth) < 0.4 * error(movie.noisy, movie.truth)
    assert same(preview[0, 0], result[2, 1])
    assert same(nl.denoise(layer, axes="TCYX", strength=0.9), result)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: ("movie", ""))
    panel.recipes.save_button.native.click()
    ran = CliRunner().invoke(main, ["run", "movie.toml", "raw", "--output", "clean"])
    assert ran.exit_code == 0, ran.output
    first, second = (nl.read_image(path).data for path in sorted(tmp_path.glob("clean/*.tif")))
    assert same(first, result)
    assert error(second[::-1], movie.truth) < 0.4 * error(movie.noisy, movie.truth)


def test_an_anisotropic_stack_is_denoised_and_segmented_in_place(viewer, open_panel, press_run):
    shape = (10, 48, 48)
    channels = [make(shape, photons=6) for make in (images.nuclei, images.filaments, images.spots)]
    source = viewer.add_image(
        np.stack([channel.noisy for channel in channels], axis=1),
        axis_labels=("z", "c", "y", "x"),
        scale=(0.4, 1, 0.2, 0.2),
        translate=(3, 0, 40, -7),
    )
    press_run(open_panel(DenoisePanel))
    result = viewer.layers[-1]
    assert same(nl.denoise(source), result.data)

    nuclei, truth = result.data[:, :1], channels[0].truth[:, None]
    level = threshold_otsu(truth.ravel())
    labels = viewer.add_labels(ndimage.label(nuclei > level)[0], **placement(result))
    assert np.mean((labels.data > 0) == (truth > level)) > 0.97
    centre = source.data_to_world(np.round(ndimage.center_of_mass(truth > level)))
    assert labels.data[tuple(np.round(labels.world_to_data(centre)).astype(int))] > 0
    assert np.allclose(result.extent.world, source.extent.world)


def test_a_pyramid_goes_to_disk_while_labels_are_painted(viewer, open_panel, qtbot, tmp_path):
    sample = images.nuclei((600, 640))
    calibration = dict.fromkeys("YX", 0.2), dict.fromkeys("YX", "um")
    nl.write_image(tmp_path / "raw.zarr", nl.CalibratedImage(sample.noisy, "YX", *calibration))
    (source,) = viewer.open(tmp_path / "raw.zarr", plugin="napari-nonlocal")
    assert source.multiscale
    labels = viewer.add_labels(np.zeros((600, 640), np.int32), **placement(source))
    panel = open_panel(DenoisePanel)
    panel.method.value = nl.NLMeans()
    panel.destination.kind.value = DISK
    panel.destination.file.path = tmp_path / "clean"
    panel.run()

    def paint():
        labels.paint((300, 300), labels.data.max() + 1)
        return not panel.runner.busy

    qtbot.waitUntil(paint, timeout=PATIENCE)
    assert labels.data.max() > 1
    result, stored = viewer.layers[-1], nl.read_image(tmp_path / "clean.zarr")
    assert result.multiscale
    assert (stored.scale["X"], stored.units["X"]) == (0.2, "micrometer")
    assert nl.Recipe.load(tmp_path / "clean.zarr").method == nl.NLMeans()
    assert same(result.data[0], stored.data)
    assert same(nl.denoise(source, method="nl_means"), stored.data)
    assert error(stored.data, sample.truth) < 0.4 * error(sample.noisy, sample.truth)


def test_a_scratch_is_drawn_over_and_filled(viewer, open_panel, press_run):
    sample, (rows, columns) = images.filaments((96, 96), photons=400), np.indices((96, 96))
    scratch = np.abs(rows - 20 - columns / 2) < 1.5
    source = viewer.add_image(np.where(scratch, 0, sample.noisy), scale=(0.2, 0.2), name="cells")
    panel = open_panel(InpaintPanel)
    shapes = viewer.add_shapes()
    assert "Mark what to fill" in panel.status.text()
    shapes.add_lines(0.2 * np.array([[19, -2], [69, 98]]), edge_width=0.8)
    press_run(panel)
    result, filled = viewer.layers["cells inpainted"].data, viewer.layers["cells filled"].data > 0
    assert filled[scratch].all()
    assert filled.sum() < 2 * scratch.sum()
    assert np.array_equal(result[~filled], source.data[~filled])
    assert error(result[scratch], sample.truth[scratch]) < 0.25 * sample.truth[scratch].std()
    assert same(nl.inpaint(source, shapes), result)


def test_a_sparse_scan_is_rebuilt_with_a_prior_from_five_images(
    viewer, open_panel, press_run, tmp_path
):
    examples = [
        viewer.add_image(images.filaments((96, 96), photons=400, background=20, seed=seed).truth)
        for seed in range(1, 6)
    ]
    learning = open_panel(LearnPriorPanel)
    learning.source.value, learning.patterns.value = SELECTION, 32
    viewer.layers.select_all()
    press_run(learning)
    learning.save(tmp_path / "prior.npz")

    sample, missing = damaged.sparse_scan((96, 96))
    scan = viewer.add_image(np.where(missing, 0, sample.noisy), name="scan")
    masking = open_panel(MakeMaskPanel)
    masking.kind.value = VALUE
    press_run(masking)
    panel = open_panel(InpaintPanel)
    panel.method.value, panel.prior.path = nl.InpaintTreePrior(), tmp_path / "prior.npz"
    press_run(panel)
    result = viewer.layers["scan inpainted"].data
    general = nl.inpaint(scan, viewer.layers["scan mask"], method="tree_prior")
    assert error(result, sample.truth) < 0.95 * error(general, sample.truth)

    prior = nl.learn_prior(examples, patterns=32)
    assert same(nl.inpaint(scan, nl.value_mask(scan, 0), method="tree_prior", prior=prior), result)


def test_a_recipe_takes_a_mask_layer_where_it_is_seen(viewer):
    image = viewer.add_image(images.nuclei((48, 48)).noisy)
    labels = viewer.add_labels(np.ones((3, 4), np.uint8), translate=(20, 30))
    result = nl.run_recipe(nl.Recipe("inpaint"), image, mask=labels)
    assert np.argwhere(result != image.data).mean(axis=0).tolist() == [21, 31.5]

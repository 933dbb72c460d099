import numpy as np
import pytest
import trimesh
from qtpy.QtWidgets import QApplication
from surfaces import shapes

import napari_nonlocal as nl
from napari_nonlocal.widgets import surface
from napari_nonlocal.widgets.layers import METADATA_KEY

PLUGIN = "napari-nonlocal"
VOLUME = 4000 * np.pi / 3


def in_world(layer, data):
    return np.array([layer.data_to_world(point) for point in data[::20]])


@pytest.fixture(autouse=True)
def _plugins():
    from napari.plugins import _initialize_plugins

    _initialize_plugins()


def test_a_transformed_layer_is_measured_in_world_units(viewer, open_panel, press_run):
    scale = np.array([2, 0.5, 0.5])
    source = viewer.add_points(
        shapes.sphere(1000) / scale, scale=scale, translate=(5, 6, 7), rotate=30, units="um"
    )
    panel = open_panel(surface.apss)
    press_run(panel)
    layer = viewer.layers[-1]
    radii = np.linalg.norm(in_world(layer, layer.vertices) - (5, 6, 7), axis=1)
    np.testing.assert_allclose(radii, 10, atol=0.3)
    assert layer.units == source.units
    assert layer.metadata["parts"][0]["volume"] == pytest.approx(VOLUME, rel=0.02)
    assert "µm³" in panel.status.text()
    assert nl.Recipe.parse(layer.metadata[METADATA_KEY]["recipe"]).method == nl.APSS()
    panel.by_support.value = True
    np.testing.assert_array_equal(layer.vertex_values, layer.features["support"])


@pytest.mark.filterwarnings("ignore:Inconsistent units")
def test_times_keep_their_place_and_mixed_units_are_joined(viewer, open_panel, press_run):
    frames = [np.insert(shapes.sphere(300) * (1e-3, 1, 1), 0, time, axis=1) for time in (0, 1)]
    viewer.add_points(np.vstack(frames), scale=(30, 1, 1, 1), units=("s", "um", "nm", "nm"))
    panel = open_panel(surface.SurfacePanel)
    press_run(panel)
    layer = viewer.layers[-1]
    assert set(in_world(layer, layer.vertices)[:, 0]) == {0, 30}
    assert panel.table["Time"] == ["0", "1"]
    assert list(map(float, panel.table["Volume (nm³)"])) == pytest.approx([VOLUME] * 2, rel=0.02)


def test_denoised_points_keep_their_features(viewer, open_panel, press_run):
    points = np.vstack([shapes.sphere(1000), [[40, 0, 0]]])
    viewer.add_points(points, features={"number": np.arange(1001)})
    press_run(open_panel(surface.DenoisePointsPanel))
    layer = viewer.layers[-1]
    assert 990 < len(layer.data) <= 1000
    moves = layer.features[["nz", "ny", "nx"]].to_numpy() * layer.features[["residual"]].to_numpy()
    np.testing.assert_allclose(layer.data + moves, points[layer.features["number"]], atol=0.15)


def test_unusable_layers_say_why(viewer, open_panel, press_run):
    panel = open_panel(surface.SurfacePanel)
    assert "Open a point cloud" in panel.status.text()
    viewer.add_points(np.ones((20, 2)))
    assert "2D" in panel.status.text()
    assert not panel.run_button.enabled
    panel.points.value = viewer.add_points(shapes.sphere(50), axis_labels=("t", "y", "x"))
    assert "(t, z, y, x)" in panel.status.text()
    clicked = shapes.clicked_ellipsoid()
    panel.points.value = viewer.add_points(clicked[:3])
    assert "at least 10" in panel.status.text()
    assert not panel.run_button.enabled
    panel.points.value.add(clicked[3:])
    press_run(panel)
    assert "volume" in panel.status.text()


@pytest.mark.parametrize("panel_class", [surface.SurfacePanel, surface.DenoisePointsPanel])
def test_cancel_and_deleting_the_points_add_nothing(viewer, open_panel, qtbot, panel_class):
    viewer.add_points(shapes.sphere())
    panel = open_panel(panel_class)
    for stop, left in ((panel.cancel, 1), (viewer.layers.clear, 0)):
        panel.run()
        stop()
        qtbot.waitUntil(lambda: not panel.runner.busy, timeout=300_000)
        assert len(viewer.layers) == left


def test_a_localisation_table_becomes_a_measured_mesh(viewer, open_panel, press_run, tmp_path):
    centre = np.array([20_000, 9000, 0])
    rows = centre + 50 * shapes.sphere(1500, noise=(0.15, 0.15, 0.4)) * (1.5, 1, 1)
    volume = 1.5 * 50**3 * VOLUME
    header = '"x [nm]","y [nm]","z [nm]"'
    np.savetxt(tmp_path / "cell.csv", rows, delimiter=",", header=header, comments="")
    viewer.open(tmp_path / "cell.csv", plugin=PLUGIN)
    panel = open_panel(surface.SurfacePanel)
    press_run(panel)
    assert "nm³" in panel.status.text()
    (path,) = viewer.layers[-1].save(str(tmp_path / "cell.stl"))
    mesh = trimesh.load(path)
    assert mesh.is_watertight
    assert mesh.volume == pytest.approx(volume, rel=0.02)
    np.testing.assert_allclose(mesh.bounds - centre, np.outer((-1, 1), (750, 500, 500)), atol=30)

    panel.recipes.copy_button.native.click()
    console = {"viewer": viewer}
    exec(QApplication.clipboard().text(), console)
    assert console["result"].volume == pytest.approx(mesh.volume, rel=1e-4)
    (path,) = nl.write_surface(tmp_path / "cell.obj", viewer.layers[-1])
    assert trimesh.load(path).volume == pytest.approx(mesh.volume, rel=1e-4)


def test_the_functions_take_a_layer_to_the_world(viewer):
    scale, shift = np.array([30, 2, 0.5, 0.5]), np.array([5, 1e6, 0, 0])
    points = np.insert(shapes.sphere(1000), 0, 60, axis=1)
    layer = viewer.add_points(points / scale, scale=scale, translate=shift)
    (part,) = nl.reconstruct_surface(layer).parts
    assert part.time == (65,)
    assert part.volume == pytest.approx(VOLUME, rel=0.02)
    np.testing.assert_allclose(nl.denoise_points(layer).points, points + shift, atol=0.7)
    with pytest.raises(ValueError, match="not to this image layer"):
        nl.reconstruct_surface(viewer.add_image(np.ones((20, 3))))


@pytest.mark.parametrize("side", [1, -1])
def test_a_layers_normals_turn_with_it(viewer, side):
    features = {"nz": side, "ny": 0, "nx": 0}
    layer = viewer.add_points(shapes.sheet(500), features=features, scale=(-1, 1, 1))
    assert side * shapes.face_normals(nl.reconstruct_surface(layer))[:, 0].sum() < 0


def test_tables_open_and_naparis_own_open_as_before(viewer, tmp_path):
    (tmp_path / "storm.csv").write_text('"frame","x [nm]","y [nm]","z [nm]"\n1,2,3,4\n')
    (layer,) = viewer.open(tmp_path / "storm.csv", plugin=PLUGIN)
    assert layer.data.tolist() == [[4, 3, 2]]
    assert layer.units[0] == "nanometer"
    viewer.layers.clear()
    viewer.add_shapes([[0, 0], [5, 5]]).save(str(tmp_path / "shapes.csv"))
    (own,) = viewer.open(tmp_path / "shapes.csv", plugin=PLUGIN)
    assert own.shape_type == ["rectangle"]


def test_a_surface_is_saved_in_world_units_and_opens_again(viewer, tmp_path):
    box = trimesh.creation.box()
    layer = viewer.add_surface((np.array(box.vertices), np.array(box.faces)), scale=(3, -2, 1))
    (path,) = layer.save(str(tmp_path / "box.ply"), plugin=PLUGIN)
    assert trimesh.load(path).extents.tolist() == [1, 2, 3]
    assert trimesh.load(path).volume == pytest.approx(6)
    (opened,) = viewer.open(path, plugin=PLUGIN)
    assert np.ptp(opened.vertices, axis=0).tolist() == [3, 2, 1]
    assert np.linalg.det(opened.vertices[opened.faces]).sum() / 6 == pytest.approx(6)


def test_a_recipe_runs_on_a_layer_in_world_units(viewer):
    directions = np.random.default_rng(0).normal(size=(1500, 3))
    ball = 10 * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    layer = viewer.add_points(ball / (2, 0.5, 0.5), scale=(2, 0.5, 0.5))
    surface = nl.run_recipe(nl.Recipe("surface", "apss"), layer)
    assert surface.volume == pytest.approx(4 / 3 * np.pi * 1000, rel=0.02)

import numpy as np
import pytest
import trimesh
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
    assert nl.Recipe.parse(layer.metadata[METADATA_KEY]).method == nl.APSS()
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


def test_unusable_layers_say_why(viewer, open_panel, press_run, notifications):
    panel = open_panel(surface.SurfacePanel)
    assert "Open a point cloud" in panel.status.text()
    viewer.add_points(np.ones((20, 2)))
    assert "2D" in panel.status.text()
    assert not panel.run_button.enabled
    panel.points.value = viewer.add_points(np.eye(3))
    press_run(panel)
    assert "at least 10" in notifications[-1]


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

import numpy as np
import pytest

from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.panel import Panel
from napari_nonlocal.widgets.preview import Preview
from napari_nonlocal.widgets.view import visible_region

VALUES = np.arange(3 * 700 * 900, dtype=np.float32).reshape(3, 700, 900)


class Negating(Panel):
    def __init__(self, napari_viewer):
        super().__init__(napari_viewer)
        self.image = self.form.add(ImageChoice(self))
        self.preview = self.form.add(Preview(self, self.prepare_preview))
        self.image.changed.connect(self.preview.invalidate)

    def prepare(self):
        raise ValueError("It only previews.")

    def prepare_preview(self):
        data = self.image.stack().data
        return self.image.layer, lambda region, progress: -data[region]


def look_at(viewer, centre, zoom):
    viewer.scene.camera.center, viewer.scene.camera.zoom = centre, zoom


def test_the_preview_follows_the_view_in_one_layer_that_lies_on_its_source(
    viewer, open_panel, qtbot
):
    source = viewer.add_image(VALUES, scale=(2, 0.5, 0.5), translate=(4, -30, 9), rotate=20)
    preview = open_panel(Negating).preview
    preview.box.value = True
    for plane, zoom in ((0, 0.5), (2, 40), (1, 10)):
        viewer.dims.set_current_step(0, plane)
        look_at(viewer, source.data_to_world((plane, 300, 500)), zoom)
        qtbot.waitUntil(lambda: not preview.busy)
        assert list(viewer.layers) == [source, preview.layer]
        assert np.array_equal(preview.layer.data, -VALUES[visible_region(viewer, source)])
        spot = source.data_to_world((plane, 303, 495))
        voxel = tuple(np.round(preview.layer.world_to_data(spot)).astype(int))
        assert preview.layer.data[voxel] == -VALUES[plane, 303, 495]
    assert viewer.layers.selection.active is source
    source.contrast_limits = (5, 50)
    assert preview.layer.contrast_limits == [5, 50]


@pytest.mark.parametrize("end", ["untick", "delete it", "delete its source", "close", "3D"])
def test_the_preview_goes_away(viewer, open_panel, qtbot, end):
    viewer.add_image(VALUES[:, :20, :20])
    panel = open_panel(Negating)
    panel.preview.box.value = True
    qtbot.waitUntil(lambda: len(viewer.layers) == 2)
    {
        "untick": panel.preview.switch_off,
        "delete it": viewer.layers.pop,
        "delete its source": lambda: viewer.layers.pop(0),
        "close": lambda: panel.setParent(None),
        "3D": lambda: setattr(viewer.dims, "ndisplay", 3),
    }[end]()
    look_at(viewer, (0, 5, 5), 100)
    qtbot.waitUntil(lambda: not panel.preview.busy)
    assert not any("preview" in layer.name for layer in viewer.layers)


def test_the_visible_region_allows_for_levels_units_and_colours(viewer):
    viewer.canvas.size = (100, 200)
    viewer.add_image(np.zeros((8, 8)), units="nm")
    levels = [np.zeros((side, side, 3), np.uint8) for side in (1000, 500)]
    layer = viewer.add_image(levels, multiscale=True, rgb=True, units="um")
    look_at(viewer, (300_000, 400_000), 0.001)
    assert visible_region(viewer, layer) == np.s_[250:351, 300:501, 0:3]
    look_at(viewer, (-900_000, 0), 0.001)
    with pytest.raises(ValueError, match="out of view"):
        visible_region(viewer, layer)


def test_the_canvas_has_opengl_when_the_preview_goes(window, qtbot, monkeypatch):
    """Otherwise the next turn of the 3D view crashes napari."""
    window.add_image(VALUES[:, :20, :20])
    panel = Negating(window)
    qtbot.addWidget(panel)
    panel.preview.box.value = True
    qtbot.waitUntil(lambda: len(window.layers) == 2)
    calls = []
    canvas = window.window._qt_viewer.canvas.native
    monkeypatch.setattr(canvas, "makeCurrent", lambda: calls.append("current"))
    window.layers.events.removing.connect(lambda: calls.append("removing"))
    panel.preview.switch_off()
    assert calls[:2] == ["current", "removing"]


def test_a_slow_fit_does_not_leave_the_preview_partial(viewer, open_panel, qtbot, monkeypatch):
    seconds = iter([100.0])
    monkeypatch.setattr(
        "napari_nonlocal.widgets.preview.timed", lambda work: (work(), next(seconds, 0.01))
    )
    source = viewer.add_image(VALUES[0])
    preview = open_panel(Negating).preview
    preview.box.value = True
    qtbot.waitUntil(lambda: not preview.busy)
    assert np.array_equal(preview.layer.data, -VALUES[0][visible_region(viewer, source)])

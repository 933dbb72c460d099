import threading
import time

import numpy as np
import pytest
from napari.layers import Image

from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.layers import METADATA_KEY, LayerChoice, add_result
from napari_nonlocal.widgets.panel import Panel, Task


class Doubling(Panel):
    """Doubles an image, once `gate` is open."""

    def __init__(self, napari_viewer):
        super().__init__(napari_viewer)
        self.gate, self.error = threading.Event(), None
        self.image = self.form.add(ImageChoice(self))
        self.image.changed.connect(self.refresh)
        self.refresh()

    def prepare(self):
        stack, layer = self.image.stack(), self.image.layer
        gate, error = self.gate, self.error

        def work(progress):
            while not gate.is_set():
                progress(0.5)
                time.sleep(0.005)
            if error:
                raise error
            return 2 * np.asarray(stack.data)

        def finish(result):
            add_result(self.viewer, layer, result, "doubled", stack.axes, {"times": 2})

        return Task(work, finish, [layer])


def jobs():
    return [thread for thread in threading.enumerate() if thread.name.startswith("nonlocal")]


def test_run_is_enabled_only_when_it_can_work(viewer, open_panel):
    panel = open_panel(Doubling)
    assert not panel.run_button.enabled
    assert "Open an image" in panel.status.text()
    panel.attempt(panel.image.stack)
    assert panel.status.text().count("Open an image") == 1
    viewer.add_image(np.ones((3, 8, 9)))
    assert panel.run_button.enabled
    panel.image.roles[0].value = "Y"
    assert not panel.run_button.enabled
    assert "no role twice" in panel.status.text()


def test_a_result_lies_exactly_on_its_source(viewer, open_panel, press_run):
    affine = np.eye(4)
    affine[1, 2:] = 0.3, 7
    source = viewer.add_image(
        np.ones((3, 8, 9)),
        scale=(2, 0.5, 0.4),
        translate=(1, 20, -3),
        rotate=30,
        affine=affine,
        units="um",
        axis_labels=("z", "y", "x"),
        colormap="green",
        contrast_limits=(0, 5),
    )
    panel = open_panel(Doubling)
    panel.gate.set()
    press_run(panel)
    result = viewer.layers[-1]
    assert np.all(result.data == 2)
    assert np.allclose(result.data_to_world((2, 7, 5)), source.data_to_world((2, 7, 5)))
    for name in ("units", "axis_labels", "contrast_limits", "colormap"):
        assert getattr(result, name) == getattr(source, name)
    assert result.affine is not source.affine
    assert result.metadata == {"axes": "ZYX", METADATA_KEY: {"times": 2}}
    assert panel.image.layer is source


def test_a_multiscale_layer_gives_its_full_resolution(viewer, open_panel):
    viewer.add_image([np.ones((32, 32)), np.ones((16, 16))], multiscale=True)
    assert open_panel(Doubling).image.stack().data.shape == (32, 32)


def test_axes_and_z_step_follow_the_layer_and_can_be_edited(viewer, open_panel):
    layer = viewer.add_image(np.ones((5, 8, 9)))
    image = open_panel(Doubling).image
    assert image.axes == "QYX"
    layer.axis_labels, layer.scale = ("z", "y", "x"), (1, 0.3, 0.3)
    assert (image.axes, image.stack().spacing) == ("ZYX", (1, 0.3, 0.3))
    image.z_step.value = 2
    assert image.stack().spacing == (0.6, 0.3, 0.3)
    layer.data = np.ones((2, 5, 8, 9))
    assert len(image.axes) == 4


def test_the_layer_choice_keeps_its_layer_while_others_come_and_go(viewer, open_panel):
    first = viewer.add_image(np.ones((4, 4)), name="first")
    panel = open_panel(Doubling)
    optional = LayerChoice(panel, Image, "Any image.", none="None")
    second = viewer.add_image(np.ones((4, 4)))
    viewer.add_points()
    first.name = "renamed"
    assert (panel.image.layer, panel.image.choice.currentText()) == (first, "renamed")
    assert (optional.value, optional.count()) == (None, 3)
    viewer.layers.remove(first)
    assert panel.image.layer is second


@pytest.mark.parametrize("stop", ["cancel", "delete the layer", "close the widget"])
def test_stopping_adds_nothing_and_leaves_no_thread(viewer, open_panel, qtbot, stop):
    viewer.add_image(np.ones((8, 9)))
    panel = open_panel(Doubling)
    panel.run()
    qtbot.waitUntil(lambda: panel.progress.value() == 50)
    assert not panel.run_button.enabled
    {
        "cancel": panel.cancel_button.native.click,
        "delete the layer": viewer.layers.clear,
        "close the widget": lambda: panel.setParent(None),
    }[stop]()
    qtbot.waitUntil(lambda: not panel.runner.busy)
    assert not jobs()
    assert not any("doubled" in layer.name for layer in viewer.layers)


@pytest.mark.parametrize("how", ["viewer.close", "the window's button"])
def test_closing_the_viewer_stops_the_work(window, qtbot, how):
    window.add_image(np.ones((8, 9)))
    panel = Doubling(window)
    window.window.add_dock_widget(panel)
    panel.run()
    assert jobs()
    window.close() if how == "viewer.close" else panel.window().close()
    qtbot.waitUntil(lambda: not jobs())


@pytest.mark.parametrize("error", [ValueError("Too dark."), RuntimeError("Too dark.")])
def test_an_error_becomes_a_notification(viewer, open_panel, press_run, notifications, error):
    viewer.add_image(np.ones((8, 9)))
    panel = open_panel(Doubling)
    panel.error = error
    panel.gate.set()
    press_run(panel)
    assert notifications == ["Too dark."]
    assert panel.run_button.enabled


def test_a_new_job_drops_the_stale_ones(viewer, open_panel, qtbot):
    runner, results = open_panel(Doubling).runner, []
    gate = threading.Event()
    for number in range(3):
        runner.start(lambda _, number=number: gate.wait() and number, results.append)
    gate.set()
    qtbot.waitUntil(lambda: not runner.busy)
    assert results == [2]

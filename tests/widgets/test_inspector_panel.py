from types import SimpleNamespace

import numpy as np
from denoising.averaging import stripes

import napari_nonlocal as nl
from napari_nonlocal.widgets.inspector import InspectorPanel
from napari_nonlocal.widgets.pac_bayes import PACBayesPanel


def use_mouse(viewer, position, drag=0):
    event = SimpleNamespace(position=position, pos=np.zeros(2), button=1, type="mouse_press")
    gesture = viewer.mouse_drag_callbacks[-1](viewer, event)
    for event.type, event.pos in [
        ("mouse_press", np.zeros(2)),
        ("mouse_move", np.full(2, drag)),
        ("mouse_release", np.full(2, drag)),
    ]:
        next(gesture, None)


def test_a_click_shows_the_weights_on_the_pixel(viewer, open_panel, qtbot):
    noisy, _ = stripes((3, 50, 60))
    source = viewer.add_image(noisy, scale=(1, 0.5, 0.25), translate=(0, 7, -3), rotate=20)
    panel = open_panel(InspectorPanel)
    use_mouse(viewer, source.data_to_world((1, 20, 30)), drag=30)
    use_mouse(viewer, source.data_to_world((1, 20, 300)))
    assert panel.pixel is None
    use_mouse(viewer, source.data_to_world((1, 20, 30)))
    qtbot.waitUntil(lambda: not panel.runner.busy, timeout=300_000)
    shown = viewer.layers["Patch weights"]
    np.testing.assert_array_equal(
        shown.data[:, 1:-1, 1:-1], nl.inspect_weights(noisy, (1, 20, 30)).weights
    )
    for layer in panel.layers:
        np.testing.assert_allclose(
            layer.data_to_world((0, 11, 11)), source.data_to_world((1, 20, 30))
        )
    assert "(1, 20, 30)" in panel.summary.text()

    panel.method.value = nl.Gaussian(1)
    qtbot.waitUntil(lambda: not panel.runner.busy, timeout=300_000)
    assert viewer.layers["Search zone"].data.shape == (1, 7, 11)
    assert len(viewer.layers) == 4
    assert panel.image.layer is viewer.layers.selection.active is source
    panel.setParent(None)
    assert panel._on_mouse not in viewer.mouse_drag_callbacks


def test_the_button_inspects_the_middle_of_an_rgb_view(viewer, open_panel, press_run):
    viewer.add_image(np.moveaxis(stripes((3, 40, 40))[0], 0, -1).clip(0, 255).astype(np.uint8))
    panel = open_panel(InspectorPanel)
    press_run(panel)
    assert panel.pixel == (20, 20)
    assert viewer.layers[-1].name == "Patch", "the weights would cover its outline"
    assert viewer.layers["Patch"].data.sum() == 9


def test_pac_bayes_shows_its_sampling_error(viewer, open_panel, qtbot):
    noisy, _ = stripes((32, 32))
    viewer.add_image(noisy)
    panel = open_panel(PACBayesPanel)
    qtbot.waitUntil(lambda: not panel.checker.busy, timeout=300_000)
    assert f"{nl.sampling_error(noisy):.1%} of the noise" in panel.convergence.text()
    panel.method.value = nl.NLMeans()
    assert not panel.convergence.text()

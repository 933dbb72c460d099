import numpy as np
from tree.scenes import blobs

import napari_nonlocal as nl
from napari_nonlocal.widgets.learn_prior import FOLDER, SELECTION, LearnPriorPanel


def test_learns_from_a_layer_shows_the_patterns_and_saves(viewer, open_panel, press_run, tmp_path):
    panel = open_panel(LearnPriorPanel)
    assert not panel.run_button.enabled
    viewer.add_image(blobs((64, 64)), scale=(0.2, 0.2))
    panel.patterns.value = 4
    press_run(panel)
    shown = panel.picture.pixmap().toImage()
    assert shown.pixelColor(0, 0).red() == round(255 * panel.prior.picture()[0, 0])
    assert "4 grey patterns" in panel.status.text()
    panel.save(tmp_path / "prior.npz")
    assert nl.load_prior(tmp_path / "prior.npz").spacing == (0.2, 0.2, 0.2)


def test_learns_from_a_selection_or_a_folder(
    viewer, open_panel, press_run, tmp_path, notifications
):
    panel = open_panel(LearnPriorPanel)
    panel.patterns.value, panel.source.value = 2, SELECTION
    for seed in range(2):
        viewer.add_image(blobs((48, 48), seed))
    press_run(panel)
    from_one = panel.prior.patches
    viewer.layers.select_all()
    press_run(panel)
    assert panel.prior.patches > 1.5 * from_one
    panel.source.value = FOLDER
    assert not panel.run_button.enabled
    panel.folder.value = tmp_path
    press_run(panel)
    assert "holds no TIFF" in notifications[-1]
    np.save(tmp_path / "cells.npy", blobs((48, 48), 1))
    press_run(panel)
    assert panel.prior.patches == from_one

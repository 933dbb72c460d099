import numpy as np
from qtpy.QtWidgets import QFileDialog

import napari_nonlocal as nl
from napari_nonlocal.core.boxed import is_lazy
from napari_nonlocal.io import image_files
from napari_nonlocal.widgets.calibration import calibrated
from napari_nonlocal.widgets.image_files import open_large_tiff


def test_a_large_tiff_opens_lazily_with_its_calibration(viewer, tmp_path, monkeypatch):
    values = np.arange(2 * 3 * 8 * 9, dtype=np.uint16).reshape(2, 3, 8, 9)
    scale, units = {"Z": 2, "Y": 0.5, "X": 0.5}, dict.fromkeys("ZYX", "micrometer")
    image = nl.CalibratedImage(values, "CZYX", scale, units, channel_names=("DNA", "actin"))
    nl.write_image(tmp_path / "cells.ome.tif", image)
    monkeypatch.setattr(image_files, "LAZY_BYTES", 100)
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (tmp_path / "cells.ome.tif", ""))
    open_large_tiff(viewer)
    found = calibrated(viewer.layers["cells"])
    assert is_lazy(found.data)
    assert np.array_equal(found.data, values)
    assert (found.axes, found.scale, found.units) == ("CZYX", scale, units)
    assert found.channel_names == ("DNA", "actin")

"""Every denoiser on each kind of input, and what the widget and the command line add."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measuring import in_new_process, seconds, table
from scaling import tiled_sample

import napari_nonlocal as nl
from napari_nonlocal.denoising.methods import METHODS
from napari_nonlocal.samples.images import filaments, nuclei

FIRST_RESULT = (
    "import numpy, napari_nonlocal as nl;"
    "nl.denoise(numpy.random.default_rng(0).poisson(9, (512, 512)), method={!r})"
)
COMMAND = [sys.executable, "-c", "from napari_nonlocal.cli.main import main; main()"]


def tables(data: Path | None) -> Iterator[str]:
    yield every_method()
    yield overheads()


def inputs() -> dict[str, tuple[np.ndarray, str]]:
    colours = [filaments((512, 512), seed=seed).noisy for seed in range(3)]
    return {
        "256²": (nuclei((256, 256)).noisy, "YX"),
        "4096²": tiled_sample(4096, 4096),
        "25 × 256²": tiled_sample(25, 256, 256),
        "512² RGB": (np.stack(colours, axis=-1), "YXS"),
        "500 × 64²": (nuclei((500 * 64, 64)).noisy.reshape(500, 64, 64), "TYX"),
    }


def every_method() -> str:
    cases, rows = inputs(), []
    for method in METHODS.methods:
        with tempfile.TemporaryDirectory() as cache:
            start = partial(in_new_process, FIRST_RESULT.format(method), NUMBA_CACHE_DIR=cache)
            times = [seconds(start, 1) for _ in range(2)]
        nl.denoise(cases["256²"][0], method=method)
        for image, axes in cases.values():
            call = partial(nl.denoise, image, method=method, axes=axes)
            times.append(seconds(call, 3 if image.size < 1e5 else 1))
        rows.append(
            [f"`{method}`", *(f"{time:.2g}" if time < 10 else f"{time:.0f}" for time in times)]
        )
    return table(
        "Every denoiser",
        "Seconds, with default settings and the noise unknown. The first two columns run from "
        "starting Python to a 512² result: once after installing, when kernels compile, and later.",
        ["Method", "First", "Later", *cases],
        rows,
    )


def overheads() -> str:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from qtpy.QtWidgets import QApplication

    application = QApplication.instance() or QApplication([])
    rows = []
    for name, (image, axes) in inputs().items():
        function = seconds(partial(nl.denoise, image, axes=axes), 2)
        times = function, _through_widget(application, image, axes), _through_command(image, axes)
        rows.append([name, *(f"{time:.2f}" for time in times)])
    return table(
        "Function, widget and command line",
        "Seconds for the default. The widget's run from Run to the new layer, without drawing. The "
        "command's include starting Python, and reading and writing TIFF files.",
        ["Image", "Function", "Widget", "Command line"],
        rows,
    )


def _through_widget(application: object, image: np.ndarray, axes: str) -> float:
    from napari.components import ViewerModel
    from qtpy.QtCore import QEventLoop, QTimer

    from napari_nonlocal.widgets.denoise import DenoisePanel

    viewer, loop = ViewerModel(), QEventLoop(application)
    viewer.add_image(image, rgb="S" in axes, metadata={"axes": axes})
    panel = DenoisePanel(viewer)
    # A user takes a moment to reach for Run.
    QTimer.singleShot(2000, loop.quit)
    loop.exec()
    viewer.layers.events.inserted.connect(lambda _: loop.quit())
    elapsed = seconds(lambda: (panel.run_button.native.click(), loop.exec()), 1)
    panel.close()
    return elapsed


def _through_command(image: np.ndarray, axes: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "in.ome.tif"), Path(folder, "out.ome.tif")
        nl.write_image(source, nl.CalibratedImage(image, axes))
        command = [*COMMAND, "denoise", source, "-o", output]
        return seconds(partial(subprocess.run, command, check=True, capture_output=True), 1)

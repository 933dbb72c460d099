"""How quickly the Denoise widget answers. It needs Qt, but no display."""

import os
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from measuring import table

from napari_nonlocal.samples import images


def tables(data: Path | None) -> Iterator[str]:
    rows = [_row(shape) for shape in ((2048, 2048), (32, 256, 256))]
    yield table(
        "The Denoise widget",
        "Default settings on simulated nuclei, with compiled kernels and without drawing. A "
        "preview's time runs from the change to its first picture, as the median of three.",
        ["Image", "Preview after a pan", "After a new strength", "Cancel", "Forecast", "Run"],
        rows,
    )


def _row(shape: tuple[int, ...]) -> list[str]:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from napari.components import ViewerModel
    from qtpy.QtCore import QEventLoop, QTimer
    from qtpy.QtWidgets import QApplication

    from napari_nonlocal.widgets.denoise import DenoisePanel

    application = QApplication.instance() or QApplication([])

    def seconds(action: Callable[[], object], until: Callable[[], object]) -> float:
        loop, timer, started = QEventLoop(application), QTimer(), time.perf_counter()
        action()
        timer.timeout.connect(lambda: until() and loop.quit())
        timer.start(10)
        loop.exec()
        timer.stop()
        return time.perf_counter() - started

    def previewed(change: Callable[[], object]) -> float:
        before = preview.layer and preview.layer.data
        return seconds(change, lambda: preview.layer and preview.layer.data is not before)

    def pan() -> None:
        camera.center = (*camera.center[:-1], camera.center[-1] + 3)

    def strengthen() -> None:
        panel.strength.value += 0.05

    sample, viewer = images.nuclei(shape), ViewerModel()
    viewer.add_image(sample.noisy, axis_labels=tuple(sample.axes), scale=sample.spacing)
    panel, camera = DenoisePanel(viewer), viewer.scene.camera
    preview = panel.preview
    seconds(lambda: None, lambda: panel.forecast.seconds)
    forecast = panel.forecast.seconds
    run = seconds(panel.run, lambda: not panel.runner.busy)
    seconds(panel.run, lambda: panel.runner.fraction > 0.2)
    cancel = seconds(panel.cancel, lambda: not panel.runner.busy)
    previewed(preview.box.native.click)
    camera.zoom *= 1.2
    answers = [statistics.median(previewed(each) for _ in range(3)) for each in (pan, strengthen)]
    panel.forecast.follow(None)
    seconds(preview.switch_off, lambda: not preview.busy and not panel.forecast.runner.busy)
    times = (f"{each:.2f} s" for each in (*answers, cancel, forecast, run))
    return [" × ".join(map(str, shape)), *times]

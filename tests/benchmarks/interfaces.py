"""Every method on each kind of input, and what the widget and the command line add."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from inpainting import scratches
from measuring import in_new_process, seconds, table
from scaling import tiled_sample

import napari_nonlocal as nl
from napari_nonlocal.io.tasks import TASKS
from napari_nonlocal.samples.clouds import embossed_ball, scatter
from napari_nonlocal.samples.images import filaments, nuclei

START = (
    "import numpy, napari_nonlocal as nl; random = numpy.random.default_rng(0);"
    "image, points = random.poisson(9, (512, 512)), random.normal(size=(5000, 3));"
    "mask = numpy.eye(512); points /= numpy.linalg.norm(points, axis=1, keepdims=True);"
)
STARTING = (
    "The first two columns run from starting Python to a small result: once after installing, "
    "when kernels compile, and later."
)
COMMAND = [sys.executable, "-c", "from napari_nonlocal.cli.main import main; main()"]


def tables(data: Path | None) -> Iterator[str]:
    cases = inputs()
    calls = {name: partial(nl.denoise, x, axes=axes) for name, (x, axes) in cases.items()}
    yield every_method("denoise", "denoiser", "image", calls, "The noise is unknown.")
    calls = {
        name: partial(nl.inpaint, x, mask_for(x, axes), axes=axes)
        for name, (x, axes) in cases.items()
    }
    yield every_method("inpaint", "inpainter", "image, mask", calls, "Each plane has scratches.")
    calls = {f"{n:,} points": partial(nl.reconstruct_surface, cloud(n)) for n in (5000, 200_000)}
    yield every_method("surface", "surface method", "points", calls, "The cloud is a noisy ball.")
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


def mask_for(image: np.ndarray, axes: str) -> np.ndarray:
    """One plane, with a tenth of a small one missing, and less of a large one."""
    side = image.shape[axes.index("X")]
    return np.pad(scratches((min(side, 1024),) * 2), (0, max(side - 1024, 0)))


def cloud(count: int) -> np.ndarray:
    return scatter(embossed_ball(), count, 0.3)


def every_method(task: str, noun: str, arguments: str, calls: dict, note: str) -> str:
    function, rows = TASKS[task].function.__name__, []
    for method in TASKS[task].methods.methods:
        with tempfile.TemporaryDirectory() as cache:
            script = f"{START} nl.{function}({arguments}, method={method!r})"
            start = partial(in_new_process, script, NUMBA_CACHE_DIR=cache)
            times = [seconds(start, 1) for _ in range(2)]
        for call in calls.values():
            once = seconds(run := partial(call, method=method), 1)
            times.append(min(once, seconds(run, 1)) if once < 20 else once)
        rows.append([f"`{method}`", *(f"{t:.2g}" if t < 9.9 else f"{t:.0f}" for t in times)])
    method = f"Seconds, with default settings. {note} {STARTING}"
    return table(f"Every {noun}", method, ["Method", "First", "Later", *calls], rows)


def overheads() -> str:
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from napari.components import ViewerModel
    from qtpy.QtWidgets import QApplication

    from napari_nonlocal.widgets.denoise import DenoisePanel
    from napari_nonlocal.widgets.inpaint import InpaintPanel
    from napari_nonlocal.widgets.surface import SurfacePanel

    application, rows = QApplication.instance() or QApplication([]), []

    def measure(name: str, call: Callable, panel: object, *arguments: object) -> None:
        times = seconds(call, 2), _through_widget(application, panel), _command(*arguments)
        rows.append([name, *(f"{time:.2f}" for time in times)])

    def images() -> Iterator[tuple]:
        yield from (("Denoise", name, *case) for name, case in inputs().items())
        yield "Denoise", "100 × 512²", *tiled_sample(100, 512, 512)
        yield "Inpaint", "2048², 20% known", *tiled_sample(2048, 2048)

    for task, name, image, axes in images():
        with tempfile.TemporaryDirectory() as folder:
            source, holes, out = (Path(folder, f"{n}.ome.tif") for n in ("in", "mask", "out"))
            nl.write_image(source, nl.CalibratedImage(image, axes))
            viewer = ViewerModel()
            viewer.add_image(image, rgb="S" in axes, metadata={"axes": axes})
            if task == "Denoise":
                job = partial(nl.denoise, image, axes=axes), DenoisePanel(viewer), "denoise"
            else:
                mask = nl.random_mask(image.shape).astype(np.uint8)
                nl.write_image(holes, nl.CalibratedImage(mask, axes))
                viewer.add_labels(mask)
                call = partial(nl.inpaint, image, mask)
                job = call, InpaintPanel(viewer), "inpaint", "--mask", holes
            measure(f"{task} {name}", *job, source, "-o", out)
    with tempfile.TemporaryDirectory() as folder:
        points, viewer = cloud(1_000_000), ViewerModel()
        np.savetxt(source := Path(folder, "in.xyz"), points[:, ::-1], "%.4f")
        viewer.add_points(points)
        job = partial(nl.reconstruct_surface, points), SurfacePanel(viewer), "surface"
        measure("Mesh a million points", *job, source, "-o", Path(folder, "out.ply"))
    return table(
        "Function, widget and command line",
        "Seconds for the default. The widget's run from Run to the new layer, without drawing. The "
        "command's include starting Python, and reading and writing files.",
        ["Job", "Function", "Widget", "Command line"],
        rows,
    )


def _through_widget(application: object, panel: object) -> float:
    from qtpy.QtCore import QEventLoop, QTimer

    loop = QEventLoop(application)
    # A user takes a moment to reach for Run.
    QTimer.singleShot(2000, loop.quit)
    loop.exec()
    panel.runner.changed.connect(lambda: panel.runner.busy or loop.quit())
    elapsed = seconds(lambda: (panel.run_button.native.click(), loop.exec()), 1)
    panel.cancel()
    panel.closed.emit()
    return elapsed


def _command(*arguments: object) -> float:
    run = partial(subprocess.run, [*COMMAND, *arguments], check=True, capture_output=True)
    return seconds(run, 1)

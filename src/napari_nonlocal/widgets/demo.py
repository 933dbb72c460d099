"""`napari-nonlocal demo`: a noisy sample and its result, in napari or as a picture."""

import subprocess
import sys
from pathlib import Path

from napari_nonlocal.denoising.api import denoise
from napari_nonlocal.samples import images

PICTURE = Path("napari-nonlocal-demo.png")
# Without a display Qt aborts the process that asks, so another process has to ask.
_TRY_WINDOW = (
    "import napari, qtpy.QtWidgets as qt, sys;"
    "sys.exit(qt.QApplication([]).platformName() in ('offscreen', 'minimal'))"
)


def run_demo() -> None:
    """Open napari on a sample and denoise it; where no window can open, write a picture."""
    if subprocess.run([sys.executable, "-c", _TRY_WINDOW], capture_output=True).returncode == 0:
        open_viewer()
    else:
        print("No window can be opened: that takes a display, and the package's extra 'gui'.")
        print("Denoising a sample. The first run also compiles, for up to half a minute.")
        print(f"Wrote {write_picture(PICTURE).resolve()}")


def write_picture(path: Path) -> Path:
    """Save simulated nuclei before and after denoising, beside the truth."""
    from matplotlib.figure import Figure

    sample = images.nuclei((320, 320))
    panels = {"Noisy": sample.noisy, "Denoised": denoise(sample.noisy), "Truth": sample.truth}
    figure = Figure((10.5, 3.9), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(image, "gray", vmin=sample.truth.min() - 8, vmax=sample.truth.max() + 8)
        axes.set_title(title)
        axes.set_axis_off()
    figure.savefig(path)
    return path


def open_viewer() -> None:
    import napari

    viewer = napari.Viewer()
    truth, _ = viewer.open_sample("napari-nonlocal", "nuclei")
    viewer.layers.remove(truth)
    # The result appears beside the sample, and not over it.
    grid = viewer.canvas.grid
    grid.shape, grid.stride, grid.enabled = (1, -1), 1, True
    viewer.window.resize(1320, 720)
    _, panel = viewer.window.add_plugin_dock_widget("napari-nonlocal", "Denoise")
    panel.run()
    napari.run()

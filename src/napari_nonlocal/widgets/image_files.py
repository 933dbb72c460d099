"""Opening images that napari's own reader cannot, or would load whole."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from napari.viewer import Viewer
from qtpy.QtWidgets import QFileDialog

from napari_nonlocal.io.image import SYMBOLS, CalibratedImage
from napari_nonlocal.io.image_files import TIFF_SUFFIXES, count_images, read_image
from napari_nonlocal.io.ome_zarr import is_zarr
from napari_nonlocal.widgets.samples import LayerData


def zarr_reader(path: str | list[str]) -> Callable[[Any], list[LayerData]] | None:
    return read_layers if isinstance(path, str) and is_zarr(Path(path)) else None


def open_large_tiff(viewer: Viewer) -> None:
    """Ask for a TIFF, and show it with its calibration without loading it."""
    patterns = " ".join(f"*{suffix}" for suffix in TIFF_SUFFIXES)
    name, _ = QFileDialog.getOpenFileName(None, "Open a large TIFF", "", f"TIFF ({patterns})")
    for data, options, _ in read_layers(name) if name else ():
        viewer.add_image(data, **options)


def read_layers(path: str) -> list[LayerData]:
    """A layer for each image in the file, lazy if it is large."""
    count = count_images(Path(path))
    name = Path(path).stem.removesuffix(".ome")
    return [
        _layer(read_image(path, series=series), name if count == 1 else f"{name} {series}")
        for series in range(count)
    ]


def _layer(image: CalibratedImage, name: str) -> LayerData:
    rgb = image.axes.endswith("S") and image.length("S") >= 3
    roles = image.axes[:-1] if rgb else image.axes
    units = [image.units.get(role) for role in roles]
    options = {
        "name": name,
        "rgb": rgb,
        "multiscale": bool(image.coarser),
        "axis_labels": tuple(roles.lower()),
        "scale": [image.scale.get(role, 1) for role in roles],
        "translate": [image.origin.get(role, 0) for role in roles],
        "units": [unit if unit in SYMBOLS else None for unit in units],
        "metadata": {"axes": image.axes, "channel_names": image.channel_names},
    }
    return [image.data, *image.coarser] if image.coarser else image.data, options, "image"

"""What is known of an image layer's axes: from the layer, and else from the file it came from."""

import contextlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_nonlocal.io.image import CalibratedImage
from napari_nonlocal.io.image_files import TIFF_SUFFIXES, read_image
from napari_nonlocal.io.sources import as_image


def calibrated(layer: Any, axes: str | None = None) -> CalibratedImage:
    """A layer's full resolution, not loaded. napari's own readers drop axes and calibration."""
    own = as_image(layer, axes)
    stored = _stored(own.path, own.data.shape)
    if stored is None:
        return own
    unlabelled = axes is None and set(own.axes) <= set("QYX")
    stored = stored.with_axes(None if unlabelled else own.axes)
    image = replace(stored, data=own.data, coarser=(), recipe=None, made_from=None)
    if all(layer.scale == 1):
        return image
    scaled = as_image(layer, image.axes)
    return replace(image, scale=scaled.scale, units=scaled.units, origin=scaled.origin)


def _stored(path: Path | None, shape: tuple[int, ...]) -> CalibratedImage | None:
    if path is not None and path.suffix.lower() in (*TIFF_SUFFIXES, ".zarr"):
        # The file may have moved, or be one that only another plugin reads.
        with contextlib.suppress(ValueError, OSError):
            image = read_image(path, lazy=True, series=0)
            return image if image.data.shape == shape else None
    return None

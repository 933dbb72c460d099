"""Opening images, whatever their format."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from napari_nonlocal.core.whole_files import UNFINISHED
from napari_nonlocal.io import ome_zarr, plain_files
from napari_nonlocal.io.image import CalibratedImage
from napari_nonlocal.io.records import TIFF_SUFFIXES

IMAGE_SUFFIXES = (*TIFF_SUFFIXES, ".png", ".npy", ".zarr")
LAZY_BYTES = 2**28


def read_image(
    path: str | os.PathLike[str], *, lazy: bool | None = None, series: int | None = None
) -> CalibratedImage:
    """Open a TIFF, PNG, NPY or OME-Zarr image, with its axes, calibration and channel names.

    Parameters
    ----------
    path
        A file, or the folder of a Zarr store.
    lazy
        Whether pixels are read only when they are sliced. By default they are, from 256 MB.
        A PNG is always read whole.
    series
        Which image to take, counting from 0, if the file holds several.
    """
    path = Path(path)
    lazy_from = LAZY_BYTES if lazy is None else 0 if lazy else math.inf
    count = count_images(path)
    if series is None and count > 1:
        raise ValueError(f"{path} holds {count} images. Choose a series from 0 to {count - 1}.")
    if not 0 <= (series := series or 0) < count:
        raise ValueError(f"{path} has no image number {series}: it holds {count}.")
    with _reading(path):
        if path.is_dir():
            image = ome_zarr.read_zarr(ome_zarr.images_in(path)[series], lazy_from)
        elif path.suffix.lower() == ".png":
            image = plain_files.read_png(path)
        elif path.suffix.lower() == ".npy":
            image = plain_files.read_npy(path, lazy_from)
        else:
            from napari_nonlocal.io.tiff_reading import read_tiff

            image = read_tiff(path, series, lazy_from)
    return replace(image, path=path.absolute())


def count_images(path: Path) -> int:
    """How many images a file holds, such as the positions of one acquisition."""
    if not path.exists():
        raise FileNotFoundError(f"{path} does not exist.")
    if path.suffix == UNFINISHED:
        raise ValueError(f"{path} is unfinished. Run the job that wrote it again, to resume it.")
    if not (ome_zarr.is_zarr(path) if path.is_dir() else path.suffix.lower() in IMAGE_SUFFIXES):
        raise ValueError(f"{path} is no TIFF, PNG, NPY or OME-Zarr image. Convert it to one.")
    with _reading(path):
        if path.is_dir():
            return len(ome_zarr.images_in(path))
        if path.suffix.lower() in TIFF_SUFFIXES:
            from napari_nonlocal.io.tiff_reading import count_series

            return count_series(path)
    return 1


def companions_of(path: Path) -> tuple[Path, ...]:
    """The other files that an OME-TIFF draws its planes from. Each of them opens the whole set."""
    if path.suffix.lower() not in TIFF_SUFFIXES:
        return ()
    from napari_nonlocal.io import tiff_reading

    with _reading(path):
        return tiff_reading.companions_of(path)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    """Decoders raise errors of every kind for a damaged file, and none names it."""
    try:
        yield
    except (PermissionError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).rstrip(".") or type(error).__name__
        raise ValueError(f"{path} cannot be read: {cause}.") from error

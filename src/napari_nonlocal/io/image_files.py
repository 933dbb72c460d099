"""Reading and writing images, whatever their format."""

from __future__ import annotations

import glob
import math
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from napari_nonlocal.core.lazy import LazyResult
from napari_nonlocal.core.tiles import whole
from napari_nonlocal.core.whole_files import UNFINISHED, appearing_whole, remove_drafts
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.io import ome_zarr, plain_files
from napari_nonlocal.io.fingerprints import digest
from napari_nonlocal.io.image import CalibratedImage
from napari_nonlocal.io.records import TIFF_SUFFIXES, recorded_beside
from napari_nonlocal.io.sources import files_behind
from napari_nonlocal.io.storage import check_apart, check_free, move_into_place

IMAGE_SUFFIXES = (*TIFF_SUFFIXES, ".png", ".npy", ".zarr")
LAZY_BYTES = 2**28
SMALL_VALUES = 2**24
"""A result up to this size is computed in one go. A larger one is kept block by block."""
_CONVERSION_SHARE = 0.03
_VERSION = version("napari-nonlocal")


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
    if UNFINISHED in path.suffixes:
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


def files_of_set(path: Path) -> set[Path]:
    """The files that an OME-TIFF draws its planes from. Each of them opens the whole set."""
    if path.suffix.lower() not in TIFF_SUFFIXES or not path.stem.lower().endswith(".ome"):
        return {path}
    from napari_nonlocal.io.tiff_reading import members

    with _reading(path):
        return members(path)


def write_image(
    path: str | os.PathLike[str],
    image: CalibratedImage,
    *,
    overwrite: bool = False,
    client: Any = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> None:
    """Save an image, which may be lazy and larger than memory. It appears only when it is whole.

    Parameters
    ----------
    path
        Its ending chooses the format: ``.tif``, ``.ome.tif``, ``.zarr``, ``.npy`` or ``.png``.
    image
        If it is a recipe's lazy result, a call that was interrupted goes on where it stopped.
    overwrite
        Whether to replace an existing image. The image's own source is never replaced.
    client
        A ``distributed.Client`` to compute the blocks. Its workers must see the same folders.
    progress, threads
        As in `denoise`.
    """
    path = Path(path)
    check_writable(path, image, overwrite)
    with start_workers(progress, threads) as workers:
        data = image.data
        if path.suffix.lower() == ".zarr":
            from napari_nonlocal.io.pyramid import write_pyramid

            with _resumable_folder(path, image) as folder:
                write_pyramid(folder, path.name, image, workers, client)
                check_free(path, overwrite)
                move_into_place(folder, path)
        elif isinstance(data, LazyResult) and (data.size > SMALL_VALUES or client is not None):
            from napari_nonlocal.io.block_store import BlockStore

            with _resumable_folder(path, image) as folder:
                remove_drafts([folder / path.name])
                blocks = BlockStore(folder / "blocks", data, image.axes, range(data.ndim))
                blocks.fill(data, workers.part(1 - _CONVERSION_SHARE), client)
                check_free(path, overwrite)
                _write_file(
                    path, replace(image, data=blocks), workers.part(_CONVERSION_SHARE), folder
                )
        elif isinstance(data, LazyResult):
            values = data.compute(whole(data.shape), workers)
            _write_file(path, replace(image, data=values), workers.part(0))
        else:
            _write_file(path, image, workers)


def check_writable(path: Path, image: CalibratedImage, overwrite: bool) -> None:
    """Raise now what would otherwise spoil the end of a long job."""
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise ValueError(f"{path.name} must end in one of {', '.join(IMAGE_SUFFIXES)}.")
    check_apart([path], [image.path, *files_behind(image.data)])
    if path.suffix.lower() == ".png":
        plain_files.check_png(image, np.dtype(image.data.dtype))
    if path.suffix.lower() == ".zarr":
        ome_zarr.slots_of(image.axes)
    check_free(path, overwrite)


def _write_file(
    path: Path, image: CalibratedImage, workers: Workers, folder: Path | None = None
) -> None:
    if path.suffix.lower() in TIFF_SUFFIXES:
        from napari_nonlocal.io.tiff_writing import write_tiff

        with appearing_whole(path, folder) as draft:
            write_tiff(draft, image, path.stem.lower().endswith(".ome"), workers)
        return
    with (
        recorded_beside(path, image.recipe, image.made_from),
        appearing_whole(path, folder) as draft,
    ):
        if path.suffix.lower() == ".png":
            plain_files.write_png(draft, image)
        else:
            plain_files.write_npy(draft, image, workers)


@contextmanager
def _resumable_folder(path: Path, image: CalibratedImage) -> Iterator[Path]:
    """A folder for the work towards `path`. It is named for the job, so two jobs never mix."""
    resumable = isinstance(image.data, LazyResult) and image.made_from is not None
    job = (image.made_from, image.data.chunks, image.data.dtype) if resumable else uuid.uuid4()
    folder = path.with_name(f"{path.name}.{digest(job, _VERSION)}{UNFINISHED}")
    try:
        yield folder
    except BaseException:
        if not resumable:
            shutil.rmtree(folder, ignore_errors=True)
        raise
    for outdated in path.parent.glob(f"{glob.escape(path.name)}.{'[0-9a-f]' * 16}{UNFINISHED}"):
        shutil.rmtree(outdated, ignore_errors=True)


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

"""Saving an image, whatever its format and size."""

from __future__ import annotations

import glob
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
from napari_nonlocal.io.image_files import IMAGE_SUFFIXES
from napari_nonlocal.io.records import TIFF_SUFFIXES, recorded_beside
from napari_nonlocal.io.sources import files_behind
from napari_nonlocal.io.storage import check_apart, check_free, move_into_place

SMALL_VALUES = 2**24
"""A result up to this size is computed in one go. A larger one is kept block by block."""
_CONVERSION_SHARE = 0.03
_VERSION = version("napari-nonlocal")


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
            check_free(path, overwrite)
            _write_file(path, replace(image, data=values), workers.part(0))
        else:
            _write_file(path, image, workers)


def check_writable(path: Path, image: CalibratedImage, overwrite: bool) -> None:
    """Raise now what would otherwise spoil the end of a long job."""
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        raise ValueError(f"{path.name} must end in one of {', '.join(IMAGE_SUFFIXES)}.")
    check_apart([path], [image.path, *image.companions, *files_behind(image.data)])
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

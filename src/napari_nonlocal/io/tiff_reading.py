"""Reading TIFF: which images a file holds, whether they are whole, and their pixels."""

from __future__ import annotations

import logging
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from numpy.typing import NDArray

from napari_nonlocal.core.boxed import BoxedArray
from napari_nonlocal.core.tiles import Box
from napari_nonlocal.io.image import CalibratedImage
from napari_nonlocal.io.raw import RawArray
from napari_nonlocal.io.tiff_metadata import facts_of

NOTE_TAG = 65137
"""A private tag, for `CalibratedImage.note`."""


def count_series(path: Path) -> int:
    """How many images the file holds."""
    with _opened(path) as tiff:
        return len(_images(tiff))


def companions_of(path: Path) -> tuple[Path, ...]:
    with _opened(path) as tiff:
        return _companions(tiff)


def read_tiff(path: Path, series: int, lazy_from: float) -> CalibratedImage:
    with _opened(path) as tiff:
        images = _images(tiff)
        image = images[series]
        _check_whole(tiff, image)
        if image.nbytes < lazy_from:
            data = image.asarray(maxworkers=1)
        elif image.dataoffset is not None and not image.is_multifile:
            stored = image.dtype.newbyteorder(tiff.byteorder)
            data = RawArray(path, image.dataoffset, image.shape, stored)
        else:
            data = _PagedArray(path, series, 0, image)
        facts = facts_of(tiff, image)
        levels = list(enumerate(image.levels))[1:]
        coarser = tuple(_PagedArray(path, series, number, level) for number, level in levels)
        axes, note = _roles(image), image.keyframe.tags.valueof(NOTE_TAG)
        facts |= {"coarser": coarser, "companions": _companions(tiff)}
    return CalibratedImage(data, axes, **facts).with_note(note)


def tiff_note(path: Path) -> str | None:
    with tifffile.TiffFile(path) as tiff:
        return tiff.pages.first.tags.valueof(NOTE_TAG)


class _PagedArray(BoxedArray):
    """Compressed or scattered pages, of which only the strips or tiles in a box are decoded."""

    def __init__(self, path: Path, series: int, level: int, image: Any) -> None:
        super().__init__(image.shape, image.dtype)
        self.path, self.series, self.level = path.absolute(), series, level

    @cached_property
    def _array(self) -> Any:
        import zarr

        # The store opens the file again when it is read.
        with _opened(self.path) as tiff:
            store = _images(tiff)[self.series].aszarr(level=self.level)
        weakref.finalize(self, store.close)
        return zarr.open_array(store, mode="r")

    def read(self, box: Box) -> NDArray[Any]:
        return self._array[box]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_array"}


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """An open file. Damage that tifffile would log, and read past, is raised."""
    thread, logger, faults = threading.get_ident(), logging.getLogger("tifffile"), []

    def passes(record: logging.LogRecord) -> bool:
        if is_fault := record.thread == thread and record.levelno >= logging.ERROR:
            faults.append(record.getMessage())
        return not is_fault

    logger.addFilter(passes)
    try:
        with tifffile.TiffFile(path) as tiff:
            layout = _true_layout(tiff)
            with tifffile.TiffFile(path, **layout) if layout else nullcontext(tiff) as file:
                yield file
    finally:
        logger.removeFilter(passes)
    # A private tag that cannot be parsed harms no pixel.
    if faults := [fault for fault in faults if "TiffTag" not in fault]:
        raise ValueError(f"it is damaged ({faults[0].partition('> ')[2] or faults[0]})")


def _true_layout(tiff: Any) -> dict[str, Any]:
    """The options for opening a file that tifffile would divide into the wrong images."""
    # Only Micro-Manager's OME metadata keeps positions apart, and has channel names.
    if tiff.is_mmstack and "Pixels" in (tiff.ome_metadata or ""):
        return {"is_mmstack": False}
    # Planes that were appended one by one are a stack, not so many images.
    if tiff.is_shaped and len(tiff.series) > 1 and tiff.series[0].ndim == 2:
        return {"is_shaped": False}
    return {}


def _companions(tiff: Any) -> tuple[Path, ...]:
    """The other files that the file's images draw planes from."""
    spread = (image for image in _images(tiff) if image.is_multifile or len(tiff.series) > 1)
    paths = {page.parent.filehandle.path for image in spread for page in image if page}
    return tuple(map(Path, sorted(paths - {tiff.filehandle.path})))


def _images(tiff: Any) -> list[Any]:
    """The file's series, without its thumbnails."""
    if not tiff.series:
        raise ValueError("it holds no image")
    return tiff.series[:1] + [each for each in tiff.series[1:] if not each.keyframe.is_reduced]


def _check_whole(tiff: Any, image: Any) -> None:
    if image.dataoffset is not None:
        return
    for page in image:
        if page is None:
            raise ValueError("some of its planes, or of the files that hold them, are missing")
        end = np.add(page.dataoffsets, page.databytecounts).max()
        if end > page.parent.filehandle.size:
            raise ValueError("it is cut short")


def _roles(image: Any) -> str:
    axes = "".join(role if role in "TCZYXS" else "Q" for role in image.axes)
    if image.keyframe.photometric not in (2, 6) or image.keyframe.samplesperpixel > 4:
        return axes.replace("S", "Q" if "C" in axes else "C")
    return axes

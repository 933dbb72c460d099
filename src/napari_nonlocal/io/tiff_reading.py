"""Reading TIFF, with the calibration of ImageJ, of OME or of the plain tags."""

from __future__ import annotations

import logging
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from numpy.typing import NDArray

from napari_nonlocal.core.boxed import BoxedArray
from napari_nonlocal.core.tiles import Box
from napari_nonlocal.io.image import CalibratedImage
from napari_nonlocal.io.raw import RawArray

NOTE_TAG = 65137
"""A private tag, for `CalibratedImage.note`."""
_IMAGEJ_EXTRAS = ("mode", "min", "max", "fps", "Info", "Labels", "LUTs", "Ranges")
_TAG_UNITS = {2: "inch", 3: "centimeter", 4: "millimeter", 5: "micrometer"}
# Up to this many dots an inch, the tags hold a printer's default and no calibration.
_PRINT_RESOLUTION = 1200


def count_series(path: Path) -> int:
    """How many images the file holds."""
    with _opened(path) as tiff:
        return len(_images(tiff))


def members(path: Path) -> set[Path]:
    with _opened(path) as tiff:
        spread = (image for image in _images(tiff) if image.is_multifile or len(tiff.series) > 1)
        names = {page.parent.filehandle.name for image in spread for page in image if page}
    return {path, *map(path.with_name, names)}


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
        if image.kind == "ome":
            facts = _ome_facts(tiff.ome_metadata, tiff.series.index(image))
        elif tiff.imagej_metadata:
            facts = _imagej_facts(tiff.imagej_metadata, image)
        else:
            facts = _tag_facts(image.keyframe)
        levels = list(enumerate(image.levels))[1:]
        coarser = tuple(_PagedArray(path, series, number, level) for number, level in levels)
        axes, note = _roles(image), image.keyframe.tags.valueof(NOTE_TAG)
    return CalibratedImage(data, axes, coarser=coarser, **facts).with_note(note)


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
            # Planes that were appended one by one are a stack, not so many images.
            appended = tiff.is_shaped and len(tiff.series) > 1 and tiff.series[0].ndim == 2
            with (
                tifffile.TiffFile(path, is_shaped=False) if appended else nullcontext(tiff) as file
            ):
                yield file
    finally:
        logger.removeFilter(passes)
    # A private tag that cannot be parsed harms no pixel.
    if faults := [fault for fault in faults if "TiffTag" not in fault]:
        raise ValueError(f"it is damaged ({faults[0].partition('> ')[2] or faults[0]})")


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


def _pixel_size(page: Any) -> dict[str, float]:
    if "XResolution" not in page.tags:
        return {}
    return {role: 1 / dots for role, dots in zip("XY", page.resolution, strict=True) if dots}


def _tag_facts(page: Any) -> dict[str, Any]:
    unit = _TAG_UNITS.get(page.resolutionunit)
    if unit is None or (unit == "inch" and page.resolution[0] <= _PRINT_RESOLUTION):
        return {}
    return {"scale": _pixel_size(page), "units": dict.fromkeys("YX", unit)}


def _imagej_facts(entries: dict[str, Any], image: Any) -> dict[str, Any]:
    scale, units = _pixel_size(image.keyframe), {}
    # ImageJ leaves out a step of 1 between slices.
    scale["Z"] = abs(entries.get("spacing", 1.0))
    if "unit" in entries:
        units = {role: entries.get(f"{role.lower()}unit", entries["unit"]) for role in "ZYX"}
    elif set(scale.values()) == {1}:
        scale = {}
    if "finterval" in entries:
        scale["T"], units["T"] = entries["finterval"], entries.get("tunit", "second")
    labels = entries.get("Labels", [])
    labels = [labels] if isinstance(labels, str) else labels
    # Labels belong to planes. They name channels if they are the same in each slice and frame.
    names = labels[: entries.get("channels", 1)]
    repeated = "C" in image.axes and names and labels == names * (len(labels) // len(names))
    return {
        "scale": scale,
        "units": units,
        "origin": {r: -entries.get(f"{r.lower()}origin", 0) * scale.get(r, 1) for r in "ZYX"},
        "channel_names": names if repeated else (),
        "extras": {"imagej": {key: entries[key] for key in _IMAGEJ_EXTRAS if key in entries}},
    }


def _ome_facts(xml: str, index: int) -> dict[str, Any]:
    pixels = ElementTree.fromstring(xml).findall("{*}Image/{*}Pixels")[index]
    keys = {role: f"PhysicalSize{role}" for role in "ZYX"} | {"T": "TimeIncrement"}
    keys = {role: key for role, key in keys.items() if key in pixels.attrib}
    channels = [dict(channel.attrib) for channel in pixels.findall("{*}Channel")]
    planes = [dict(plane.attrib) for plane in pixels.findall("{*}Plane")]
    return {
        "scale": {role: float(pixels.attrib[key]) for role, key in keys.items()},
        "units": {
            r: pixels.get(f"{key}Unit", "s" if r == "T" else "µm") for r, key in keys.items()
        },
        "channel_names": [channel.get("Name", "") for channel in channels],
        "extras": {"ome": {"Channel": channels, "Plane": planes}},
    }

"""Writing TIFF: ImageJ's kind where that can hold the image, and otherwise OME's or plain."""

import itertools
import math
import re
from pathlib import Path
from typing import Any

import tifffile

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.io.image import METRES, SYMBOLS, CalibratedImage
from napari_nonlocal.io.raw import write_pixels
from napari_nonlocal.io.tiff_reading import NOTE_TAG

_CLASSIC_BYTES = 2**32 - 2**26
_OME_TYPES = ("int8", "int16", "int32", "uint8", "uint16", "uint32", "float32", "float64")
_RECIPE_HEADING = "# Made by napari-nonlocal, with this recipe:\n"


def write_tiff(path: Path, image: CalibratedImage, ome: bool, workers: Workers) -> None:
    """Uncompressed, and a band at a time, so the image need not fit in memory."""
    data = image.data
    big = math.prod(data.shape) * data.dtype.itemsize > _CLASSIC_BYTES
    in_colour = image.axes.endswith(("YXS", "SYX")) and image.length("S") >= 3
    interleaved = in_colour and image.axes.endswith("S")
    plain_axes = image.axes.replace("S", "") if in_colour else image.axes
    types = ("uint8",) * interleaved if in_colour else ("uint8", "uint16", "float32")
    # OME can hold unnamed planes in place of frames, but Fiji opens a plain stack more readily.
    ome_axes = "(Q[CZ]*|[TCZ]*)YX" if ome else "[TCZ]*YX"
    options: dict[str, Any]
    # ImageJ's calibration is a fraction of 32-bit numbers.
    ome = ome or min(image.scale.get(role, 1) for role in "YX") < 1e-9
    if not (ome or big) and re.fullmatch("T?Z?C?YX", plain_axes) and data.dtype.name in types:
        options, note = _imagej_options(image), image.note("channel_names")
    elif re.fullmatch(ome_axes, plain_axes) and data.dtype.name in _OME_TYPES:
        options, note = {"ome": True, "metadata": _ome_metadata(image)}, image.note("origin")
    else:
        options = {"metadata": {"axes": image.axes}, **_resolution_tags(image)}
        note = image.note("axes", "scale", "units", "origin", "channel_names")
    with tifffile.TiffWriter(
        path, bigtiff=big, imagej=options.pop("imagej", False), ome=options.pop("ome", False)
    ) as tiff:
        # With no data given, tifffile lays out the file and leaves room for the pixels.
        room: Any = tiff.write(
            shape=data.shape,
            dtype=data.dtype.newbyteorder("="),
            photometric="rgb" if in_colour else "minisblack",
            planarconfig="contig" if interleaved else "separate" if in_colour else None,
            software="napari-nonlocal",
            extratags=[(NOTE_TAG, "s", 0, note, True)],
            returnoffset=True,
            **options,
        )
    write_pixels(path, room[0], data, workers)


def _imagej_options(image: CalibratedImage) -> dict[str, Any]:
    entries = {"axes": image.axes, **image.extras.get("imagej", {})}
    spelled = {role: _imagej_unit(unit) for role, unit in image.units.items() if unit}
    if "X" in spelled:
        entries["unit"] = spelled["X"]
    for role in "ZY":
        if spelled.get(role, entries.get("unit")) != entries.get("unit"):
            entries[f"{role.lower()}unit"] = spelled[role]
    if "Z" in image.scale:
        entries["spacing"] = image.scale["Z"]
    if "T" in image.scale:
        entries["finterval"] = image.scale["T"]
        if image.units.get("T") != "second":
            entries["tunit"] = spelled.get("T", "")
    for role in set(image.origin) & set("ZYX"):
        entries[f"{role.lower()}origin"] = -image.origin[role] / image.scale.get(role, 1)
    if image.channel_names:
        entries["Labels"] = list(image.channel_names) * image.length("T") * image.length("Z")
    if image.recipe:
        entries["Info"] = f"{entries.get('Info', '')}\n{_RECIPE_HEADING}{image.recipe}".lstrip()
    resolution = tuple(1 / image.scale.get(role, 1) for role in "XY")
    colormap = image.extras.get("colormap")
    return {"imagej": True, "metadata": entries, "resolution": resolution, "colormap": colormap}


def _imagej_unit(unit: str) -> str:
    """ImageJ's description is ASCII, with Java's escapes. Other programs know "micron" better."""
    symbol = "micron" if unit == "micrometer" else SYMBOLS.get(unit, unit)
    return re.sub(r"[^ -~]", lambda found: f"\\u{ord(found[0]):04X}", symbol)


def _resolution_tags(image: CalibratedImage) -> dict[str, Any]:
    """The pixel's size, where any program looks for it."""
    metres = [image.scale.get(r, 0) * METRES.get(image.units.get(r) or "", 0) for r in "XY"]
    if not (all(metres) and image.axes.removesuffix("S").endswith("YX")):
        return {}
    return {"resolution": [0.01 / step for step in metres], "resolutionunit": "centimeter"}


def _ome_metadata(image: CalibratedImage) -> dict[str, Any]:
    extras = image.extras.get("ome", {})
    entries: dict[str, Any] = {"axes": image.axes}
    for role, step in image.scale.items():
        key = "TimeIncrement" if role == "T" else f"PhysicalSize{role}"
        unit = SYMBOLS.get(image.units.get(role) or "", None if role == "T" else "pixel")
        if unit:
            entries |= {key: step, f"{key}Unit": unit}
    channels = extras.get("Channel", [])
    if len(channels) != image.length("C"):
        channels = [{}] * image.length("C")
    entries["Channel"] = [
        _attributes({**channel, "Name": name} if name else channel)
        for channel, name in itertools.zip_longest(channels, image.channel_names)
    ]
    # Stage positions and time stamps, in the order in which the planes are now stored.
    order = [role for role in image.axes if role in "TCZ"]
    planes = extras.get("Plane", [])
    if len(planes) == math.prod(map(image.length, order)):
        planes = sorted(planes, key=lambda plane: [int(plane[f"The{role}"]) for role in order])
        entries["Plane"] = list(map(_attributes, planes))
    if image.recipe:
        entries["Description"] = _RECIPE_HEADING + image.recipe
    return entries


def _attributes(entries: dict[str, str]) -> dict[str, str]:
    """Without those that tifffile sets itself."""
    own = ("ID", "SamplesPerPixel", "TheC", "TheT", "TheZ")
    return {key: value for key, value in entries.items() if key not in own}

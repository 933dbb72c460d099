"""An image with what its file says about it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from napari_nonlocal.core.axes import checked_axes

METRES = {
    "picometer": 1e-12,
    "angstrom": 1e-10,
    "nanometer": 1e-9,
    "micrometer": 1e-6,
    "millimeter": 1e-3,
    "centimeter": 1e-2,
    "inch": 0.0254,
    "meter": 1.0,
}
SYMBOLS = {
    "picometer": "pm",
    "angstrom": "Å",
    "nanometer": "nm",
    "micrometer": "µm",
    "millimeter": "mm",
    "centimeter": "cm",
    "inch": "in",
    "meter": "m",
    "nanosecond": "ns",
    "microsecond": "µs",
    "millisecond": "ms",
    "second": "s",
    "minute": "min",
    "hour": "h",
    "day": "d",
}
"""OME-TIFF's spelling of the units that OME-Zarr and napari name in full."""
_SPELLINGS = {
    **{symbol.lower(): name for name, symbol in SYMBOLS.items()},
    **{name + ending: name for name in SYMBOLS for ending in ("", "s")},
    **dict.fromkeys(("um", "μm", "\\u00b5m", "micron", "microns", "micrometre"), "micrometer"),
    **{"\\u00c5": "angstrom", "inches": "inch", "sec": "second", "msec": "millisecond"},
    **{"hr": "hour", "us": "microsecond", "\\u00b5s": "microsecond"},
    **dict.fromkeys(("", "pixel", "pixels", "px", "dimensionless")),
}


def unit_name(spelling: Any) -> str | None:
    """A unit's name in full, or None for pixels."""
    text = str(spelling or "").strip()
    return _SPELLINGS.get(text.lower(), text)


def spatial_axes(axes: str) -> list[str]:
    return [role for role in axes if role in "ZYX"]


@dataclass(frozen=True)
class CalibratedImage:
    """An image with its axes, calibration and channel names.

    Parameters
    ----------
    data
        The full resolution. It is lazy for a large file: slicing it reads only that part.
    axes
        A letter for each axis, as in `denoise`.
    scale, units, origin
        By axis letter, where known: the step, its unit's name in full (such as ``"micrometer"``
        or ``"second"``), and the position of the first voxel.
    channel_names
        One for each position along `C`. Any other number of them is dropped.
    coarser
        The other levels of a pyramid, lazy.
    recipe
        The text of the recipe that made the image.
    made_from
        A fingerprint of all that the recipe was run on, by which a finished job is known.
    path
        The file that it was read from.
    companions
        The other files of its set, if it is an OME-TIFF that is spread over several.
    extras
        By format, further metadata such as colours and wavelengths. It is written back when the
        image is saved in the format that it came from.
    """

    data: Any
    axes: str
    scale: Mapping[str, float] = field(default_factory=dict)
    units: Mapping[str, str | None] = field(default_factory=dict)
    origin: Mapping[str, float] = field(default_factory=dict)
    channel_names: tuple[str, ...] = ()
    coarser: tuple[Any, ...] = ()
    recipe: str | None = None
    made_from: str | None = None
    path: Path | None = None
    companions: tuple[Path, ...] = ()
    extras: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        axes = checked_axes(self.axes, self.data.shape)
        measured = [role for role in axes if role in "TZYX"]
        names = tuple(self.channel_names)
        object.__setattr__(self, "axes", axes)
        tidy = {
            "scale": {r: float(self.scale[r]) for r in measured if self.scale.get(r, 0) > 0},
            "units": {r: name for r in measured if (name := unit_name(self.units.get(r)))},
            "origin": {r: float(self.origin[r]) for r in measured if self.origin.get(r)},
            "channel_names": names if any(names) and len(names) == self.length("C") else (),
        }
        for name, value in tidy.items():
            object.__setattr__(self, name, value)

    def length(self, role: str) -> int:
        """The length of the axis with that letter, and 1 if there is none."""
        return self.data.shape[self.axes.index(role)] if role in self.axes else 1

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The voxel's size along the spatial axes in the unit of X, or None if one is unknown."""
        spatial = spatial_axes(self.axes)
        metres = {role: METRES.get(self.units.get(role) or "") for role in spatial}
        if (
            any(role not in self.scale for role in spatial)
            or len(set(map(bool, metres.values()))) > 1
        ):
            return None
        return tuple(self.scale[r] * ((metres[r] or 1) / (metres["X"] or 1)) for r in spatial)

    def spacing_for(self, axes: str) -> tuple[float, ...] | None:
        """`spacing` for a filter that takes the image to have these axes."""
        image = self.with_axes(axes)
        sizes = dict(zip(spatial_axes(image.axes), image.spacing or (), strict=False))
        return tuple(sizes[role] for role in axes.upper() if role in sizes) or None

    def with_axes(self, axes: str | None) -> CalibratedImage:
        """The same image with other roles for its axes. `Q` leaves an axis the role that it has."""
        given = checked_axes(axes or self.axes, self.data.shape)
        roles = zip(given, self.axes, strict=True)
        axes = "".join(own if new == "Q" and own not in given else new for new, own in roles)
        if axes == self.axes:
            return self
        names = self.channel_names if axes.find("C") == self.axes.find("C") else ()
        return replace(self, axes=axes, channel_names=names, extras={})

    def note(self, *names: str) -> str:
        """The recipe and these fields, as the text that a file carries beside its own metadata."""
        kept = ("recipe", "made_from", *names)
        return json.dumps({name: getattr(self, name) for name in kept})

    def with_note(self, note: str | None) -> CalibratedImage:
        """The image with the fields of a file's `note`."""
        known = ("recipe", "made_from", "axes", "scale", "units", "origin", "channel_names")
        stored = json.loads(note or "{}")
        return replace(self, **{name: stored[name] for name in known if name in stored})

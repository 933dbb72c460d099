"""What a TIFF says of an image: in the manner of OME, of ImageJ or of the plain tags."""

from typing import Any
from xml.etree import ElementTree

from napari_nonlocal.io.image import unit_name

_IMAGEJ_EXTRAS = ("mode", "min", "max", "fps", "Info", "Labels", "LUTs", "Ranges", "Properties")
# A single plane still has a thickness, and the image's `scale` has no place for it.
_IMAGEJ_STEPS = {"Z": ("spacing", "zunit"), "T": ("finterval", "tunit")}
_TAG_UNITS = {2: "inch", 3: "centimeter", 4: "millimeter", 5: "micrometer"}
# Up to this many dots an inch, the tags hold a printer's default and no calibration.
_PRINT_RESOLUTION = 1200


def facts_of(tiff: Any, image: Any) -> dict[str, Any]:
    """The fields of a `CalibratedImage` for one series of an open file."""
    if image.kind == "ome":
        return _ome_facts(tiff.ome_metadata, tiff.series.index(image))
    if tiff.imagej_metadata:
        return _imagej_facts(tiff.imagej_metadata, image)
    return _tag_facts(image.keyframe)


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
    page = image.keyframe
    scale, units = _pixel_size(page), {}
    # Micro-Manager's tags count dots a centimetre, whatever its note to ImageJ says.
    in_centimetres = _TAG_UNITS.get(page.resolutionunit) == "centimeter"
    if in_centimetres and unit_name(entries.get("unit")) == "micrometer":
        scale = {role: step * 1e4 for role, step in scale.items()}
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
    spare = [key for role, keys in _IMAGEJ_STEPS.items() if role not in image.axes for key in keys]
    return {
        "scale": scale,
        "units": units,
        "origin": {r: -entries.get(f"{r.lower()}origin", 0) * scale.get(r, 1) for r in "ZYX"},
        "channel_names": names if repeated else (),
        "extras": {
            "imagej": {key: entries[key] for key in (*_IMAGEJ_EXTRAS, *spare) if key in entries},
            "colormap": page.colormap,
        },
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

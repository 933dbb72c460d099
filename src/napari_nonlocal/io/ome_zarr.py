"""OME-Zarr's metadata: reading versions 0.4 and 0.5, and describing an image as 0.5."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from napari_nonlocal.core.axes import guess_axes
from napari_nonlocal.core.boxed import Transposed
from napari_nonlocal.io.image import CalibratedImage

_OWN_KEY = "napari_nonlocal"
_SLOTS = "TCZYX"
_TYPES = {"T": "time", "C": "channel", "Z": "space", "Y": "space", "X": "space"}
_COLOURS = ("FF00FF", "00FF00", "00FFFF", "FFFF00", "FF0000", "0000FF")


def is_zarr(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def images_in(path: Path) -> list[Path]:
    """The store itself if it is an image, and otherwise the images of its plate or collection."""
    node = _open(path)
    if hasattr(node, "shape") or "multiscales" in _ome(node):
        return [path]
    # Series are numbered without leading zeros.
    members = sorted(filter(is_zarr, path.iterdir()), key=lambda each: (len(each.name), each.name))
    return [image for each in members for image in images_in(each)]


def read_zarr(path: Path, lazy_from: float) -> CalibratedImage:
    node = _open(path)
    facts: dict[str, Any]
    if hasattr(node, "shape"):
        levels, facts = [node], {"axes": guess_axes(node.shape, node.dtype)}
    else:
        scales = _ome(node)["multiscales"][0]
        levels = [node[dataset["path"]] for dataset in scales["datasets"]]
        facts = _facts(scales, _ome(node).get("omero", {}), levels[0])
    own: Any = node.attrs.get(_OWN_KEY, {})
    if "order" in own:
        facts["axes"] = own["axes"]
        if own["order"] != sorted(own["order"]):
            levels = [Transposed(level, np.argsort(own["order"]).tolist()) for level in levels]
    data, *coarser = levels
    if data.size * data.dtype.itemsize < lazy_from:
        data = data[...]
    return CalibratedImage(data, coarser=tuple(coarser), **facts).with_note(own.get("note"))


def zarr_note(path: Path) -> str | None:
    return _open(path).attrs.get(_OWN_KEY, {}).get("note")


def slots_of(axes: str) -> str:
    """For each axis, the one of OME-Zarr's TCZYX that stores it."""
    spare = [slot for slot in "CTZ" if slot not in axes]
    others = sorted((role != "S", axis) for axis, role in enumerate(axes) if role not in _SLOTS)
    if len(others) > len(spare):
        raise ValueError(f"OME-Zarr holds five axes at most, not {axes}. Write TIFF or NPY.")
    slots = dict(zip((axis for _, axis in others), spare, strict=False))
    return "".join(slots.get(axis, role) for axis, role in enumerate(axes))


def stored_order(axes: str) -> list[int]:
    """The image's axes in the order that OME-Zarr prescribes."""
    slots = slots_of(axes)
    return [slots.index(slot) for slot in _SLOTS if slot in slots]


def axis_names(axes: str) -> list[str]:
    """What the stored axes are called, in their stored order."""
    slots = slots_of(axes)
    return [slots[axis].lower() for axis in stored_order(axes)]


def describe(
    image: CalibratedImage, name: str, factors: Sequence[Sequence[int]], sample: Any
) -> dict[str, Any]:
    """The attributes of a pyramid, each of whose levels is coarser by a factor along each axis.

    `sample` is a part of the image with all its channels, for their range of display.
    """
    order = stored_order(image.axes)
    roles = [image.axes[axis] for axis in order]
    steps = np.array([image.scale.get(role, 1.0) for role in roles])
    origin = np.array([image.origin.get(role, 0.0) for role in roles])
    datasets = []
    for level, factor in enumerate(np.array(factors)[:, order]):
        # A coarse voxel lies at the centre of those that it averages.
        shift = origin + steps * (factor - 1) / 2
        transformations = [
            {"type": "scale", "scale": (steps * factor).tolist()},
            {"type": "translation", "translation": shift.tolist()},
        ]
        datasets.append({"path": str(level), "coordinateTransformations": transformations})
    axes = [
        {"name": axis, "type": _TYPES[axis.upper()]}
        | ({"unit": image.units[role]} if role in image.units else {})
        for axis, role in zip(axis_names(image.axes), roles, strict=True)
    ]
    ome: dict[str, Any] = {
        "version": "0.5",
        "multiscales": [{"name": name, "axes": axes, "datasets": datasets}],
    }
    if rendering := image.extras.get("omero") or _rendering(image, sample):
        ome["omero"] = rendering
    return {"ome": ome, _OWN_KEY: {"axes": image.axes, "order": order, "note": image.note()}}


def _open(path: Path) -> Any:
    import zarr

    return zarr.open(zarr.storage.LocalStore(path.absolute(), read_only=True), mode="r")


def _ome(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)


def _facts(scales: Any, rendering: Any, array: Any) -> dict[str, Any]:
    axes = [{"name": a} if isinstance(a, str) else a for a in scales.get("axes", _SLOTS)]
    labels = [a["type"] if a.get("type") in ("time", "channel") else a["name"] for a in axes]
    roles = guess_axes(array.shape, array.dtype, False, labels)
    steps, origin = np.ones(array.ndim), np.zeros(array.ndim)
    for owner in (scales["datasets"][0], scales):
        for change in owner.get("coordinateTransformations") or ():
            factor = change.get("scale", 1)
            steps, origin = steps * factor, origin * factor + change.get("translation", 0)
    units = {role: axis.get("unit") for role, axis in zip(roles, axes, strict=True)}
    scale = dict(zip(roles, steps, strict=True))
    # The format has no way to leave out a step, so 1 without a unit stands for none.
    for group in ("T", "ZYX"):
        if all(scale.get(role, 1) == 1 and not units.get(role) for role in group):
            scale = {role: step for role, step in scale.items() if role not in group}
    return {
        "axes": roles,
        "scale": scale,
        "units": units,
        "origin": dict(zip(roles, origin, strict=True)),
        "channel_names": [channel.get("label", "") for channel in rendering.get("channels", ())],
        "extras": {"omero": rendering},
    }


def _rendering(image: CalibratedImage, sample: Any) -> dict[str, Any] | None:
    """Channel names have their place among the settings for display, which need a range too."""
    role = "S" if "S" in image.axes and "C" not in image.axes else "C"
    if role == "C" and not image.channel_names:
        return None
    planes = np.moveaxis(sample, image.axes.index(role), 0) if role in image.axes else [sample]
    colours = ("FF0000", "00FF00", "0000FF", "FFFFFF") if role == "S" else _COLOURS
    channels = []
    for number, plane in enumerate(planes):
        finite = plane[np.isfinite(plane)]
        low, high = map(float, (finite.min(), finite.max()) if finite.size else (0, 1))
        channels.append(
            {
                "label": image.channel_names[number] if role == "C" else "",
                "color": colours[number % len(colours)] if len(planes) > 1 else "FFFFFF",
                "window": {"min": low, "max": high, "start": low, "end": high},
                "active": True,
            }
        )
    return {"channels": channels}

"""The role of each axis of an image, and the size of its voxels."""

from collections.abc import Sequence
from typing import Any

import numpy as np

ROLES = {
    "T": "time",
    "C": "channel",
    "Z": "depth",
    "Y": "rows",
    "X": "columns",
    "S": "colour (RGB)",
    "Q": "separate planes",
}
_ROLE_OF_LABEL = {
    **{role.lower(): role for role in ROLES},
    **dict.fromkeys(("time", "frame", "frames"), "T"),
    **dict.fromkeys(("ch", "channel", "channels"), "C"),
    **dict.fromkeys(("depth", "slice", "slices"), "Z"),
}


def guess_axes(
    shape: Sequence[int], dtype: Any, rgb: bool | None = None, labels: Sequence[str] = ()
) -> str:
    """The roles that shape and labels show. An axis that shows none is `Q`, and is never mixed."""
    named = [_ROLE_OF_LABEL.get(str(label).strip().lower(), "Q") for label in labels]
    named += ["S"] if rgb and len(named) == len(shape) - 1 else []
    if len(named) != len(shape) or any(named.count(role) > 1 for role in "TCZYXS"):
        named = ["Q"] * len(shape)
    if "Y" in named and "X" in named:
        return "".join(named)
    tail = "YX"
    if len(shape) > 2 and shape[-1] in (3, 4):
        tail += "S" if (np.dtype(dtype) == np.uint8 if rgb is None else rgb) else "C"
    return "".join("Q" if role in tail else role for role in named[: -len(tail)]) + tail


def checked_axes(axes: str, shape: Sequence[int]) -> str:
    """`axes` in capitals, or a ValueError that says how it fails to fit `shape`."""
    if not isinstance(axes, str) or not set(axes.upper()) <= set(ROLES):
        known = ", ".join(f"{role} ({meaning})" for role, meaning in ROLES.items())
        raise ValueError(f"axes must be a string of the letters {known}, not {axes!r}.")
    axes = axes.upper()
    if len(axes) != len(shape):
        raise ValueError(
            f"axes {axes!r} names {len(axes)} axes, but the image has {len(shape)}: "
            f"give one letter for each of {tuple(shape)}."
        )
    if "Y" not in axes or "X" not in axes or any(axes.count(role) > 1 for role in "TCZYXS"):
        raise ValueError(f"axes {axes!r} must name Y and X, and no role but Q twice.")
    if "S" in axes and shape[axes.index("S")] > 4:
        raise ValueError(
            f"axes {axes!r} gives the colour axis S a length of {shape[axes.index('S')]}, "
            "but RGB(A) has at most 4. Use C for channels."
        )
    return axes


def voxel_size(spacing: Sequence[float] | None, axes: str) -> tuple[float, float, float]:
    """(z, y, x), from one number for each spatial axis or for each axis, in the order of `axes`."""
    if spacing is None:
        return 1.0, 1.0, 1.0
    spatial = "".join(role for role in axes if role in "ZYX")
    numbers = np.atleast_1d(np.asarray(spacing, float))
    roles = next((r for r in (spatial, axes, axes.replace("S", "")) if len(r) == len(numbers)), "")
    sizes = {role: float(size) for role, size in zip(roles, numbers, strict=False) if role in "ZYX"}
    if not sizes or not all(0 < size < np.inf for size in sizes.values()):
        raise ValueError(
            f"spacing must be a positive number for each of the axes {spatial}, not {spacing!r}."
        )
    return sizes.get("Z", sizes["X"]), sizes["Y"], sizes["X"]

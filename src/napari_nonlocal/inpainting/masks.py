"""Masks of missing pixels. Each is True where a pixel is to be filled."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from napari_nonlocal.core.boxed import finest_level, is_lazy
from napari_nonlocal.core.lazy import as_dask
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.inpainting.base import Mask

_CEILINGS = [2**bits - 1 for bits in (8, 10, 12, 14, 15, 16)]
_LEAST_PILE = 4


def nan_mask(image: Any) -> Any:
    """Where an array or image layer is NaN or infinite. A lazy image gives a dask array."""
    return ~np.isfinite(_values(Stack.of(finest_level(image))))


def value_mask(image: Any, value: float) -> Any:
    """Where an array or image layer equals `value`, such as the 0 that a scanner left unvisited."""
    if not isinstance(value, numbers.Real):
        raise ValueError(f"value must be a number, not {value!r}.")
    values = _values(Stack.of(finest_level(image)))
    return np.isnan(values) if math.isnan(value) else values == float(value)


def saturation_mask(image: Any, level: float | None = None, *, axes: str | None = None) -> Any:
    """Where the detector was saturated.

    Parameters
    ----------
    image
        An array or an image layer. A lazy one gives a dask array.
    level
        The lowest saturated value. By default it is each channel's maximum, if that is the top of
        an 8 to 16-bit range or values pile up there; otherwise nothing is saturated.
    axes
        As in `denoise`.
    """
    stack = Stack.of(finest_level(image), axes)
    values = _values(stack)
    if level is not None:
        if not isinstance(level, numbers.Real) or math.isnan(level):
            raise ValueError(f"level must be a number, not {level!r}.")
        return values >= float(level)
    others = tuple(axis for axis, role in enumerate(stack.axes) if role != "C")
    over: dict[str, Any] = {"axis": others, "keepdims": True}
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, -np.inf)
    low, top = (np.asarray(each(**over)) for each in (values.min, values.max))
    below = np.asarray(np.where(values < top, values, low).max(**over))
    at_top, just_below = (np.asarray((values == each).sum(**over)) for each in (top, below))
    piled = (at_top >= _LEAST_PILE) & (at_top > 3 * just_below)
    return (values == top) & ((piled | np.isin(top, _CEILINGS)) & (low < top))


def random_mask(shape: Sequence[int], known: float = 0.2, *, seed: int = 0) -> Mask:
    """A mask of that shape which leaves a random share of the pixels `known`, as a sparse scan."""
    if not isinstance(known, numbers.Real) or not 0 < known <= 1:
        raise ValueError(f"known must be a share above 0 and up to 1, such as 0.2, not {known!r}.")
    return np.random.default_rng(seed).random(tuple(shape), np.float32) >= float(known)


def grow_mask(mask: Any, pixels: int = 1, *, axes: str | None = None) -> Mask:
    """A mask with all that lies within that many pixels of it in the same plane.

    The plane is that of the last two axes, or of `Y` and `X` in `axes`.
    """
    if not isinstance(pixels, numbers.Integral) or pixels < 0:
        raise ValueError(f"pixels must be a whole number of 0 or more, not {pixels!r}.")
    out = np.array(mask, bool)
    roles = Stack.of(out.view(np.uint8), axes or "Q" * (out.ndim - 2) + "YX").axes
    planes = np.moveaxis(out, (roles.index("Y"), roles.index("X")), (-2, -1))
    for index in np.ndindex(planes.shape[:-2]):
        if pixels and planes[index].any():
            # Half a pixel more takes in the diagonal neighbours, and rounds the corners.
            planes[index] = ndimage.distance_transform_edt(~planes[index]) < int(pixels) + 0.5
    return out


def _values(stack: Stack) -> Any:
    data = stack.data
    return as_dask(data, data.chunks) if is_lazy(data) else data

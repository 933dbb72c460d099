"""A caller's mask, checked, and repeated along the image's axes that it lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.boxed import BoxedArray, finest_level
from napari_nonlocal.core.stack import Stack, full_resolution
from napari_nonlocal.core.tiles import Box, box_shape

_ROLES_LEFT_OUT = ("", "S", "SC", "ST", "SCTQ", "SCTQZ")


class FittedMask(BoxedArray):
    """True where a pixel is missing, in the shape of the image. The mask may be lazy."""

    def __init__(self, mask: Any, stack: Stack) -> None:
        super().__init__(stack.data.shape, bool)
        data = finest_level(mask.data if isinstance(mask, FittedMask) else mask)
        self.data: Any = data if isinstance(data, BoxedArray) else full_resolution(data)
        if np.dtype(self.data.dtype).kind not in "buif":
            raise ValueError("mask must be an array that is True where pixels are missing.")
        self.places: tuple[int, ...] = _places(tuple(self.data.shape), stack)
        """For each axis of the mask, that of the image."""

    def read(self, box: Box) -> NDArray[Any]:
        index = tuple(
            box[axis] if length > 1 else slice(0, 1)
            for axis, length in zip(self.places, self.data.shape, strict=True)
        )
        piece = np.asarray(self.data[index]).astype(bool, copy=False)
        absent = [axis for axis in range(self.ndim) if axis not in self.places]
        return np.broadcast_to(np.expand_dims(piece, absent), box_shape(box))


def _places(shape: tuple[int, ...], stack: Stack) -> tuple[int, ...]:
    lengths, axes = stack.data.shape, stack.axes
    choices = {
        tuple(axis for axis, role in enumerate(axes) if role not in left_out)
        for left_out in _ROLES_LEFT_OUT
    }
    fitting = [
        places
        for places in sorted(choices)
        if len(places) == len(shape)
        and all(
            length == lengths[axis] or (length == 1 and axes[axis] not in "YX")
            for axis, length in zip(places, shape, strict=True)
        )
    ]
    if not fitting:
        plane = tuple(length for length, role in zip(lengths, axes, strict=True) if role in "YX")
        raise ValueError(
            f"The mask's shape is {shape}, but the image's is {tuple(lengths)}. Give the mask "
            + ("that shape." if len(axes) == 2 else f"that shape, or {plane} for every plane.")
        )
    if len(fitting) > 1 and sum(length > 1 for length in shape) > 2:
        readings = " or ".join("".join(axes[axis] for axis in places) for places in fitting)
        raise ValueError(
            f"The mask's axes could be {readings}. "
            "Give it all the image's axes, with length 1 where it is to be repeated."
        )
    return fitting[0]

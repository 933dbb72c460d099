"""Any array or image layer, checked, and seen as volumes of shape (S, T, Z, Y, X)."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.axes import checked_axes, guess_axes, voxel_size
from napari_nonlocal.core.tiles import Box

ORDER = "STZYX"
COLOURS = 3


def is_layer(image: Any) -> bool:
    return hasattr(image, "as_layer_data_tuple")


def full_resolution(image: Any) -> Any:
    """The array behind an image layer, not loaded; an array as it is."""
    array = image
    if is_layer(image):
        array = image.data[0] if getattr(image, "multiscale", False) else image.data
    # Readers of vendors' formats wrap their dask arrays in xarray's.
    if hasattr(array, "dims") and hasattr(array, "coords"):
        array = array.data
    return array if is_layer(image) or hasattr(array, "chunks") else np.asarray(array)


def layer_axes(layer: Any) -> str:
    """The roles of a layer's axes, from `metadata["axes"]`, its axis labels and its shape."""
    data = full_resolution(layer)
    stored = layer.metadata.get("axes")
    labels = stored if isinstance(stored, str) and len(stored) == data.ndim else layer.axis_labels
    return guess_axes(data.shape, data.dtype, getattr(layer, "rgb", False), labels)


@dataclass(frozen=True)
class Stack:
    """An image with the roles of its axes. `data` may be lazy, and is only ever sliced."""

    data: Any
    axes: str
    spacing: tuple[float, float, float]

    @classmethod
    def of(
        cls, image: Any, axes: str | None = None, spacing: Sequence[float] | None = None
    ) -> Stack:
        """Check a caller's arguments. A layer supplies the axes and spacing that are not given."""
        data = full_resolution(image)
        if np.dtype(data.dtype).kind not in "uif":
            kinds = {"b": "boolean", "c": "complex", "U": "text", "S": "text"}
            kind = kinds.get(np.dtype(data.dtype).kind, str(data.dtype))
            raise ValueError(f"The image holds {kind} values. Give it as integers or floats.")
        if 0 in data.shape:
            raise ValueError(f"The image is empty: its shape is {data.shape}.")
        if data.ndim < 2:
            raise ValueError(f"The image is {data.ndim}D. It needs at least 2 dimensions.")
        if axes is None:
            axes = layer_axes(image) if is_layer(image) else guess_axes(data.shape, data.dtype)
        if spacing is None and is_layer(image):
            spacing = [abs(size) for size in image.scale]
            spacing += [1] * (data.ndim - len(spacing))
        axes = checked_axes(axes, data.shape)
        return cls(data, axes, voxel_size(spacing, axes))

    @property
    def separate_axes(self) -> list[int]:
        """The axes along which nothing is ever mixed."""
        return [axis for axis, role in enumerate(self.axes) if role in "CQ"]

    def volumes(self) -> list[Volume]:
        """One volume for each channel and separate plane, in the order of the array."""
        lengths = (range(self.data.shape[axis]) for axis in self.separate_axes)
        return [Volume(self, key) for key in itertools.product(*lengths)]


@dataclass(frozen=True)
class Volume:
    """One channel of a stack, or its colours without alpha."""

    stack: Stack
    key: tuple[int, ...]
    """Its position along the stack's separate axes."""

    @property
    def colours(self) -> int:
        return min(self._length("S"), COLOURS)

    @property
    def shape(self) -> tuple[int, ...]:
        """(T, Z, Y, X)."""
        return tuple(self._length(role) for role in ORDER[1:])

    def read(self, box: Box) -> NDArray[Any]:
        """The values in a box over (T, Z, Y, X), as (S, T, Z, Y, X) in their own dtype."""
        return self.arranged(np.asarray(self.stack.data[self.index(box)]))

    def index(self, box: Box) -> tuple[slice, ...]:
        """The slices of the stack that a box stands for."""
        slices = dict(zip(ORDER, (slice(0, self.colours), *box), strict=True))
        positions = iter(slice(position, position + 1) for position in self.key)
        return tuple(slices.get(role) or next(positions) for role in self.stack.axes)

    def arranged(self, piece: NDArray[Any]) -> NDArray[Any]:
        """A view as (S, T, Z, Y, X) of a piece of this volume that has the stack's axes."""
        roles = [role for role in self.stack.axes if role in ORDER]
        piece = piece.squeeze(tuple(self.stack.separate_axes))
        piece = piece.transpose([roles.index(role) for role in ORDER if role in roles])
        return np.expand_dims(piece, [axis for axis, role in enumerate(ORDER) if role not in roles])

    def with_siblings(self) -> Volume | None:
        """This plane and the others along its longest Q axis, as the frames of one volume."""
        axes, shape = self.stack.axes, self.stack.data.shape
        unnamed = [axis for axis, role in enumerate(axes) if role == "Q" and shape[axis] > 1]
        if not unnamed or "T" in axes:
            return None
        axis = max(unnamed, key=shape.__getitem__)
        place = self.stack.separate_axes.index(axis)
        movie = replace(self.stack, axes=axes[:axis] + "T" + axes[axis + 1 :])
        return Volume(movie, self.key[:place] + self.key[place + 1 :])

    def _length(self, role: str) -> int:
        axes = self.stack.axes
        return self.stack.data.shape[axes.index(role)] if role in axes else 1

"""Arrays that hold nothing, and fetch the box that is asked for."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.tiles import Box, box_shape, whole, within


def is_lazy(array: Any) -> bool:
    """Whether an array is read or computed only when it is sliced, as dask's and zarr's are."""
    return hasattr(array, "chunks")


def finest_level(image: Any) -> Any:
    """The first of a multiscale layer's `data` or of a list of shrinking arrays, or `image`."""
    if isinstance(image, Sequence) and len(image) and all(hasattr(each, "shape") for each in image):
        sizes = [math.prod(level.shape) for level in image]
        if hasattr(image, "shapes") or (len(sizes) > 1 and (np.diff(sizes) < 0).all()):
            return image[0]
    return image


def without_repeats(array: Any) -> Any:
    """A broadcast view with length 1 where it repeats, as hashing or pickling would fill it out."""
    if not isinstance(array, np.ndarray):
        return array
    return array[tuple(slice(None if stride else 1) for stride in array.strides)]


class BoxedArray:
    """Takes integers and slices like any array, so napari can show it. Subclasses give `read`."""

    def __init__(self, shape: Sequence[int], dtype: Any) -> None:
        self.shape = tuple(map(int, shape))
        self.dtype = np.dtype(dtype).newbyteorder("=")

    def read(self, box: Box) -> NDArray[Any]:
        raise NotImplementedError

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def chunks(self) -> tuple[int, ...]:
        """A plane at a time suits dask and viewers."""
        whole_axes = 3 if self.shape[-1] <= 4 else 2
        return (1,) * (self.ndim - whole_axes) + self.shape[-whole_axes:]

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.read(whole(self.shape)), dtype or self.dtype)

    def __getitem__(self, index: Any) -> NDArray[Any]:
        keys = list(index) if isinstance(index, tuple) else [index]
        gap = next((place for place, key in enumerate(keys) if key is ...), len(keys))
        given = len(keys) - (gap < len(keys))
        keys[gap : gap + 1] = [slice(None)] * (self.ndim - given)
        spans: list[slice] = []
        picks: list[slice | int] = []
        for key, length in zip(keys, self.shape, strict=True):
            if isinstance(key, slice):
                taken = range(length)[key]
                first, last = sorted((taken[0], taken[-1])) if taken else (0, -1)
                picks.append(slice(None, None, taken.step))
            else:
                first = last = range(length)[operator.index(key)]
                picks.append(0)
            spans.append(slice(first, last + 1))
        box = tuple(spans)
        values = np.empty(box_shape(box), self.dtype) if 0 in box_shape(box) else self.read(box)
        return np.asarray(values, self.dtype)[tuple(picks)]


class Transposed(BoxedArray):
    """A lazy array with its axes in another order, as `numpy.transpose` takes it."""

    def __init__(self, array: Any, order: Sequence[int]) -> None:
        super().__init__([array.shape[axis] for axis in order], array.dtype)
        self.array, self.order = array, tuple(order)

    def read(self, box: Box) -> NDArray[Any]:
        stored = tuple(box[axis] for axis in np.argsort(self.order))
        return np.asarray(self.array[stored]).transpose(self.order)


class Window(BoxedArray):
    """Stands for a whole array, of which the box `held` is at hand. `beyond` gives the rest."""

    def __init__(
        self, values: NDArray[Any], held: Box, shape: Sequence[int], beyond: Any = None
    ) -> None:
        super().__init__(shape, values.dtype)
        self.values, self.held, self.beyond = values, held, beyond

    def read(self, box: Box) -> NDArray[Any]:
        inner = within(box, self.held)
        if all(s.start >= 0 and s.stop <= n for s, n in zip(inner, self.values.shape, strict=True)):
            return self.values[inner]
        if self.beyond is None:
            raise IndexError(f"{box} reaches beyond the window {self.held}.")
        return np.asarray(self.beyond[box])

"""Uncompressed pixels in a file, as NPY and most microscopes' TIFF have them."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.boxed import BoxedArray
from napari_nonlocal.core.tiles import Box, box_shape
from napari_nonlocal.core.workers import Workers

# Rows up to this long are read whole, since a call to the system costs more than the surplus.
_ROW_VALUES = 2**14
_BAND_BYTES = 2**25


class RawArray(BoxedArray):
    """Values in C order from an offset.

    They are read, not mapped, as a map counts against a cluster job's limit on memory.
    """

    def __init__(self, path: Path, offset: int, shape: Sequence[int], dtype: Any) -> None:
        super().__init__(shape, dtype)
        self.path, self.offset, self.stored = path.absolute(), offset, np.dtype(dtype)
        if path.stat().st_size < offset + self.size * self.dtype.itemsize:
            raise ValueError("it is cut short")

    def read(self, box: Box) -> NDArray[Any]:
        strides = [math.prod(self.shape[axis + 1 :]) for axis in range(self.ndim)]
        axis = next(axis for axis, stride in enumerate(strides) if stride <= _ROW_VALUES)
        out = np.empty(box_shape(box), self.dtype)
        rows = np.empty((out.shape[axis], *self.shape[axis + 1 :]), self.stored)
        with self.path.open("rb") as file:
            for place in itertools.product(*map(range, out.shape[:axis])):
                first = np.add([side.start for side in box[: axis + 1]], (*place, 0))
                file.seek(self.offset + int(first @ strides[: axis + 1]) * self.dtype.itemsize)
                if file.readinto(rows.view(np.uint8).data) != rows.nbytes:
                    raise OSError(f"{self.path} was cut short while it was being read.")
                out[place] = rows[:, *box[axis + 1 :]]
        return out


def write_pixels(path: Path, offset: int, data: Any, workers: Workers) -> None:
    """Put `data` into an existing file, in C order from `offset`."""
    with path.open("r+b") as file:
        file.seek(offset)
        for band in _bands(data):
            file.write(np.ascontiguousarray(band, band.dtype.newbyteorder("=")).data)
            workers.advance(band.size / math.prod(data.shape))


def _bands(data: Any) -> Iterator[NDArray[Any]]:
    sizes = [math.prod(data.shape[axis + 1 :]) * data.dtype.itemsize for axis in range(data.ndim)]
    axis = next(axis for axis, size in enumerate(sizes) if size <= _BAND_BYTES)
    step = _BAND_BYTES // sizes[axis]
    for place in itertools.product(*map(range, data.shape[:axis])):
        for start in range(0, data.shape[axis], step):
            yield np.asarray(data[(*place, slice(start, start + step))])

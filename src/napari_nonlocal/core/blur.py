"""A Gaussian blur, several times as fast as scipy's: the default method takes ten a block."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import LANES, load, splat, store

Values = NDArray[np.float32]
_CUTOFF = 3


def blur_reach(width: float) -> int:
    return int(_CUTOFF * width + 0.5)


def gaussian_blur(values: Values, widths: Sequence[float]) -> Values:
    """A new array, blurred by these deviations along the last axes, and mirrored at its edges."""
    out = np.array(values, np.float32, order="C")
    for axis, width in enumerate(widths, out.ndim - len(widths)):
        reach, length = blur_reach(width), out.shape[axis]
        if reach and length > 1:
            taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
            mirrored = np.arange(-reach, length + reach) % (2 * length)
            sources = np.minimum(mirrored, 2 * length - 1 - mirrored)
            lines = out.reshape(-1, length, math.prod(out.shape[axis + 1 :]))
            room = np.zeros(len(sources) * min(lines.shape[2], 4 * LANES) + LANES, np.float32)
            _correlate(lines, (taps / taps.sum()).astype(np.float32), sources, room)
    return out


@step
def _correlate(lines: Values, taps: Values, sources: NDArray[np.intp], room: Values) -> None:
    """In place along the middle axis, a strip at a time, each first copied out with its margins."""
    length, inner = lines.shape[1:]
    for plane in lines:
        for left in range(0, inner, 4 * LANES):
            width = min(inner - left, 4 * LANES)
            if inner == 1:
                for place in range(len(sources)):
                    room[place] = plane[np.uintp(sources[place]), 0]
            else:
                for place in range(len(sources)):
                    _copy(plane, sources[place] * inner + left, room, place * width, width)
            for at in range(0, length * width, LANES):
                total = splat(0)
                for tap in range(len(taps)):
                    total += load(room, at + tap * width) * taps[tap]
                store(room, at, total)
            if width == inner:
                _copy(room, 0, plane, 0, length * width)
            else:
                for place in range(length):
                    _copy(room, place * width, plane, place * inner + left, width)


@step
def _copy(source: Values, start: int, target: Values, to: int, count: int) -> None:
    for at in range(0, count - LANES + 1, LANES):
        store(target, to + at, load(source, start + at))
    for at in range(count - count % LANES, count):
        target.flat[to + at] = source.flat[start + at]

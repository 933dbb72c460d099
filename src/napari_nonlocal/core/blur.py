"""A Gaussian blur, several times as fast as scipy's: the default method takes ten a block."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.jit import kernel, step
from napari_nonlocal.core.vectors import LANES, load, splat, store
from napari_nonlocal.core.workers import Workers

Values = NDArray[np.float32]
_CUTOFF = 3
_STRIP = 4 * LANES
_VALUES_A_TASK = 2**19


def blur_reach(width: float, cutoff: float = _CUTOFF) -> int:
    return int(cutoff * width + 0.5)


def mirrored(indices: NDArray[np.intp], length: int) -> NDArray[np.intp]:
    """Indices that run past the ends of an axis, reflected back into it."""
    indices = indices % (2 * length)
    return np.minimum(indices, 2 * length - 1 - indices)


def gaussian_blur(
    values: Values, widths: Sequence[float], workers: Workers | None = None, cutoff: float = _CUTOFF
) -> Values:
    """A new array, blurred by these deviations along the last axes, and mirrored at its edges.

    The kernel ends after `cutoff` deviations.
    """
    out = np.array(values, np.float32, order="C")
    parts = out.size // _VALUES_A_TASK + 1
    for axis, width in enumerate(widths, out.ndim - len(widths)):
        reach, length = blur_reach(width, cutoff), out.shape[axis]
        if reach and length > 1:
            taps = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
            task = partial(
                _correlate,
                out.reshape(-1, length, math.prod(out.shape[axis + 1 :])),
                (taps / taps.sum()).astype(np.float32),
                mirrored(np.arange(-reach, length + reach), length),
                parts,
            )
            (workers or Workers()).part(0).map(task, range(parts))
    return out


@kernel
def _correlate(
    lines: Values, taps: Values, sources: NDArray[np.intp], parts: int, part: int
) -> None:
    """In place along the middle axis, a strip at a time, each first copied out with its margins."""
    count, length, inner = lines.shape
    room = np.zeros(len(sources) * min(inner, _STRIP) + LANES, np.float32)
    across = -(-inner // _STRIP)
    for strip in range(count * across * part // parts, count * across * (part + 1) // parts):
        start = strip // across * length * inner + strip % across * _STRIP
        width = min(inner - strip % across * _STRIP, _STRIP)
        for place in range(len(sources)):
            if inner == 1:
                room[place] = lines[strip, np.uintp(sources[place]), 0]
            else:
                _copy(lines, start + sources[place] * inner, room, place * width, width)
        for at in range(0, length * width, LANES):
            total = splat(0)
            for tap in range(len(taps)):
                total += load(room, at + tap * width) * taps[tap]
            store(room, at, total)
        if width == inner:
            _copy(room, 0, lines, start, length * width)
        else:
            for place in range(length):
                _copy(room, place * width, lines, start + place * inner, width)


@step
def _copy(source: Values, start: int, target: Values, to: int, count: int) -> None:
    for at in range(0, count - LANES + 1, LANES):
        store(target, to + at, load(source, start + at))
    for at in range(count - count % LANES, count):
        target.flat[to + at] = source.flat[start + at]

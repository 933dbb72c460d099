"""Arithmetic on 3D vectors: float32 tuples inside kernels, and rows of arrays outside."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.jit import step

Floats = NDArray[np.floating]
Integers = NDArray[np.integer]
Triple = tuple[Any, Any, Any]

ZERO, ONE, TINY = np.float32(0), np.float32(1), np.float32(1e-30)
ORIGIN = (ZERO, ZERO, ZERO)


@step
def row(array: Floats, index: Any) -> Triple:
    return array[index, 0], array[index, 1], array[index, 2]


@step
def put(array: Floats, index: int, value: Triple) -> None:
    array[index, 0], array[index, 1], array[index, 2] = value


@step
def dot(a: Triple, b: Triple) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@step
def cross(a: Triple, b: Triple) -> Triple:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@step
def moved(start: Triple, amount: Any, direction: Triple) -> Triple:
    """start + amount * direction"""
    return (
        start[0] + amount * direction[0],
        start[1] + amount * direction[1],
        start[2] + amount * direction[2],
    )


@step
def unit(a: Triple) -> Triple:
    return moved(ORIGIN, ONE / np.sqrt(dot(a, a) + TINY), a)


@step
def tangent(normal: Triple) -> Triple:
    """Some unit vector at right angles to `normal`."""
    return unit(cross(normal, (ONE, ZERO, ZERO) if abs(normal[0]) < 0.6 else (ZERO, ONE, ZERO)))


def dots(a: Floats, b: Floats) -> Floats:
    """The dot product of each pair of rows."""
    return np.einsum("...i,...i->...", a, b)


def units(vectors: Floats) -> Floats:
    """Each row at length one. Rows of zeros stay zero."""
    return vectors / np.sqrt(dots(vectors, vectors) + TINY)[..., None]

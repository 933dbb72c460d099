"""A binary partition of space, in which each cell is cut across its axis of greatest variance."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import LANES, load, splat, store, total
from napari_nonlocal.tree.moments import Index, Indices

Vector = NDArray[np.float32]
_POWER_STEPS = 5


class Partition(NamedTuple):
    """Cells in breadth-first order, the root first."""

    children: Indices
    """The first of a cell's two children, which lie side by side; 0 for a leaf."""
    centres: Matrix
    directions: Matrix
    radii: Vector
    """The distance from the centre to the farthest point."""
    along: Vector
    """The variance along the direction."""
    across: Vector
    """The variance summed over all other directions."""


def split_space(points: Matrix, leaf_size: int, max_leaves: int) -> tuple[Partition, Indices]:
    """Cut cells until they hold `leaf_size` points or fewer. Also gives each point's leaf."""
    count, width = points.shape
    capacity = 2 * min(max_leaves, count, 4 * count // leaf_size + 1) - 1
    centres, directions = np.zeros((2, capacity, width), np.float32)
    radii, along, across = np.zeros((3, capacity), np.float32)
    cells = Partition(np.zeros(capacity, np.int64), centres, directions, radii, along, across)
    spans = np.zeros((capacity, 2), np.int64)
    leaves = np.zeros(count, np.int64)
    scratch = np.zeros(width, np.float32)
    used = _grow(points, leaf_size, cells, np.arange(count), spans, scratch, leaves)
    return Partition(*(field[:used] for field in cells)), leaves  # type: ignore[arg-type]


@step
def offset_from(cells: Partition, cell: Index, points: Matrix, point: int) -> tuple[float, float]:
    """A point's offset from a cell's centre: its part along the direction, and its square."""
    along, squares = splat(0), splat(0)
    for lane in range(0, points.shape[1], LANES):
        offset = load(points, (point, lane)) - load(cells.centres, (cell, lane))
        along += offset * load(cells.directions, (cell, lane))
        squares += offset * offset
    return total(along), total(squares)


@step
def locate(cells: Partition, points: Matrix, leaves: Indices) -> None:
    """Write the leaf that holds each point."""
    for point in range(len(points)):
        cell = np.int64(0)
        while cells.children[cell]:
            cell = cells.children[cell] + (offset_from(cells, cell, points, point)[0] > 0)
        leaves[point] = cell


@step
def _grow(
    points: Matrix,
    leaf_size: int,
    cells: Partition,
    order: Indices,
    spans: Indices,
    scratch: Vector,
    leaves: Indices,
) -> int:
    spans[0, 1] = len(points)
    used = 1
    for cell in range(len(spans)):
        if cell == used:
            break
        first, last = spans[cell, 0], spans[cell, 1]
        members = order[first:last]
        for lane in range(0, points.shape[1], LANES):
            # Summing offsets from one member keeps a cell of equal points exact.
            origin, sums = load(points, (members[0], lane)), splat(0)
            for member in members:
                sums += load(points, (member, lane)) - origin
            store(cells.centres, (cell, lane), origin + sums / len(members))
        _find_direction(points, members, cells, cell, scratch)
        below = _cut(points, members, cells, cell)
        if len(members) > leaf_size and 0 < below < len(members) and used < len(spans):
            cells.children[cell] = used
            spans[used, 0], spans[used, 1] = first, first + below
            spans[used + 1, 0], spans[used + 1, 1] = first + below, last
            used += 2
        else:
            for member in members:
                leaves[member] = cell
    return used


@step
def _find_direction(
    points: Matrix, members: Indices, cells: Partition, cell: int, image: Vector
) -> None:
    """Power iteration on a sample of the members, from the direction of the farthest."""
    stride = max(min(len(members) // 32, 7), len(members) // 1024) | 1
    centre, direction = cells.centres[cell], cells.directions[cell]
    farthest, reach = members[0], 0.0
    for index in range(0, len(members), stride):
        square = offset_from(cells, cell, points, members[index])[1]
        if square > reach:
            farthest, reach = members[index], square
    for axis in range(len(image)):
        image[axis] = points[farthest, axis] - centre[axis]
    for iteration in range(_POWER_STEPS + 1):
        length = 0.0
        for value in image:
            length += np.float64(value) ** 2
        for lane in range(0, len(image), LANES):
            store(direction, lane, load(image, lane) * (1 / np.sqrt(length) if length else 0.0))
            store(image, lane, splat(0))
        for index in range(0, len(members) if iteration < _POWER_STEPS else 0, stride):
            along = offset_from(cells, cell, points, members[index])[0]
            for lane in range(0, len(image), LANES):
                offset = load(points, (members[index], lane)) - load(centre, lane)
                store(image, lane, load(image, lane) + offset * along)


@step
def _cut(points: Matrix, members: Indices, cells: Partition, cell: int) -> int:
    """Measure the cell, move the members behind its centre to the front, and count them."""
    below, along, squares, reach = 0, 0.0, 0.0, 0.0
    for index in range(len(members)):
        member = members[index]
        side, square = offset_from(cells, cell, points, member)
        along += side * side
        squares += square
        reach = max(reach, square)
        members[index], members[below] = members[below], member
        below += side <= 0
    cells.radii[cell] = np.sqrt(reach)
    cells.along[cell] = along / len(members)
    cells.across[cell] = max(squares - along, 0.0) / len(members)
    return below

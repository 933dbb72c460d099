"""The zero set of a field as triangles, found by following the surface from cell to cell."""

from collections.abc import Callable

import numpy as np

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.triangles import compact
from napari_nonlocal.surfaces.triples import Floats, Integers

BITS = 21
BLOCK = 32
"""Cells along each side of the dense blocks that marching cubes is run on."""
STRIDES = np.array([1 << 2 * BITS, 1 << BITS, 1])
"""A node's key is its three whole coordinates packed into one number, and so is its cell's."""
CORNERS = np.indices((2, 2, 2)).reshape(3, -1).T
JUMP = 4.0
"""A distance that changes by more cells than this within a cell has jumped to another sheet."""


def extract(
    field: Callable[[Floats], Floats], seeds: Floats, cell: float, workers: Workers
) -> tuple[Floats, Integers]:
    """Vertices and faces of the sheets of `field` = 0 that pass by `seeds`, facing its plus side.

    `field` gives the signed distance at each place, or NaN where the surface has ended.
    """
    # Flat data along an axis would otherwise lie exactly on the nodes.
    centre = (seeds.min(axis=0) + seeds.max(axis=0)).astype(float) / 2
    origin = centre - cell * ((1 << BITS - 1) + 0.382)
    start = ((seeds - origin) / cell).astype(np.int64) @ STRIDES
    cells, values = _follow(
        lambda keys: field(origin + cell * _unpack(keys)) / np.float32(cell),
        start,
        workers.part(0.8),
    )
    if not len(cells):
        return np.empty((0, 3)), np.empty((0, 3), np.int32)
    vertices, faces = _march(cells, values, workers.part(0.2))
    return origin + cell * vertices, faces


def _unpack(keys: Integers) -> Integers:
    return (keys[:, None] >> BITS * np.array([2, 1, 0])) & (1 << BITS) - 1


def _unseen(keys: Integers, seen: Integers) -> Integers:
    """The distinct `keys` that the sorted `seen` lacks, in order."""
    keys = np.sort(keys, axis=None)
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return keys[seen.take(np.searchsorted(seen, keys), mode="clip") != keys]


def _follow(
    field: Callable[[Integers], Floats], start: Integers, workers: Workers
) -> tuple[Integers, Floats]:
    """The cells that the surface crosses, and the field at their eight corners."""
    visited, nodes, known = np.array([-1]), np.array([-1]), np.zeros(1, np.float32)
    found_cells, found_values = [], []
    front, left = _unseen(start, visited), 1.0
    while len(front):
        visited = np.insert(visited, np.searchsorted(visited, front), front)
        corners = (CORNERS @ STRIDES)[:, None] + front
        fresh = _unseen(corners, nodes)
        slots = np.searchsorted(nodes, fresh)
        # A value of zero would put several vertices in one place.
        distances = field(fresh)
        distances = np.where(abs(distances) < 1e-3, np.float32(1e-3), distances)
        nodes, known = np.insert(nodes, slots, fresh), np.insert(known, slots, distances)
        values = known[np.searchsorted(nodes, corners)]
        low, high = values.min(axis=0), values.max(axis=0)
        crossed = (low < 0) & (high > 0) & (high - low < JUMP)
        cells, values = front[crossed], values[:, crossed]
        found_cells.append(cells)
        found_values.append(values.T)
        onward = []
        for axis, stride in enumerate(STRIDES):
            for side in (0, 1):
                outside = (values[CORNERS[:, axis] == side] > 0).sum(axis=0)
                onward.append(cells[outside % 4 != 0] + (2 * side - 1) * stride)
        front = _unseen(np.concatenate(onward), visited)
        left /= 2
        workers.advance(left)
    return np.concatenate(found_cells), np.concatenate(found_values)


def _march(cells: Integers, values: Floats, workers: Workers) -> tuple[Floats, Integers]:
    """Marching cubes on just these cells, a block at a time, with the seams welded."""
    from skimage.measure import marching_cubes

    places = _unpack(cells)
    blocks = places // BLOCK @ STRIDES
    order = np.argsort(blocks, kind="stable")

    def march(members: Integers) -> tuple[Floats, Integers]:
        low = places[members].min(axis=0)
        within = places[members] - low
        volume = np.zeros(within.max(axis=0) + 2, np.float32)
        volume[tuple((within[:, None] + CORNERS).T)] = values[members].T
        # scikit-image looks a cell up in the mask by its last corner.
        mask = np.zeros(volume.shape, bool)
        mask[tuple(within.T + 1)] = True
        vertices, faces, *_ = marching_cubes(volume, 0, mask=mask)
        return vertices.astype(float) + low, faces

    pieces = workers.map(march, np.split(order, np.flatnonzero(np.diff(blocks[order])) + 1))
    firsts = np.cumsum([0] + [len(vertices) for vertices, _ in pieces[:-1]])
    vertices = np.concatenate([vertices for vertices, _ in pieces])
    faces = np.concatenate([piece[1] + first for piece, first in zip(pieces, firsts, strict=True)])
    # A vertex on a seam is named by the edge of the grid that it lies on.
    seam = np.flatnonzero((vertices % BLOCK == 0).any(axis=1))
    below = np.floor(vertices[seam]).astype(np.int64)
    nodes = np.unique(below @ STRIDES, return_inverse=True)[1]
    edges = 3 * nodes + (vertices[seam] - below).argmax(axis=1)
    _, first, same = np.unique(edges, return_index=True, return_inverse=True)
    welded = np.arange(len(vertices), dtype=np.int32)
    welded[seam] = seam[first[same]]
    used, faces = compact(len(vertices), welded[faces])
    return vertices[used], faces

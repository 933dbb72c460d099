"""The neighbour search that every fit shares.

Each point reaches as far as its own radius, and fits ask from inside kernels, at places that move
as they converge. SciPy's kd-tree can do neither, so it serves only for nearest neighbours.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import LANES, lanes_below, load, lowest_bit
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.triples import ONE, ORIGIN, ZERO, Floats, Integers, Triple, moved, row

CHUNK = 2048
RADIUS = 6
"""The row of a block that holds radii. Rows 0 to 2 and 3 to 5 are the corners of the boxes."""


class Index(NamedTuple):
    """Points under a hierarchy of boxes, 16 to a block, with the points as the smallest boxes."""

    points: Floats
    normals: Floats
    radii: Floats
    blocks: Floats
    children: Integers
    """Each block's first child. Numbers past the last block stand for points."""


class Neighbours(NamedTuple):
    """Room for the points around one place. A column is a point."""

    ids: Integers
    offsets: Floats
    """Three rows: the point less the place."""
    normals: Floats
    radii: Floats
    closeness: Floats
    """1 - (distance / radius)²"""
    weights: Floats
    queue: Integers


def spatial_order(points: Floats) -> Integers:
    """The order in which every aligned run of 2ⁿ points is a cell of a kd-tree."""
    count = len(points)
    size = 1 << (count - 1).bit_length()
    order = np.arange(size)
    # NaN sorts last, so the padding stays at the end.
    columns = np.full((3, size), np.nan, np.float32)
    columns[:, :count] = points.T
    while size > 2:
        used = -(-count // size) * size
        cells = columns[:, :used].reshape(3, -1, size)
        # NumPy reduces a short last axis slowly.
        members, along = (cells, 2) if size > 64 else (cells.transpose(2, 0, 1).copy(), 0)
        widest = (np.fmax.reduce(members, along) - np.fmin.reduce(members, along)).argmax(axis=0)
        halves = np.argsort(cells[widest, np.arange(len(widest))], axis=1)
        moves = (halves + np.arange(0, used, size)[:, None]).ravel()
        order, columns = order[moves], columns.take(moves, axis=1)
        size //= 2
    return order[:count]


def build_index(points: Floats, radii: Floats, normals: Floats | None = None) -> Index:
    """An index of points that are in spatial order, or were before some were dropped."""
    points, radii = np.ascontiguousarray(points, np.float32), radii.astype(np.float32)
    boxes = np.column_stack([points, points, radii])
    levels: list[Floats] = []
    while not levels or len(boxes) > 1:
        nowhere = np.tile(
            np.array([1e18] * 3 + [-1e18] * 3 + [0], np.float32), (-len(boxes) % LANES, 1)
        )
        blocks = np.vstack([boxes, nowhere]).reshape(-1, LANES, 7)
        boxes = np.hstack([blocks[..., :3].min(axis=1), blocks[..., 3:].max(axis=1)])
        levels.insert(0, blocks.transpose(0, 2, 1))
    ends = np.cumsum([len(level) for level in levels])
    children = [end + LANES * np.arange(len(of)) for end, of in zip(ends, levels, strict=True)]
    return Index(
        points,
        np.ascontiguousarray(points * 0 if normals is None else normals, np.float32),
        radii,
        np.ascontiguousarray(np.concatenate(levels)),
        np.concatenate(children),
    )


@step
def gather(index: Index, place: Triple, reach: Any, share: Any, near: Neighbours) -> int:
    """Put in `near` each point within `reach + share * its radius` of `place`, and count them."""
    blocks, queue = index.blocks, near.queue
    queue[0], head, tail = 0, 0, 1
    while head < tail and queue[head] < len(blocks):
        block = queue[head]
        head += 1
        limit = load(blocks, (block, RADIUS, 0)) * share + reach
        excess = ZERO - limit * limit
        for axis in range(3):
            below = load(blocks, (block, axis, 0)) - place[axis]
            gap = max(max(below, place[axis] - load(blocks, (block, axis + 3, 0))), ZERO)
            excess += gap * gap
        hits = lanes_below(excess, ZERO)
        while hits:
            queue[tail] = index.children[block] + lowest_bit(hits)
            tail += 1
            hits &= hits - 1
    for slot in range(tail - head):
        point = np.uint64(queue[head + slot] - len(blocks))
        x, y, z = moved(row(index.points, point), -ONE, place)
        normal, radius = row(index.normals, point), index.radii[point]
        near.ids[slot], near.radii[slot] = point, radius
        near.offsets[0, slot], near.offsets[1, slot], near.offsets[2, slot] = x, y, z
        near.normals[0, slot], near.normals[1, slot], near.normals[2, slot] = normal
        radius = reach + share * radius
        near.closeness[slot] = max(ONE - (x * x + y * y + z * z) / (radius * radius), ZERO)
    return tail - head


@step
def column(array: Floats, slot: int) -> Triple:
    return array[0, slot], array[1, slot], array[2, slot]


@step
def weighted_sum(vectors: Floats, weights: Floats, count: int) -> Triple:
    x, y, z = ORIGIN
    for slot in range(count):
        x += weights[slot] * vectors[0, slot]
        y += weights[slot] * vectors[1, slot]
        z += weights[slot] * vectors[2, slot]
    return x, y, z


def for_each_place(
    task: Callable[..., None], index: Index, shared: tuple, rows: tuple, workers: Workers
) -> None:
    """Run `task(index, near, *shared, *rows)` on the workers, with `rows` cut into chunks."""
    room = len(index.points)

    def run(start: int) -> None:
        # Only the few pages that get written take up memory.
        near = Neighbours(
            np.empty(room, np.int64),
            np.empty((3, room), np.float32),
            np.empty((3, room), np.float32),
            np.empty(room, np.float32),
            np.empty(room, np.float32),
            np.empty(room, np.float32),
            np.empty(room + len(index.blocks), np.int64),
        )
        task(index, near, *shared, *(array[start : start + CHUNK] for array in rows))

    workers.map(run, range(0, len(rows[0]), CHUNK))


def nearest(
    points: Floats,
    places: Floats,
    count: int,
    workers: Workers,
    within: float = np.inf,
    slack: float = 0.0,
) -> tuple[Floats, Integers]:
    """For each place, the distances and numbers of its `count` nearest points.

    Those beyond `within` are at infinity. `slack` lets them be that share further than the best.
    """
    from scipy.spatial import KDTree

    tree = KDTree(points, leafsize=24, balanced_tree=False, compact_nodes=False)
    count = min(count, len(points))
    distances = np.empty((len(places), count), np.float32)
    ids = np.empty((len(places), count), np.int32)

    def run(start: int) -> None:
        chunk = slice(start, start + CHUNK)
        distances[chunk], ids[chunk] = tree.query(
            places[chunk], range(1, count + 1), slack, distance_upper_bound=within
        )

    workers.map(run, range(0, len(places), CHUNK))
    return distances, ids


def reach_of(points: Floats, count: int, estimates: Floats) -> Floats:
    """`estimates`, all scaled so that a typical point has `count` others within its own."""
    sample = spread_sample(len(points), 400)
    distances = nearest(points, points[sample], count + 1, Workers())[0][:, -1]
    return estimates * np.median(distances / estimates[sample])


def spread_sample(total: int, count: int) -> Integers:
    """Up to `count` numbers below `total`, at even steps: an even sample of ordered points."""
    return np.linspace(0, total - 1, min(count, total)).astype(np.int64)

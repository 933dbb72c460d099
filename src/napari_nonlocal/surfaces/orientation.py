"""Signs for normals, so that neighbours agree and each part faces outward."""

from typing import Any

import numpy as np

from napari_nonlocal.core.jit import kernel
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.graphs import components, means_by
from napari_nonlocal.surfaces.search import Index, Neighbours, column, for_each_place, gather
from napari_nonlocal.surfaces.triples import (
    ONE,
    ORIGIN,
    TINY,
    ZERO,
    Floats,
    Integers,
    dot,
    dots,
    moved,
    put,
    row,
    units,
)


def orient(
    points: Floats,
    normals: Floats,
    given: Floats,
    areas: Floats,
    neighbours: Integers,
    workers: Workers,
) -> Floats:
    """`normals` with consistent signs. An open part follows most of `given`, where not zero."""
    workers.advance(0)
    signs, parts = _agree(_votes(points, normals, neighbours), workers)
    normals = normals * signs[:, None]
    # By the divergence theorem, this is positive where a closed part faces outward.
    outward = np.bincount(
        parts, areas * dots(normals, points - means_by(parts, points, areas)[parts])
    )
    mean_normals = means_by(parts, normals, areas)
    stated = np.bincount(parts, dots(normals, given))
    is_open = dots(mean_normals, mean_normals) > 0.2**2
    verdict = np.where(is_open & (stated != 0), stated, outward)
    return np.where(verdict[parts, None] < 0, -normals, normals)


def _votes(points: Floats, normals: Floats, neighbours: Integers) -> Any:
    """A sparse matrix: positive where two normals agree in sign, and larger where that is sure."""
    from scipy.sparse import csr_array

    count, each = neighbours.shape
    votes = np.empty((count, each), np.float32)
    for rank, others in enumerate(neighbours.T):
        chords, theirs = units(points.take(others, 0) - points), normals.take(others, 0)
        lift, their_lift = dots(normals, chords), dots(theirs, chords)
        # Mirrored between the two points, a normal is carried round bends and sharp edges.
        vote = dots(normals, theirs) - 2 * lift * their_lift
        votes[:, rank] = vote * vote * vote * (1.02 - np.maximum(lift**2, their_lift**2))
    starts = np.arange(0, votes.size + 1, each, dtype=np.int32)
    matrix = csr_array((votes.ravel(), neighbours.ravel(), starts), shape=(count, count))
    return matrix + matrix.T


def _agree(votes: Any, workers: Workers) -> tuple[Floats, Integers]:
    """Each point's sign and part, by joining each group to the one that it is surest about.

    All the votes along a border are summed, so no single bad pair can flip a region, as it would
    along a spanning tree.
    """
    from scipy.sparse import csr_array

    signs, groups = np.ones(votes.shape[0], np.float32), np.arange(votes.shape[0])
    while True:
        workers.advance(0)
        count, links = votes.shape[0], votes.tocoo(copy=False)
        apart = (links.row != links.col) & (links.data != 0)
        first, second, vote = links.row[apart], links.col[apart], links.data[apart]
        if not len(vote):
            return signs, groups
        strongest = np.zeros(count, np.float32)
        np.maximum.at(strongest, first, abs(vote))
        best = np.flatnonzero(abs(vote) == strongest[first])
        best = best[np.unique(first[best], return_index=True)[1]]
        # Each group has a node for either sign, and a link joins the signs that go together.
        ends = 2 * first[best], 2 * second[best] + (vote[best] < 0)
        sides = components(2 * count, *(np.r_[end, end ^ 1] for end in ends)).reshape(-1, 2)
        flips = np.where(sides[:, 0] <= sides[:, 1], np.float32(1), np.float32(-1))
        kinds, joined = np.unique(sides.min(axis=1), return_inverse=True)
        signs, groups = signs * flips[groups], joined[groups]
        joined = joined.astype(np.int32)
        workers.advance(0)
        votes = csr_array(
            (vote * flips[first] * flips[second], (joined[first], joined[second])),
            shape=(len(kinds), len(kinds)),
        )


def mend_normals(index: Index, workers: Workers) -> Index:
    """Replace the normals that their neighbours contradict.

    At a tip or a fin thinner than the fitting radius, a quadric cuts across both sides. The normals
    further down, mirrored towards each point there, close the surface over it.
    """

    def carried(normals: Floats, places: Floats) -> Floats:
        out = np.empty_like(places)
        for_each_place(_carry, index._replace(normals=normals), (), (places, out), workers.part(0))
        return out

    normals = index.normals.copy()
    doubtful = dots(normals, carried(normals, index.points)) < 0.55
    if doubtful.mean() < 0.5:
        normals[doubtful] = 0
        for _ in range(4):
            normals[doubtful] = units(carried(normals, index.points[doubtful]))
    workers.advance()
    return index._replace(
        normals=np.where(normals.any(axis=1, keepdims=True), normals, index.normals)
    )


@kernel
def _carry(index: Index, near: Neighbours, places: Floats, out: Floats) -> None:
    """The mean of the other points' normals, each mirrored halfway to the place."""
    for at in range(len(places)):
        mean, mass = ORIGIN, TINY
        for slot in range(gather(index, row(places, at), ZERO, np.float32(1.3), near)):
            chord, normal = column(near.offsets, slot), column(near.normals, slot)
            lift = dot(chord, normal) / (dot(chord, chord) + TINY)
            # Noise turns short chords every way.
            weight = near.closeness[slot] * (ONE - near.closeness[slot])
            mean = moved(mean, weight, moved(normal, -lift - lift, chord))
            mass += weight
        put(out, at, moved(ORIGIN, ONE / mass, mean))

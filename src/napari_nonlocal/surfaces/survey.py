"""The shape of a cloud around each point, from a quadric fitted without normals."""

from typing import NamedTuple

import numpy as np

from napari_nonlocal.core.algebra import solve
from napari_nonlocal.core.jit import kernel, step
from napari_nonlocal.core.vectors import LANES, ROWS, bundle, load, splat, splat_rows, store
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.search import (
    Index,
    Neighbours,
    column,
    for_each_place,
    gather,
    weighted_sum,
)
from napari_nonlocal.surfaces.triples import (
    ONE,
    ORIGIN,
    TINY,
    ZERO,
    Floats,
    Triple,
    cross,
    dot,
    moved,
    put,
    row,
    tangent,
    unit,
)

TERMS = 6
HEIGHT = 8
"""The column of the heights, after the quadric's terms and their padding."""


class Survey(NamedTuple):
    """What the other points within a radius say about each place."""

    normals: Floats
    """Of either sign."""
    feet: Floats
    """The place, moved onto the quadric."""
    counts: Floats
    """How many neighbours there are."""
    thickness: Floats
    """Their root mean square distance from the quadric."""
    breadth: Floats
    """From 0 where they lie along a line, to 1 where they spread evenly over a disc."""
    lean: Floats
    """How far off their centre the place is, in radii."""


def survey(
    index: Index,
    places: Floats,
    radii: Floats,
    workers: Workers,
    slab: float = 0.0,
    ups: Floats | None = None,
) -> Survey:
    """With `slab`, only points about that close to a plane through the place count.

    The plane starts at right angles to `ups`.
    """
    count = len(places)
    result = Survey(*np.zeros((2, count, 3), np.float32), *np.zeros((4, count), np.float32))
    if ups is not None:
        result.normals[:] = ups
    for_each_place(_survey, index, (slab,), (places, radii.astype(np.float32), *result), workers)
    return result


@step
def _least_axis(near: Neighbours, count: int, centre: Triple) -> Triple:
    """The direction in which the weighted neighbours vary least."""
    a = b = c = ORIGIN
    for slot in range(count):
        offset = moved(column(near.offsets, slot), -ONE, centre)
        weighted = moved(ORIGIN, near.weights[slot], offset)
        a = moved(a, weighted[0], offset)
        b = moved(b, weighted[1], offset)
        c = moved(c, weighted[2], offset)
    scale = ONE / (a[0] + b[1] + c[2] + TINY)
    a, b, c = moved(ORIGIN, scale, a), moved(ORIGIN, scale, b), moved(ORIGIN, scale, c)
    # It is the adjugate's greatest axis, which repeated squaring leaves alone.
    a, b, c = cross(b, c), cross(c, a), cross(a, b)
    for _ in range(6):
        scale = ONE / (dot(a, a) + dot(b, b) + dot(c, c) + TINY)
        ab, ac, bc = scale * dot(a, b), scale * dot(a, c), scale * dot(b, c)
        a, b, c = (
            (scale * dot(a, a), ab, ac),
            (ab, scale * dot(b, b), bc),
            (ac, bc, scale * dot(c, c)),
        )
    axis = a if a[0] > max(b[1], c[2]) else b if b[1] > c[2] else c
    return unit(axis) if dot(axis, axis) > 0.01 else (ONE, ZERO, ZERO)


@kernel
def _survey(
    index: Index,
    near: Neighbours,
    slab: float,
    places: Floats,
    radii: Floats,
    normals: Floats,
    feet: Floats,
    counts: Floats,
    thickness: Floats,
    breadth: Floats,
    lean: Floats,
) -> None:
    terms = np.empty((len(near.ids), LANES), np.float32)
    system = np.empty((HEIGHT, LANES), np.float32)
    for at in range(len(places)):
        place, radius = row(places, at), radii[at]
        count = gather(index, place, radius, ZERO, near)
        up, heights = row(normals, at), ZERO
        half_width = np.float32(max(slab, 0.25 * radius))
        for _ in range(3 if slab else 1):
            mass, squares = TINY, ZERO
            for slot in range(count):
                # A point has no say about itself, or every stray point would look well supported.
                weight = near.closeness[slot] if near.closeness[slot] < ONE else ZERO
                rise = abs(dot(column(near.offsets, slot), up)) / half_width
                weight *= max(min(np.float32(3) - rise - rise, ONE), ZERO)
                near.weights[slot] = weight
                mass += weight
                squares += weight * weight
            centre = moved(ORIGIN, ONE / mass, weighted_sum(near.offsets, near.weights, count))
            up = _least_axis(near, count, centre)
        east = tangent(up)
        north = cross(up, east)
        for slot in range(count):
            offset = moved(ORIGIN, ONE / radius, moved(column(near.offsets, slot), -ONE, centre))
            u, v, root = dot(offset, east), dot(offset, north), np.sqrt(near.weights[slot])
            store(terms, (slot, 0), splat(ZERO))
            for term, value in enumerate((ONE, u, v, u * u, u * v, v * v, ZERO, ZERO)):
                terms[slot, term] = root * value
            terms[slot, HEIGHT] = root * dot(offset, up)
            heights += terms[slot, HEIGHT] * terms[slot, HEIGHT]
        for first in range(0, HEIGHT, ROWS):
            sums = bundle(0)
            for slot in range(count):
                sums += splat_rows(terms.T, (first, slot)) * load(terms, (slot, 0))
            store(system, (first, 0), sums)
        uu, uv, vv = system[1, 1], system[1, 2], system[2, 2]
        breadth[at] = 4 * (uu * vv - uv * uv) / ((uu + vv) * (uu + vv) + TINY)
        # The heights are measured from the best plane, so only the bends explain any of them.
        bends = (system[3, HEIGHT], system[4, HEIGHT], system[5, HEIGHT])
        for term in range(HEIGHT):
            system[term, term] += np.float32(1e-3)
        solve(system, False)
        level, along_u, along_v = system[0, HEIGHT], system[1, HEIGHT], system[2, HEIGHT]
        uu, uv, vv = system[3, HEIGHT], system[4, HEIGHT], system[5, HEIGHT]
        freedom = max(mass - 0.85 * TERMS * squares / mass, 0.1 * mass)
        thickness[at] = radius * np.sqrt(max(heights - dot(bends, (uu, uv, vv)), ZERO) / freedom)
        u, v = -dot(centre, east) / radius, -dot(centre, north) / radius
        level += u * (along_u + uu * u + uv * v) + v * (along_v + vv * v)
        along_u += (uu + uu) * u + uv * v
        along_v += (vv + vv) * v + uv * u
        normal = unit(moved(moved(up, -along_u, east), -along_v, north))
        put(normals, at, normal)
        put(feet, at, moved(place, (dot(centre, up) + radius * level) * dot(normal, up), normal))
        counts[at], lean[at] = 2 * mass, np.sqrt(dot(centre, centre)) / radius

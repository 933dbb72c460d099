"""The local point set surfaces, and the one loop that projects onto any of them."""

from typing import Any, NamedTuple

import numpy as np

from napari_nonlocal.core.jit import kernel, step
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
    dot,
    moved,
    put,
    row,
    unit,
)

PLANE, SPHERE, ROBUST = range(3)
NOWHERE = np.float32(np.nan)
LEAST_WEIGHT = 2e-3


class Fit(NamedTuple):
    """Which surface to fit."""

    kind: int
    shape: float
    """The kind's own parameter: Hermite blend, curvature share or width of the normal weight."""
    noise: float
    scale: float = 1.0
    """Multiplies every point's radius."""
    tilt: float = 0.0
    """How far robust planes turn to the mean normal. Halfway, they are a sphere's chords."""


class Projection(NamedTuple):
    """For each place, what the surface nearby is like. Distances are NaN where there is none."""

    feet: Floats
    normals: Floats
    distances: Floats
    """From the surface to the place, positive outside."""
    radii: Floats
    """The fitting radius there. Where dense and sparse points meet, it leans to the sparse ones."""
    densities: Floats
    """Points to a unit of area."""


def project(index: Index, fit: Fit, places: Floats, steps: int, workers: Workers) -> Projection:
    """Move each place towards the surface by x ← x − f(x) n(x), at most `steps` times."""
    count = len(places)
    result = Projection(*np.zeros((2, count, 3), np.float32), *np.zeros((3, count), np.float32))
    places = np.ascontiguousarray(places, np.float32)
    for_each_place(_project, index, (fit, steps), (places, *result), workers)
    return result


@step
def same_sheet(chord: Triple, normal: Triple, other_normal: Triple, tolerance: Any) -> Any:
    """1 where a chord's ends lie on one sheet, and 0 where they are back to back or stacked."""
    # On a plane or a sphere, a chord is at right angles to the sum of its ends' normals.
    level = np.float32(3) - abs(dot(chord, moved(normal, ONE, other_normal))) / tolerance
    aligned = np.float32(2) + np.float32(2.5) * dot(normal, other_normal)
    return max(min(min(level, aligned), ONE), ZERO)


@step
def _weigh(index: Index, fit: Fit, place: Triple, near: Neighbours) -> tuple[int, Any, Any]:
    """Gather and weigh the nearest sheet's points. Gives their count, weight and radius."""
    count = gather(index, place, ZERO, np.float32(fit.scale), near)
    anchor, least = 0, np.float32(np.inf)
    for slot in range(count):
        square = dot(column(near.offsets, slot), column(near.offsets, slot))
        if square < least:
            anchor, least = slot, square
    if count == 0:
        return 0, ZERO, ZERO
    start, facing = column(near.offsets, anchor), column(near.normals, anchor)
    radius = near.radii[anchor]
    tolerance = np.float32(max(5 * fit.noise, 0.3 * radius))
    mass = ZERO
    for slot in range(count):
        chord = moved(column(near.offsets, slot), -ONE, start)
        belonging = same_sheet(chord, facing, column(near.normals, slot), tolerance)
        square = near.closeness[slot] * near.closeness[slot]
        near.weights[slot] = square * square * belonging
        mass += near.weights[slot]
    return count, mass, radius * np.float32(fit.scale)


@step
def _plane(near: Neighbours, count: int, mass: Any, hermite: Any) -> tuple[Any, Triple]:
    """The plane through the mean of the points, each slid along its tangent plane by `hermite`."""
    normal = unit(weighted_sum(near.normals, near.weights, count))
    height = ZERO
    for slot in range(count):
        offset, own = column(near.offsets, slot), column(near.normals, slot)
        slid = dot(offset, own) * dot(own, normal)
        height += near.weights[slot] * (hermite * slid + (ONE - hermite) * dot(offset, normal))
    return -height / mass, normal


@step
def _sphere(near: Neighbours, count: int, mass: Any, curving: Any) -> tuple[Any, Triple]:
    """The algebraic sphere c + l·x + q x·x whose gradient best matches the normals."""
    centre = moved(ORIGIN, ONE / mass, weighted_sum(near.offsets, near.weights, count))
    normal = moved(ORIGIN, ONE / mass, weighted_sum(near.normals, near.weights, count))
    turning, spread = ZERO, ZERO
    for slot in range(count):
        offset = moved(column(near.offsets, slot), -ONE, centre)
        turning += near.weights[slot] * dot(offset, column(near.normals, slot))
        spread += near.weights[slot] * dot(offset, offset)
    reach = dot(centre, centre)
    # Where one point has nearly all the weight, it says nothing about curvature.
    quadratic = curving * turning / (spread + spread + np.float32(0.02) * mass * reach + TINY)
    linear = moved(normal, -quadratic - quadratic, centre)
    constant = quadratic * (reach - spread / mass) - dot(normal, centre)
    slope = dot(linear, linear)
    root = np.sqrt(max(slope - np.float32(4) * constant * quadratic, ZERO))
    return (constant + constant) / (np.sqrt(slope) + root + TINY), unit(linear)


@step
def _robust(near: Neighbours, count: int, width: Any, spread: Any, tilt: Any) -> tuple[Any, Triple]:
    """The mean distance to the tangent planes, reweighted against planes that disagree."""
    value, normal, strictness, turning = ZERO, ORIGIN, ZERO, ZERO
    for _ in range(4):
        mass, heights, normals = TINY, ZERO, ORIGIN
        for slot in range(count):
            own = column(near.normals, slot)
            turn = moved(own, -ONE, normal)
            height = -dot(column(near.offsets, slot), moved(own, -turning, turn))
            miss = (height - value) / spread
            # (1 + x / 4) ** -4 stands in for exp(-x): it vectorises, and never reaches zero.
            base = ONE + strictness * (dot(turn, turn) / (width * width) + miss * miss)
            weight = near.weights[slot] / (base * base * base * base)
            mass += weight
            heights += weight * height
            normals = moved(normals, weight, own)
        value, normal, strictness, turning = heights / mass, unit(normals), np.float32(0.25), tilt
    return value, normal


@step
def _sampling(fit: Fit, near: Neighbours, count: int) -> tuple[Any, Any]:
    lengths, area, density = ZERO, TINY, ZERO
    for slot in range(count):
        radius = near.radii[slot]
        lengths += near.closeness[slot] * radius * radius * radius
        area += near.closeness[slot] * radius * radius
        density += near.weights[slot] / (radius * radius)
    # A weight sums to a fifth of its disc's area.
    return lengths / area, density * 5 / (np.pi * fit.scale**2)


@kernel
def _project(
    index: Index,
    near: Neighbours,
    fit: Fit,
    steps: int,
    places: Floats,
    feet: Floats,
    normals: Floats,
    distances: Floats,
    radii: Floats,
    densities: Floats,
) -> None:
    shape, tilt = np.float32(fit.shape), np.float32(fit.tilt)
    for at in range(len(places)):
        foot, distance, count = row(places, at), NOWHERE, 0
        for _ in range(steps):
            count, mass, radius = _weigh(index, fit, foot, near)
            if mass < LEAST_WEIGHT:
                break
            if fit.kind == SPHERE:
                value, normal = _sphere(near, count, mass, shape)
            elif fit.kind == ROBUST:
                value, normal = _robust(near, count, shape, np.float32(0.5) * radius, tilt)
            else:
                value, normal = _plane(near, count, mass, shape)
            if not abs(value) < radius:
                break
            foot = moved(foot, -value, normal)
            distance = value if np.isnan(distance) else distance + value
            put(normals, at, normal)
            if abs(value) < 0.02 * radius:
                break
        put(feet, at, foot)
        distances[at] = distance
        radii[at], densities[at] = _sampling(fit, near, count)

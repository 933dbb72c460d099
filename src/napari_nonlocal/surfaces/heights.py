"""Height patches: the surface around a point as a small image, turned to a canonical direction."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from napari_nonlocal.core.algebra import scatter_matrix, solve
from napari_nonlocal.core.jit import kernel, step
from napari_nonlocal.core.vectors import LANES, load, power_of_half, splat, store, total
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.fits import same_sheet
from napari_nonlocal.surfaces.search import Index, Neighbours, column, for_each_place, gather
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
)

WIDTH = 3 * LANES
PIXELS = WIDTH - 3
"""A patch's pixels are Gaussian bumps on a spiral. Three more columns carry the heights."""
SHARPNESS = np.float32(0.48 * PIXELS)
TURNS = np.exp(2j * np.pi * np.arange(96) / 96)
RIDGE = 0.04
"""Keeps pixels without points near the pilot."""


def _spiral(count: int, radius: float) -> Floats:
    steps = np.arange(count)
    spots = radius * np.sqrt((steps + 0.5) / count) * np.exp(1j * np.pi * (3 - np.sqrt(5)) * steps)
    return np.array([spots.real, spots.imag], np.float32)


# The spare columns lie far away, so their bumps are zero.
SPOTS = np.pad(_spiral(PIXELS, 1.04), ((0, 0), (0, WIDTH - PIXELS)), constant_values=9)


class Patches(NamedTuple):
    """Heights over each centre's tangent plane, in a basis where the noise is white."""

    easts: Floats
    """Each patch's first axis."""
    noisy: Floats
    pilot: Floats
    coarse: Floats


@cache
def _whitening() -> tuple[Floats, Floats]:
    """From pixels to coefficients whose length is the root mean square height, and back."""
    squares = ((_spiral(2000, 1).T[:, :, None] - SPOTS[:, :PIXELS]) ** 2).sum(axis=1)
    bumps = 0.5 ** (SHARPNESS * squares.astype(float))
    bumps /= bumps.sum(axis=1, keepdims=True)
    forward = np.linalg.cholesky(bumps.T @ bumps / len(bumps))
    return forward.astype(np.float32), np.linalg.inv(forward).astype(np.float32)


def measure(
    feet: Index, centres: Index, displacements: Floats, tolerance: float, workers: Workers
) -> Patches:
    """The patches at `centres`, from two columns of displacements at `feet`: noisy and pilot."""
    count = len(centres.points)
    easts, pixels = np.empty((count, 3), np.float32), np.empty((count, 3, PIXELS), np.float32)
    rows = (centres.points, centres.normals, centres.radii, easts, pixels)
    for_each_place(_measure, feet, (displacements, np.float32(tolerance)), rows, workers)
    misfit, detail, coarse = pixels.transpose(1, 0, 2) @ _whitening()[0]
    return Patches(easts, coarse + detail + misfit, coarse + detail, coarse)


def blend(
    centres: Index,
    easts: Floats,
    details: Floats,
    places: Floats,
    normals: Floats,
    tolerance: float,
    workers: Workers,
) -> Floats:
    """The displacement at each place on the coarse surface: the mean of the patches over it."""
    pixels = np.pad(details @ _whitening()[1], ((0, 0), (0, WIDTH - PIXELS))).astype(np.float32)
    out = np.empty(len(places), np.float32)
    shared = (easts, pixels, np.float32(tolerance))
    for_each_place(_blend, centres, shared, (places, normals, out), workers)
    return out


@step
def _unroll(chord: Triple, up: Triple, east: Triple, radius: Any) -> tuple[Any, Any]:
    """A chord laid flat at its full length, so that the far side of an edge keeps its size."""
    u, v = dot(chord, east), dot(chord, cross(up, east))
    stretch = np.sqrt(dot(chord, chord) / (u * u + v * v + TINY)) / radius
    return u * stretch, v * stretch


@step
def _bumps(u: Any, v: Any, first: int) -> Any:
    along, across = load(SPOTS, (0, first)) - u, load(SPOTS, (1, first)) - v
    return power_of_half(min((along * along + across * across) * SHARPNESS, np.float32(24)))


@step
def _canonical_east(near: Neighbours, count: int, up: Triple, radius: Any, pilot: Floats) -> Triple:
    """The direction in which the patch both rises and bends most, so that like patches align."""
    east = tangent(up)
    rise = bend = 0j
    for slot in range(count):
        chord, fading = column(near.offsets, slot), near.closeness[slot]
        u, v = _unroll(chord, up, east, radius)
        spot, weight = complex(u, v), near.weights[slot] * fading
        detail, coarse = pilot[near.ids[slot]], dot(chord, up)
        rise += weight * (fading * detail + (0.6 - fading) * coarse) * spot
        bend += weight * (detail + coarse) * spot * spot
    best, highest = 0, -np.inf
    for turn in range(len(TURNS)):
        score = np.real((rise + bend * TURNS[turn]) * TURNS[turn])
        if score > highest:
            best, highest = turn, score
    along = moved(ORIGIN, np.float32(TURNS[best].real), east)
    return moved(along, np.float32(-TURNS[best].imag), cross(up, east))


@kernel
def _measure(
    feet: Index,
    near: Neighbours,
    displacements: Floats,
    tolerance: Any,
    places: Floats,
    normals: Floats,
    radii: Floats,
    easts: Floats,
    pixels: Floats,
) -> None:
    samples = np.empty((len(near.ids), WIDTH), np.float32)
    system = np.empty((WIDTH, WIDTH + LANES), np.float32)
    for at in range(len(places)):
        up, radius = row(normals, at), radii[at]
        count = gather(feet, row(places, at), radius, ZERO, near)
        for slot in range(count):
            chord, normal = column(near.offsets, slot), column(near.normals, slot)
            near.weights[slot] = same_sheet(chord, up, normal, tolerance * radius)
        east = _canonical_east(near, count, up, radius, displacements[:, 1])
        put(easts, at, east)
        for slot in range(count):
            chord, weight = column(near.offsets, slot), near.weights[slot]
            u, v = _unroll(chord, up, east, radius)
            a, b, c = _bumps(u, v, 0), _bumps(u, v, LANES), _bumps(u, v, 2 * LANES)
            share = weight / total(a + b + c)
            store(samples, (slot, 0), a * share)
            store(samples, (slot, LANES), b * share)
            store(samples, (slot, 2 * LANES), c * share)
            noisy, pilot = displacements[near.ids[slot], 0], displacements[near.ids[slot], 1]
            samples[slot, PIXELS] = weight * (noisy - pilot)
            samples[slot, PIXELS + 1] = weight * pilot
            samples[slot, PIXELS + 2] = weight * dot(chord, up)
        scatter_matrix(samples[:count], 1.0, system[:, :WIDTH])
        # The heights' columns become right-hand sides, and their place is padding.
        for pixel in range(WIDTH):
            store(system, (pixel, WIDTH), splat(ZERO))
            for kind in range(3):
                system[pixel, WIDTH + kind] = system[pixel, PIXELS + kind]
                system[pixel, PIXELS + kind] = system[PIXELS + kind, pixel] = ZERO
            system[pixel, pixel] += np.float32(RIDGE)
        solve(system, False)
        for kind in range(3):
            for pixel in range(PIXELS):
                pixels[at, kind, pixel] = system[pixel, WIDTH + kind]


@kernel
def _blend(
    centres: Index,
    near: Neighbours,
    easts: Floats,
    pixels: Floats,
    tolerance: Any,
    places: Floats,
    normals: Floats,
    out: Floats,
) -> None:
    for at in range(len(places)):
        # The small start lets the displacement fade where the last patch ends.
        heights, mass = ZERO, np.float32(0.01)
        for slot in range(gather(centres, row(places, at), ZERO, np.float32(0.9), near)):
            patch, up = near.ids[slot], column(near.normals, slot)
            chord, radius = moved(ORIGIN, -ONE, column(near.offsets, slot)), centres.radii[patch]
            u, v = _unroll(chord, up, row(easts, patch), radius)
            bumps = weighted = splat(ZERO)
            for first in range(0, WIDTH, LANES):
                bump = _bumps(u, v, first)
                bumps += bump
                weighted += bump * load(pixels, (patch, first))
            weight = near.closeness[slot] * near.closeness[slot]
            weight *= same_sheet(chord, up, row(normals, at), tolerance * radius)
            heights += weight * total(weighted) / total(bumps)
            mass += weight
        out[at] = heights / mass

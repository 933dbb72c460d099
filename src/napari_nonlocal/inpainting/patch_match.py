"""PatchMatch (Barnes et al. 2009) for the few nearest patches, and voting with them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import load_half, store, total
from napari_nonlocal.patches.canvas import Flat
from napari_nonlocal.patches.grouping import Indices
from napari_nonlocal.patches.layout import Layout

FAR = np.float32(1e30)


class Field(NamedTuple):
    """For each target patch, the nearest source patches found so far, the best one first."""

    targets: Indices
    numbers: NDArray[np.int32]
    """On the canvas: the number of the target that starts there, or -1."""
    is_source: NDArray[np.bool_]
    """On the canvas."""
    factors: Flat
    """On the canvas: what the distance to the patch that starts there is multiplied by."""
    matches: Indices
    """(targets, kept)."""
    distances: NDArray[np.float32]


@step
def measure(image: Flat, trust: Flat, layout: Layout, field: Field, first: int, last: int) -> None:
    """Bring the distances up to date with the image. The order of the matches stays."""
    for number in range(first, last):
        for rank in range(field.matches.shape[1]):
            source = field.matches[number, rank]
            if source >= 0:
                distance = _distance(image, trust, layout, field.targets[number], source)
                field.distances[number, rank] = distance * field.factors[source]


@step
def improve(
    image: Flat,
    trust: Flat,
    layout: Layout,
    field: Field,
    order: Indices,
    radius: int,
    state: int,
) -> None:
    """Offer each target its neighbours' best, shifted, and random patches ever nearer its own.

    Only best matches steer the search, so they do not depend on how many others are kept.
    """
    for number in order:
        target = field.targets[number]
        for axis in range(4):
            for side in range(-1, 2 if layout.last[axis] else -1, 2):
                shift = side * layout.strides[axis]
                if 0 <= target + shift < len(field.numbers):
                    other = field.numbers[target + shift]
                    if other >= 0:
                        _offer(image, trust, layout, field, number, field.matches[other, 0] - shift)
        reach = radius
        while reach >= 1:
            # Similar patches are often close to the target, so the first tries are.
            for source in (field.matches[number, 0], target):
                for axis in range(4):
                    span = min(reach, layout.last[axis])
                    state = state * 6364136223846793005 + 1442695040888963407
                    offset = ((state >> 40 & 0xFFFFFF) * (2 * span + 1) >> 24) - span
                    source += offset * layout.strides[axis]
                _offer(image, trust, layout, field, number, source)
            reach //= 2


@step
def _offer(
    image: Flat, trust: Flat, layout: Layout, field: Field, number: int, source: int
) -> None:
    target, matches, distances = field.targets[number], field.matches, field.distances
    if not 0 <= source < len(field.is_source) or not field.is_source[source] or source == target:
        return
    if source == matches[number, 0]:
        return
    distance = _distance(image, trust, layout, target, source) * field.factors[source]
    worst = 0
    for rank in range(1, matches.shape[1]):
        if matches[number, rank] == source:
            worst = rank
            break
        if worst == 0 or distances[number, rank] > distances[number, worst]:
            worst = rank
    if distance < distances[number, 0]:
        matches[number, worst], distances[number, worst] = matches[number, 0], distances[number, 0]
        matches[number, 0], distances[number, 0] = source, distance
    elif worst and distance < distances[number, worst]:
        matches[number, worst], distances[number, worst] = source, distance


@step
def _distance(image: Flat, trust: Flat, layout: Layout, target: int, source: int) -> float:
    """The sum of squared differences under the taper, by the trust in the target's pixels."""
    sums = load_half(layout.taper, (0, 0)) * 0
    for row in range(len(layout.rows)):
        at = layout.rows[row]
        difference = load_half(image, target + at) - load_half(image, source + at)
        weights = load_half(layout.taper, (row, 0)) * load_half(trust, target + at)
        sums += difference * difference * weights
    return total(sums)


@step
def vote(
    image: Flat,
    known: Flat,
    layout: Layout,
    field: Field,
    weights: NDArray[np.float32],
    sums: Flat,
    totals: Flat,
    first: int,
    last: int,
) -> None:
    """Add the known pixels of each match to its target's place, with that match's weight."""
    for number in range(first, last):
        for rank in range(field.matches.shape[1]):
            if weights[number, rank] > 0:
                for row in range(len(layout.rows)):
                    at = field.targets[number] + layout.rows[row]
                    source = field.matches[number, rank] + layout.rows[row]
                    weight = load_half(layout.taper, (row, 0)) * load_half(known, source)
                    weight = weight * weights[number, rank]
                    store(sums, at, load_half(sums, at) + load_half(image, source) * weight)
                    store(totals, at, load_half(totals, at) + weight)

"""Finding the patches most like a reference, within a window around it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import (
    LANES,
    ROWS,
    aligned_zeros,
    bundle,
    greatest,
    lanes_below,
    least,
    load,
    load_rows,
    lowest_bit,
    slide,
    splat_along,
    store,
    total,
)
from napari_nonlocal.patches.canvas import Flat
from napari_nonlocal.patches.layout import Layout

_OUTSIDE = np.float32(1e36)
_TINY = np.float32(1e-12)
_COUNTING = np.arange(LANES, dtype=np.float32)


class Search(NamedTuple):
    """A window, and one thread's room to search it. Candidates come in runs of 16 along X,
    and runs in bundles of consecutive rows."""

    radius: tuple[int, ...]
    """Along (T, Z, Y, X). Along Y and X, 7 and 15 fill their bundles best."""
    locality: float
    """What a candidate pays for each squared pixel of distance, which also breaks ties."""
    starts: NDArray[np.intp]
    distances: NDArray[np.float32]


def new_search(radius: Sequence[int], locality: float = 0.01) -> Search:
    frames, slices, rows, columns = (2 * reach + 1 for reach in radius)
    runs = frames * slices * -(-rows // ROWS) * ROWS * -(-columns // LANES)
    starts, distances = np.zeros(runs, np.intp), aligned_zeros(runs, LANES)
    return Search(tuple(map(int, radius)), float(locality), starts, distances)


@step
def match(
    guide: Flat, layout: Layout, search: Search, reference: int, group: NDArray[np.intp]
) -> int:
    """Fill `group` with the nearest patches, the reference among them, and return their number.

    It is less than `len(group)` only where the window holds fewer.
    """
    runs, candidates = open_window(layout, search, reference)
    add_distances(guide, layout, reference, search.starts, search.distances, runs)
    count = min(len(group), candidates)
    select_nearest(search.starts, search.distances, runs, group, count)
    return count


@step
def open_window(layout: Layout, search: Search, reference: int) -> tuple[int, int]:
    """List the runs, start their distances at the cost of their place, and count the candidates."""
    frame, depth, row, _ = layout.strides
    t, z, y, x = (
        reference // frame,
        reference % frame // depth,
        reference % depth // row,
        reference % row,
    )
    radius, last = search.radius, layout.last
    left, right = -min(radius[3], x), min(radius[3], last[3] - x)
    top, bottom = -min(radius[2], y), min(radius[2], last[2] - y)
    locality = np.float32(search.locality)
    runs = planes = 0
    for dt in range(-min(radius[0], t), min(radius[0], last[0] - t) + 1):
        for dz in range(-min(radius[1], z), min(radius[1], last[1] - z) + 1):
            planes += 1
            # Off centre, so that opposite places do not tie.
            away = np.float32(dt * (dt + 0.07) + dz * (dz + 0.13))
            for dx in range(left, right + 1, LANES):
                across = load(_COUNTING, 0) + dx
                base = (across * (across + 0.41) + away) * locality + (right < across) * _OUTSIDE
                for dy in range(top, bottom + 1, ROWS):
                    down = splat_along(_COUNTING, 0) + dy
                    cost = down * (down + 0.29) * locality + (bottom < down) * _OUTSIDE
                    store(search.distances, (runs, 0), base + cost)
                    start = reference + dt * frame + dz * depth + dy * row + dx
                    for line in range(ROWS):
                        search.starts[np.uintp(runs + line)] = start + line * row
                    runs += ROWS
    return runs, planes * (bottom - top + 1) * (right - left + 1)


@step
def add_distances(
    guide: Flat,
    layout: Layout,
    reference: int,
    starts: NDArray[np.intp],
    distances: NDArray[np.float32],
    runs: int,
) -> None:
    """Going down a patch's column, a bundle of candidates needs only one new row at each step."""
    row = layout.strides[2]
    for run in range(0, runs, ROWS):
        sums = load_rows(distances, (run, 0))
        for top in layout.tops:
            at = starts[run] + top
            candidates = bundle(0)
            for line in range(ROWS - 1):
                candidates = slide(candidates, load(guide, at + line * row))
            for line in range(layout.height):
                candidates = slide(candidates, load(guide, at + (line + ROWS - 1) * row))
                difference = candidates - guide[np.uintp(reference + top + line * row)]
                sums += difference * difference
        store(distances, (run, 0), sums)


@step
def select_nearest(
    starts: NDArray[np.intp],
    distances: NDArray[np.float32],
    runs: int,
    group: NDArray[np.intp],
    count: int,
) -> None:
    """Bisect for the distance that lets `count` candidates through: counting vectorises."""
    smallest, largest = bundle(_OUTSIDE), bundle(0)
    for run in range(0, runs, ROWS):
        values = load_rows(distances, (run, 0))
        smallest = min(smallest, values + (values < _TINY) * _OUTSIDE)
        largest = max(largest, values * (values < _OUTSIDE))
    high = greatest(largest) * np.float32(1.001) + _TINY
    low = min(least(smallest), high)
    middle = np.sqrt(low) * np.sqrt(high)
    while low < middle < high:
        passed = bundle(0)
        for run in range(0, runs, ROWS):
            passed += load_rows(distances, (run, 0)) < middle
        through = total(passed)
        low = middle if through <= count else low
        high = middle if through >= count else high
        middle = np.sqrt(low) * np.sqrt(high)
    found = 0
    # The second round runs only if there is a tie for the last place.
    for floor, limit in ((np.float32(0), low), (low, high)):
        for run in range(0, runs if found < count else 0, 4):
            bits = 0
            for part in range(4):
                values = load(distances, (run + part, 0))
                bits |= (lanes_below(values, limit) ^ lanes_below(values, floor)) << part * LANES
            while bits and found < count:
                place = lowest_bit(bits)
                group[found] = starts[run + (place >> 4)] + (place & 15)
                found += 1
                bits &= bits - 1

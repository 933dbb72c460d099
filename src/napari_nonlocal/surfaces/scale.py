"""How many neighbours it takes to see the sheet that the points lie on."""

from typing import NamedTuple

import numpy as np

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.graphs import means_by
from napari_nonlocal.surfaces.inputs import check_spread
from napari_nonlocal.surfaces.search import build_index, spatial_order, spread_sample
from napari_nonlocal.surfaces.slices import rounding_steps
from napari_nonlocal.surfaces.survey import survey
from napari_nonlocal.surfaces.triples import Floats, Integers

FLAT = 0.14
"""Points form a sheet at a radius where their thickness is under this share of it."""
BROAD = 0.68
"""The breadth that most sets of `FEWEST` random points on a disc reach."""
FEW_POINTS = 100
"""Fewer cannot tell a sheet from a volume, and were probably each placed with care."""
FEWEST, MOST = 12, 8192
GAPLESS = 2.3
"""With this many times the neighbours that make a disc, chance gaps do not become holes."""
ENOUGH = 48
"""Where a sheet needs four times this many neighbours, points are merged to save time."""


class Scale(NamedTuple):
    """The points to work on, in spatial order, and how many neighbours to take among them."""

    points: Floats
    owners: Integers
    """For each point that was given, the one here that stands for it."""
    to_survey: int
    """The number of neighbours that give a point's normal."""
    to_fit: int
    """The number within a fitting radius."""
    thickness: float
    """Of the sheet, seen at the smallest radius that shows it."""
    is_sheet: bool
    """False where there are enough points to tell that they form none."""


def choose_scale(points: Floats, smoothing: float, workers: Workers) -> Scale:
    points, owners = _distinct(points)
    check_spread(points)
    workers.advance(0)
    if (steps := rounding_steps(points, workers.part(0))).any():
        # Spread through its slice, a point has plain noise, which a fit removes.
        shifts = steps * np.random.default_rng(0).uniform(-0.5, 0.5, points.shape)
        points, places = _distinct(points + shifts)
        owners = places[owners]
    ladder = _climb(points, workers.part(0))
    if ladder.broad >= 2 * FEWEST and len(points) > 200:
        # Bursts of localisations and finely drawn contours are merged until they spread evenly.
        cells, members = _distinct(np.floor(points / (ladder.broad_radius / 2.2)))
        if len(cells) > 50:
            points, merged = _distinct(means_by(members, points, np.ones(len(points))))
            owners, ladder = merged[members[owners]], _climb(points, workers.part(0))
    count, gain = len(points), smoothing**2
    to_survey = min(max(gain * max(1.3 * ladder.flat, 1.5 * ladder.broad), 16), max(count / 3, 8))
    to_fit = min(gain * max(1.3 * ladder.flat, GAPLESS * ladder.broad), max(count / 2, 7))
    run = 1 << int(np.log2(to_survey / ENOUGH)) if to_survey >= 4 * ENOUGH else 1
    if run > 1:
        points = _merge_runs(points, run)
    workers.advance()
    counts = round(to_survey / run), round(to_fit / run)
    return Scale(
        points, owners // run, *counts, ladder.thickness, ladder.is_sheet or count < FEW_POINTS
    )


def _distinct(points: Floats) -> tuple[Floats, Integers]:
    """One of each set of equal points, in spatial order, and each point's place among those."""
    points = points.astype(np.float32)
    order = np.lexsort(points.T)
    is_new = np.r_[True, np.diff(points[order], axis=0).any(axis=1)]
    firsts = points[order[is_new]]
    arranged = spatial_order(firsts)
    owners = np.empty(len(points), np.int64)
    owners[order] = np.argsort(arranged)[np.cumsum(is_new) - 1]
    return firsts[arranged], owners


def _merge_runs(points: Floats, run: int) -> Floats:
    """The mean of each `run` points in a row, leaving out those far from the rest."""
    cells = np.pad(points, ((0, -len(points) % run), (0, 0)), "edge").reshape(-1, run, 3)
    distances = np.linalg.norm(cells - np.median(cells, axis=1, keepdims=True), axis=2)
    close = distances <= 2.5 * np.median(distances, axis=1, keepdims=True)
    return cells.mean(axis=1, where=close[:, :, None])


class _Ladder(NamedTuple):
    broad: int
    """The fewest neighbours that make a disc."""
    broad_radius: float
    flat: int
    """The fewest that make a flat disc, or else the flattest."""
    thickness: float
    is_sheet: bool


def _climb(points: Floats, workers: Workers) -> _Ladder:
    from scipy.spatial import KDTree

    tree, index = KDTree(points, balanced_tree=False), build_index(points, np.zeros(len(points)))
    places = points[spread_sample(len(points), 400)]
    count = min(FEWEST, len(points) - 1)
    roughness: dict[int, float] = {}
    thickness, broad_radius = {}, 0.0
    while True:
        radii = 1.01 * tree.query(places, [count + 1])[0][:, 0]
        shape = survey(index, places, radii, workers)
        if np.quantile(shape.breadth, 0.3) > (0.8 if roughness else 1) * BROAD:
            broad_radius = broad_radius or float(np.median(radii))
            thickness[count] = float(np.median(shape.thickness))
            roughness[count] = np.median(shape.thickness / radii)
            # Once it grows rougher again, the radius has reached another sheet.
            best = min(roughness.values())
            if best < FLAT or (best < 1.3 * FLAT and roughness[count] > 1.08 * best):
                break
        count = round(count * 1.25)
        if count > min(MOST, len(points) / 3):
            break
    if not roughness:
        return _Ladder(FEWEST, 0.0, FEWEST, np.inf, False)
    flattest = min(roughness, key=roughness.__getitem__)
    # Seen whole, any elongated blob is flat.
    is_sheet = roughness[flattest] < 1.6 * FLAT and flattest < max(len(points) / 6, FEW_POINTS)
    return _Ladder(min(roughness), broad_radius, flattest, thickness[flattest], is_sheet)

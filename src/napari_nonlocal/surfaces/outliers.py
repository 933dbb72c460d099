"""Which points lie on a sheet with their neighbours."""

import numpy as np

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.scale import FEW_POINTS, FLAT
from napari_nonlocal.surfaces.search import Index, build_index, nearest, reach_of
from napari_nonlocal.surfaces.survey import Survey, survey
from napari_nonlocal.surfaces.triples import Floats


def find_inliers(
    points: Floats, count: int, reject: bool, workers: Workers
) -> tuple[np.ndarray, Floats, Survey]:
    """Which points lie on a sheet with their `count` neighbours, and their radii and survey."""
    distances, neighbours = nearest(points, points, 9, workers.part(0.4))
    around = np.median(distances[:, -1][neighbours], axis=1)
    # Beside a denser part, a point needs more than its neighbours' radius, but not without limit.
    radii = 1.01 * reach_of(points, count, np.clip(0.85 * distances[:, -1], around, 3 * around))
    ids = np.arange(len(points))
    index = build_index(points, radii)
    shape = survey(index, points, radii, workers.part(0.3))
    stale = np.ones(len(points), bool)
    for _ in range(6):
        stray = _strays(index, shape, count, workers.part(0)) & reject
        if stray.mean() > 0.6 or len(ids) - stray.sum() < 2 * count:
            stray[:] = False
        # Radii that hold too few or too many points are corrected, within reason.
        factors = np.clip(np.sqrt(count / (shape.counts + 1)), 0.7, 1.3)
        radii[ids] *= np.where(stale, factors, 1)
        if stray.any():
            gaps = nearest(points[ids[stray]], points[ids], 1, workers.part(0))[0][:, 0]
            stale |= gaps < radii[ids]
        ids, stale, shape = ids[~stray], stale[~stray], Survey(*(of[~stray] for of in shape))
        if not stale.any():
            break
        index, again = build_index(points[ids], radii[ids]), ids[stale]
        fresh = survey(index, points[again], radii[again], workers.part(0))
        for old, new in zip(shape, fresh, strict=True):
            old[stale] = new
        stale[:] = False
    workers.advance(0.3)
    kept = np.zeros(len(points), bool)
    kept[ids] = True
    return kept, radii[ids], shape


def _strays(index: Index, shape: Survey, count: int, workers: Workers) -> np.ndarray:
    points, radii = index.points, index.radii
    offsets = np.linalg.norm(points - shape.feet, axis=1)
    alone = shape.counts < 0.12 * count
    if len(points) < FEW_POINTS:
        return alone
    off_the_sheet = offsets > np.maximum(4 * shape.thickness, 0.3 * radii)
    # A sparse part of a sheet is flatter for its radius than a dense one. Clutter is not.
    flat = max(FLAT, np.median(shape.thickness / radii))
    rough = np.hypot(shape.thickness, offsets) > flat * radii
    # From far enough, a whole object is a small clump that any quadric passes through.
    sparseness = radii / np.median(radii)
    afar = (shape.lean > 0.55) | ((sparseness > 5) & (shape.counts > 5 * count))
    clutter = (sparseness > 1.6) & (rough | afar)
    narrow = 0.55 - 1.3 / np.sqrt(count)
    in_a_line = shape.breadth < narrow
    # The last of a stack of outlines has neighbours on one side only, and so must look further.
    wider = survey(index, points[in_a_line], 1.5 * radii[in_a_line], workers)
    in_a_line[in_a_line] = wider.breadth < narrow
    return in_a_line | alone | off_the_sheet | clutter

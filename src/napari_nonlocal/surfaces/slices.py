"""Points whose depth was rounded to the slices of a stack."""

import numpy as np

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.search import build_index, spread_sample
from napari_nonlocal.surfaces.survey import survey
from napari_nonlocal.surfaces.triples import Floats

FEWEST_SLICES = 5
"""Fewer levels are more likely flat sheets."""


def rounding_steps(points: Floats, workers: Workers) -> Floats:
    """For each axis, the step that it was rounded to, if that makes terraces; else 0.

    A fit would follow the terraces, which adds area and splits the surface. Outlines drawn on each
    slice make none: they are lines, and lie where they should. `points` are in spatial order.
    """
    sample, steps = points[spread_sample(len(points), 4000)], np.zeros(3)
    for axis, levels in enumerate(map(np.unique, sample.T)):
        if FEWEST_SLICES <= len(levels) <= len(sample) / 10:
            step, places = np.median(np.diff(levels)), sample[spread_sample(len(sample), 400)]
            index = build_index(points, np.zeros(len(points)))
            on_slice = survey(index, places, np.full(len(places), 0.95 * step), workers)
            steps[axis] = step * (np.mean((on_slice.breadth > 0.6) & (on_slice.counts > 3)) > 0.25)
    return steps

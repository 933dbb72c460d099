"""From a fitted model to a finished mesh."""

import numpy as np

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.base import Model, SurfaceMethod
from napari_nonlocal.surfaces.fits import project
from napari_nonlocal.surfaces.inputs import NoSurface
from napari_nonlocal.surfaces.mesher import extract
from napari_nonlocal.surfaces.preparation import Cloud
from napari_nonlocal.surfaces.results import Surface
from napari_nonlocal.surfaces.rims import close_holes, trim
from napari_nonlocal.surfaces.search import spread_sample
from napari_nonlocal.surfaces.triangles import compact, measure_parts

CELLS_IN_RADIUS = 4.5
FEWEST_CELLS = 3000
"""On the whole surface, so that flat facets lose under 0.2% of a round shape's volume."""


def mesh(cloud: Cloud, model: Model, method: SurfaceMethod, workers: Workers) -> Surface:
    """The model's surface, in the caller's coordinates."""
    index, cell = cloud.index, _cell_size(cloud) / method.resolution
    # A fit to few points may pass further than a cell from all of them.
    sample = cloud.feet[spread_sample(len(cloud.feet), 2000)]
    vertices, faces = extract(
        lambda places: project(index, model.fit, places, 1, workers.part(0)).distances,
        np.vstack([cloud.feet, project(index, model.fit, sample, 4, workers.part(0)).feet]),
        cell,
        workers.part(0.6),
    )
    local = project(index, model.fit, vertices, 1, workers.part(0.1))
    # Between two sheets the field jumps from one sign to the other, with no surface there.
    leapt = ~(abs(local.distances) < cell / 2)
    local.feet[leapt] = vertices[leapt]
    faces = faces[leapt[faces].sum(axis=1) < 2]
    vertices = model.displaced(local, workers.part(0.15)).astype(np.float64)
    radii = np.maximum(local.radii, index.radii.min())
    support = local.densities * np.median(cloud.spacing(index.radii)) ** 2
    del local

    radius = float(np.median(index.radii))
    vertices, faces = trim(cloud, vertices, faces, radii, cell, workers.part(0.05))
    # A gap narrower than a fit is a flaw of the mesh, not a hole in the data.
    widths = np.maximum(2 * radii, max(method.close_holes / cloud.unit, 2 * radius))
    vertices, faces = close_holes(vertices, faces, widths)
    workers.advance(0.05)
    if not len(faces):
        raise NoSurface("These points outline no surface. Add points, or raise smoothing.")
    parts = measure_parts(vertices, faces)
    is_crumb = parts.areas < min(np.pi * radius**2, parts.areas.max() / 2)
    used, faces = compact(len(vertices), parts.outward(faces)[~is_crumb[parts.labels]])
    support = np.pad(support, (0, len(vertices) - len(support)))
    workers.advance(0.05)
    return Surface(vertices[used] * cloud.unit + cloud.origin, faces, support[used])


def _cell_size(cloud: Cloud) -> float:
    """Fine enough for the denser parts, with a count that follows the number of points."""
    area, count = (cloud.spacing(cloud.index.radii) ** 2).sum(dtype=float), len(cloud.feet)
    wanted = min(
        np.quantile(cloud.index.radii, 0.3) / CELLS_IN_RADIUS, np.sqrt(area / FEWEST_CELLS)
    )
    return float(max(wanted, np.sqrt(area / (count + 200_000))))

"""Where a mesh ends: trimming it back to the data, and closing holes."""

import numpy as np

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.graphs import components, means_by
from napari_nonlocal.surfaces.preparation import Cloud
from napari_nonlocal.surfaces.search import nearest
from napari_nonlocal.surfaces.triangles import area_vectors, edges_of, rim_edges
from napari_nonlocal.surfaces.triples import Floats, Integers, dots, units


def trim(
    cloud: Cloud, vertices: Floats, faces: Integers, radii: Floats, cell: float, workers: Workers
) -> tuple[Floats, Integers]:
    """Cut away what a fit carries on past the last points, or across a real gap.

    As in an alpha shape, that is whatever an empty ball covers. Balls that fit only into a chance
    gap between random points do not count.
    """
    gaps = nearest(cloud.feet, vertices, 1, workers)[0][:, 0]
    spacings = cloud.spacing(radii)
    balls = np.maximum(1.5 * spacings, 0.36 * radii)
    empty = gaps > balls
    starts, ends = edges_of(faces)
    linked = empty[starts] & empty[ends]
    voids = components(len(vertices), starts[linked], ends[linked])
    is_real = np.bincount(voids, (cell / radii) ** 2) > 1.0
    is_real[voids[starts[rim_edges(faces)]]] = True
    centres = vertices[empty & is_real[voids]]
    if not len(centres):
        return vertices, faces
    # A sheet ends a little beyond its last points.
    reach = balls - 0.35 * spacings + 0.3 * cell
    distances, which = (
        of[:, 0] for of in nearest(centres, vertices, 1, workers.part(0), within=reach.max())
    )
    beyond = distances < reach
    # The outer corners of the last faces are drawn in, which smooths the grid's staircase.
    retreats = np.minimum(reach - distances, 0.7 * cell)[beyond]
    vertices = vertices.copy()
    vertices[beyond] += retreats[:, None] * units(vertices[beyond] - centres[which[beyond]])
    return vertices, faces[~beyond[faces].all(axis=1)]


def close_holes(vertices: Floats, faces: Integers, widths: Floats) -> tuple[Floats, Integers]:
    """Cover each hole that is narrower than the mean of `widths` along its rim, with a fan.

    The fans' centres are the last vertices.
    """
    rim = rim_edges(faces)
    if not len(rim):
        return vertices, faces
    starts, ends = (corner[rim] for corner in edges_of(faces))
    loops = np.unique(components(len(vertices), starts, ends)[starts], return_inverse=True)[1]
    even = np.ones(len(rim))
    centres = means_by(loops, vertices[starts], even)
    reach = np.zeros(len(centres))
    np.maximum.at(reach, loops, np.linalg.norm(vertices[starts] - centres[loops], axis=1))
    fans = np.column_stack([ends, starts, len(vertices) + loops]).astype(faces.dtype)
    vertices = np.vstack([vertices, centres])
    # A fan over the outer rim of a sheet would lie back on the sheet, facing the other way.
    facing = units(means_by(loops, area_vectors(vertices, fans), even))
    around = means_by(loops, units(area_vectors(vertices, faces[rim // 3])), even)
    width = means_by(loops, widths[starts, None], even)[:, 0]
    is_hole = (2 * reach <= width) & (dots(facing, around) > -0.5)
    return vertices, np.vstack([faces, fans[is_hole[loops]]])

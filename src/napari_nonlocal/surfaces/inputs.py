"""Checks of the caller's points and normals, and their split into time points."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from napari_nonlocal.core.stack import is_layer
from napari_nonlocal.surfaces.triples import Floats, Integers, units
from napari_nonlocal.surfaces.world import World

if TYPE_CHECKING:
    import pandas as pd

FEWEST_POINTS = 10
MOST_POINTS = 20_000_000
NORMAL_NAMES = ("nz", "ny", "nx")


class NoSurface(ValueError):
    """The points of one time have no surface, though those of others may."""


def points_and_normals(source: Any, normals: ArrayLike | None) -> tuple[Floats, Floats]:
    """An array, a file's cloud or a points layer, checked and in world coordinates."""
    if is_layer(source):
        if (kind := source.as_layer_data_tuple()[2]) != "points":
            raise ValueError(f"A surface is fitted to a points layer, not to this {kind} layer.")
        world, points = World.of(source), _checked_points(source.data)
        given = _checked_normals(
            normals_in(source.features) if normals is None else normals, points
        )
        return world.points(points), units(world.normals(given))
    points = _checked_points(source)
    stated = getattr(source, "normals", None) if normals is None else normals
    return points, _checked_normals(stated, points)


def normals_in(features: pd.DataFrame) -> Floats | None:
    """The columns nz, ny and nx, or normal_z and so on, with NaN for what is no number."""
    import pandas as pd

    columns = {str(name).lower().replace("normal_", "n"): name for name in features}
    if not columns.keys() >= set(NORMAL_NAMES):
        return None
    chosen = (pd.to_numeric(features[columns[name]], errors="coerce") for name in NORMAL_NAMES)
    return np.column_stack([column.to_numpy(float) for column in chosen])


def check_count(count: int) -> None:
    if count < FEWEST_POINTS:
        raise ValueError(f"A surface needs at least {FEWEST_POINTS} points, not {count}. Add more.")
    if count > MOST_POINTS:
        raise ValueError(
            f"A surface takes at most {MOST_POINTS:,} points, not {count:,}. Crop or thin them."
        )


def _checked_points(points: ArrayLike) -> Floats:
    """The points as a float64 table, or a ValueError that names what is wrong with them."""
    table = np.asarray(points)
    if table.dtype.kind not in "iuf" or table.ndim != 2:
        raise ValueError(
            "points must be real numbers with one row a point, "
            f"not {table.dtype} of shape {table.shape}."
        )
    if table.shape[1] < 3:
        raise ValueError(
            f"These points are {table.shape[1]}D, and a surface needs 3D points. "
            "Give (z, y, x) or (t, z, y, x)."
        )
    check_count(len(table))
    if len(bad := np.flatnonzero(~np.isfinite(table).all(axis=1))):
        raise ValueError(
            f"Some coordinates are NaN or infinite: {len(bad)} rows, from row {bad[0]}. "
            "Remove those points."
        )
    return table.astype(np.float64)


def _checked_normals(normals: ArrayLike | None, points: Floats) -> Floats:
    """Unit normals, with zeros for those that are missing or not finite."""
    if normals is None:
        return np.zeros((len(points), 3))
    table = np.asarray(normals)
    if table.dtype.kind not in "iuf" or table.shape not in (points.shape, (len(points), 3)):
        raise ValueError(
            f"normals must be real numbers of shape ({len(points)}, 3), "
            f"not {table.dtype} of shape {table.shape}."
        )
    table = table[:, -3:].astype(np.float64)
    return units(np.where(np.isfinite(table).all(axis=1, keepdims=True), table, 0))


def check_spread(points: Floats) -> None:
    """Refuse distinct points that are too few, or on one line."""
    if len(points) < FEWEST_POINTS:
        raise NoSurface(
            f"A surface needs at least {FEWEST_POINTS} distinct points, not {len(points)}."
        )
    # By direction alone, so that one far point cannot make the rest look like a line.
    directions = units(points.astype(np.float64) - points[len(points) // 2])
    spreads = np.linalg.eigvalsh(directions.T @ directions)
    if spreads[1] < 1e-7 * spreads[2]:
        raise NoSurface("The points are collinear: they lie on one line. Add points beside it.")


def time_points(points: Floats) -> Iterator[tuple[Floats, Integers]]:
    """Each set of coordinates before the last three, and the rows that have it."""
    if points.shape[1] == 3:
        yield np.empty(0), np.arange(len(points))
        return
    order = np.lexsort(points[:, -4::-1].T)
    changes = np.flatnonzero(np.diff(points[order, :-3], axis=0).any(axis=1)) + 1
    if len(points) < FEWEST_POINTS * (len(changes) + 1):
        raise ValueError(
            f"These {len(points)} points fall on {len(changes) + 1} time points, too few on each. "
            "Columns before the last three are times: give (t, z, y, x), or only (z, y, x)."
        )
    for rows in np.split(order, changes):
        yield points[rows[0], :-3], rows

"""Point clouds in PLY, XYZ and localisation tables."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_nonlocal.core.whole_files import appearing_whole
from napari_nonlocal.io.image import METRES, unit_name
from napari_nonlocal.io.meshes import load_ply, reading
from napari_nonlocal.io.tables import Coordinate, coordinates, numbers_in, read_table
from napari_nonlocal.surfaces.inputs import FEWEST_POINTS, NORMAL_NAMES, normals_in
from napari_nonlocal.surfaces.results import DenoisedPoints
from napari_nonlocal.surfaces.triples import Floats

if TYPE_CHECKING:
    import pandas as pd

POINT_SUFFIXES = (".ply", ".xyz", ".csv", ".tsv", ".txt")


@dataclass(frozen=True, eq=False)
class PointCloud:
    """Points as a file holds them. As an array, it is `points`.

    Attributes
    ----------
    points : (n, d) array
        In napari's order of axes: (z, y, x), (t, z, y, x), or (y, x) where there is no z.
    features : DataFrame
        The other columns.
    axes : tuple of str
    unit : str or None
        Of the spatial axes, in full, such as ``"nanometer"``.
    """

    points: Floats
    features: pd.DataFrame
    axes: tuple[str, ...]
    unit: str | None = None

    @property
    def normals(self) -> Floats | None:
        """The features nz, ny and nx, if there are any."""
        return normals_in(self.features)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.points, dtype, copy=copy)


def denoised_features(features: pd.DataFrame, result: DenoisedPoints) -> pd.DataFrame:
    """`features` with the result's normals and residuals."""
    normals = dict(zip(NORMAL_NAMES, result.normals.T, strict=True))
    return features.assign(**normals, residual=result.residuals)


def read_points(path: str | os.PathLike[str]) -> PointCloud:
    """Read a PLY file's vertices, an XYZ file, or a table with columns x, y and z.

    Parameters
    ----------
    path
        A file ending in .ply, .xyz, .csv, .tsv or .txt.

    Returns
    -------
    PointCloud
        With `points`, `normals`, `features` and `unit`.
    """
    with reading(path, POINT_SUFFIXES) as file:
        return cloud_of(load_ply(file)[0] if file.suffix.lower() == ".ply" else read_table(file))


def cloud_of(table: pd.DataFrame) -> PointCloud:
    """A table split into coordinates and features."""
    found = coordinates(list(table))
    if not len(table):
        raise ValueError("The file holds no points.")
    if "axis-0" in found:
        axes = sorted(axis for axis in found if axis.startswith("axis-"))
    else:
        axes = [axis for axis in "zyx" if axis in found]
    factors, unit = _common_unit([found[axis] for axis in axes])
    points = np.column_stack([numbers_in(table, found[axis].column) for axis in axes]) * factors
    # Where nearly every point has its own time, that is a time stamp and no axis.
    # Without z, a time axis would pass for depth.
    if (
        "t" in found
        and "z" in axes
        and table[found["t"].column].nunique() * FEWEST_POINTS <= len(table)
    ):
        axes, points = ["t", *axes], np.column_stack([numbers_in(table, found["t"].column), points])
    features = table.drop(columns=[found[axis].column for axis in axes])
    unnamed = ["column 4", "column 5", "column 6"]
    if list(features)[:3] == unnamed and _are_normals(features[unnamed]):
        features = features.rename(columns=dict(zip(unnamed, NORMAL_NAMES[::-1], strict=True)))
    return PointCloud(points, features, tuple(axes), unit)


def write_points(path: str | os.PathLike[str], cloud: PointCloud) -> None:
    """Write a CSV table that `read_points` reads back, with x, y and z before the features."""
    import pandas as pd

    if Path(path).suffix.lower() != ".csv":
        raise ValueError(f"Points are written as .csv, unlike {Path(path).name}.")
    names = [
        f"{axis} [{cloud.unit}]" if cloud.unit and axis != "t" else axis for axis in cloud.axes
    ]
    table = pd.DataFrame(cloud.points[:, ::-1], columns=names[::-1])
    features = cloud.features.reset_index(drop=True).rename(columns=_as_text)
    for name in features.select_dtypes(exclude=["number", "bool"]):
        features[name] = features[name].map(_as_text)
    with appearing_whole(Path(path)) as draft:
        pd.concat([table, features], axis=1).to_csv(draft, index=False)


def _as_text(value: Any) -> Any:
    """Keeps a spreadsheet from running a label as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(tuple("=+-@\t\r")) else value


def _common_unit(columns: list[Coordinate]) -> tuple[list[float], str | None]:
    """What brings each column to the unit of the last, and that unit if it is a known length."""
    units = [unit_name(column.unit) for column in columns]
    if all(unit in METRES for unit in units):
        return [METRES[str(unit)] / METRES[str(units[-1])] for unit in units], units[-1]
    if len(set(units)) > 1:
        names = ", ".join(repr(column.column) for column in columns)
        raise ValueError(f"The columns {names} have no unit in common. Convert them to one.")
    return [1.0] * len(units), None


def _are_normals(columns: pd.DataFrame) -> bool:
    """An XYZ file's further columns may be colours instead."""
    lengths = np.linalg.norm(columns.select_dtypes("number"), axis=1)
    return bool(np.mean(abs(lengths - 1) < 0.02) > 0.5)

"""napari's readers of point clouds, and its writer of surfaces."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Layer
from napari_builtins.io import csv_to_layer_data

from napari_nonlocal.io.meshes import load_ply, reading, write_surface
from napari_nonlocal.io.points import POINT_SUFFIXES, PointCloud, cloud_of
from napari_nonlocal.io.tables import read_table
from napari_nonlocal.samples.clouds import embossed_cloud
from napari_nonlocal.surfaces.triples import Floats
from napari_nonlocal.widgets.samples import LayerData

SURFACE_LOOK = {"shading": "smooth", "colormap": "gray", "contrast_limits": (0, 1.25)}
"""Light grey for values of one."""


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]]:
    return _read_all


def _read_all(paths: str | list[str]) -> list[LayerData]:
    layers = []
    for path in [paths] if isinstance(paths, str) else paths:
        with reading(path, POINT_SUFFIXES) as file:
            layers.append(_ply_layer(file) if file.suffix.lower() == ".ply" else _table_layer(file))
    return layers


def _ply_layer(path: Path) -> LayerData:
    table, faces = load_ply(path)
    cloud = cloud_of(table)
    if not len(faces):
        return _points_layer(cloud, path.stem)
    state = {"name": path.stem, "axis_labels": cloud.axes, "features": cloud.features}
    return (cloud.points, faces), state | SURFACE_LOOK, "surface"


def _table_layer(path: Path) -> LayerData:
    # A user may choose this reader for every CSV file, so napari's own must open as before.
    own = csv_to_layer_data(str(path)) if path.stat().st_size else None
    return own or _points_layer(cloud_of(read_table(path)), path.stem)


def _points_layer(cloud: PointCloud, name: str) -> LayerData:
    state = {"name": name, "features": cloud.features, "axis_labels": cloud.axes}
    if cloud.unit:
        state["units"] = tuple("pixel" if axis == "t" else cloud.unit for axis in cloud.axes)
    return cloud.points, state | _look(cloud.points), "points"


def sample() -> list[LayerData]:
    points = embossed_cloud()
    state = {"name": "embossed ball", "axis_labels": ("z", "y", "x"), "units": ("um",) * 3}
    return [(points, state | _look(points), "points")]


def _look(points: Floats) -> dict[str, Any]:
    """napari's default size of 10 hides a scan in metres, and loses a cell in nanometres."""
    extent = np.ptp(np.quantile(points[:, -3:], (0.01, 0.99), axis=0), axis=0).max() or 1.0
    return {
        "size": float(extent * np.clip(0.6 / np.sqrt(len(points)), 0.002, 0.02)),
        "border_width": 0,
    }


def write_layer(path: str, data: Any, state: dict[str, Any]) -> list[str]:
    return [str(file) for file in write_surface(path, Layer.create(data, state, "surface"))]

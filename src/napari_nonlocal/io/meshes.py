"""Triangle meshes in PLY, OBJ and STL. Files run x, y, z, and napari z, y, x."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from napari_nonlocal.core.stack import is_layer
from napari_nonlocal.core.whole_files import appearing_whole
from napari_nonlocal.surfaces.results import Surface
from napari_nonlocal.surfaces.triangles import compact, measure_parts
from napari_nonlocal.surfaces.triples import Integers
from napari_nonlocal.surfaces.world import World

if TYPE_CHECKING:
    import pandas as pd

MESH_SUFFIXES = (".ply", ".obj", ".stl")
LARGEST_FILE = 2 * 10**9


@contextmanager
def reading(path: str | os.PathLike[str], suffixes: tuple[str, ...]) -> Iterator[Path]:
    """Around the reading of a file: checks its kind and size, and names it in any message."""
    file = Path(path)
    try:
        if file.suffix.lower() not in suffixes:
            raise ValueError(f"Give a file that ends in {', '.join(suffixes)}.")
        if file.stat().st_size > LARGEST_FILE:
            raise ValueError(f"The file is over {LARGEST_FILE / 1e9:g} GB. Split or crop it.")
        yield file
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None


def load_ply(path: Path) -> tuple[pd.DataFrame, Integers]:
    """A PLY file's table of vertices, and its triangles wound for z, y, x. There may be none."""
    import pandas as pd
    from trimesh.exchange import ply
    from trimesh.geometry import triangulate_quads

    try:
        with path.open("rb") as file:
            loaded = ply.load_ply(file, fix_texture=False, skip_materials=True)
        element = loaded["metadata"]["_ply_raw"]["vertex"]
        columns = {name: np.asarray(element["data"][name]) for name in element["properties"]}
        faces = loaded.get("faces")
        faces = np.empty((0, 3), int) if faces is None else triangulate_quads(faces)
    except (ValueError, KeyError, IndexError, TypeError) as error:
        raise ValueError(f"This is no complete PLY file with x, y and z ({error}).") from None
    count = element["length"]
    if len(columns["x"]) != count or not 0 <= faces.min(initial=0) <= faces.max(initial=0) < count:
        raise ValueError("Some of the file's vertices are missing. Export it again.")
    table = {
        name: values.ravel().astype(values.dtype.newbyteorder("="))
        for name, values in columns.items()
        if values.size == count and values.dtype.kind in "iuf"
    }
    return pd.DataFrame(table), faces[:, ::-1]


def write_surface(path: str | os.PathLike[str], surface: Any) -> list[Path]:
    """Write a mesh as PLY, OBJ or STL, in x, y, z order and with closed parts facing outward.

    Parameters
    ----------
    path
        Its suffix chooses the format. A surface over time is written as one file a time point:
        ``cell.ply`` becomes ``cell_t000.ply`` and so on, numbered by the time itself.
    surface
        A `Surface` in world coordinates, ordered z, y, x, or a surface layer. PLY keeps its
        support, as the vertices' `quality`.

    Returns
    -------
    list of Path
        The files written.
    """
    path = Path(path)
    if path.suffix.lower() not in MESH_SUFFIXES:
        raise ValueError(f"A surface is written as .ply, .obj or .stl, unlike {path.name}.")
    if surface.vertices.shape[1] < 3 or not len(surface.faces):
        raise ValueError("Only a 3D surface with at least one face can be written.")
    if is_layer(surface):
        surface = _in_world(surface)
    times, frames = np.unique(surface.vertices[:, :-3], axis=0, return_inverse=True)
    written = []
    for frame, time in enumerate(times):
        stamp = "".join(f"_t{value:03.12g}" for value in time) if len(times) > 1 else ""
        used, faces = compact(len(frames), surface.faces[frames[surface.faces[:, 0]] == frame])
        part = Surface(surface.vertices[used, -3:], faces, surface.support[used])
        written.append(path.with_stem(path.stem + stamp))
        _write(written[-1], part)
    return written


def _in_world(layer: Any) -> Surface:
    world = World.of(layer).in_space()
    faces = layer.faces[:, ::-1] if np.linalg.det(world.matrix) < 0 else layer.faces
    support = layer.features.get("support", np.ones(len(layer.vertices)))
    return Surface(world.points(layer.vertices), faces, np.asarray(support))


def _write(path: Path, surface: Surface) -> None:
    from trimesh import Trimesh

    kind = path.suffix.lower()[1:]
    vertices = surface.vertices[:, ::-1].astype(np.float64)
    faces = measure_parts(surface.vertices.astype(np.float64), surface.faces).outward(
        surface.faces
    )[:, ::-1]
    edge = np.linalg.norm(vertices[faces[:, 0]] - vertices[faces[:, 1]], axis=1).mean()
    options: dict[str, Any] = {}
    if kind == "obj":
        # The default counts decimals, which would flatten a cell measured in metres.
        options = {"digits": int(np.clip(6 - np.log10(edge + 1e-300), 3, 30)), "header": None}
    elif abs(vertices - vertices.astype(np.float32)).max() > 0.1 * edge:
        raise ValueError(
            f"The surface is too far from the origin for the 32-bit numbers of {kind.upper()}. "
            "Write it as .obj."
        )
    mesh = Trimesh(vertices, faces, process=False)
    mesh.vertex_attributes["quality"] = surface.support.astype(np.float32)
    with appearing_whole(path) as draft:
        mesh.export(str(draft), kind, **options)

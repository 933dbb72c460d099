"""Error, time and memory of the surface methods. It needs pymeshlab and point-cloud-utils."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
from measuring import in_new_process, peak_memory, table

import napari_nonlocal as nl
from napari_nonlocal.samples.clouds import Mesh, embossed_ball, scatter, star
from napari_nonlocal.surfaces import METHODS


def tables(data: Path | None) -> Iterator[str]:
    yield accuracy_table(data)
    yield size_table()


def accuracy_table(data: Path | None) -> str:
    shapes = {"embossed ball": embossed_ball(), "star": star()}
    for path in sorted(data.glob("meshes/*.obj")) if data else []:
        mesh = trimesh.load_mesh(path)
        shapes[path.stem] = mesh.vertices, mesh.faces
    truths = [
        (np.array(vertices) * 1000 / np.linalg.norm(np.ptp(vertices, axis=0)), np.array(faces))
        for vertices, faces in shapes.values()
    ]
    methods: dict[str, Callable[[np.ndarray], Mesh]] = {
        f"`{name}`": partial(_ours, name) for name in METHODS.methods
    }
    methods["MeshLab APSS"] = _meshlab
    _ours("auto", scatter(star(), 2000, 1))
    rows = []
    for name, method in methods.items():
        errors, times = [], []
        for truth in truths:
            points, start = scatter(truth, 50_000, 2.5), time.perf_counter()
            mesh = method(points)
            times.append(time.perf_counter() - start)
            errors.append(_error(mesh, truth))
        errors.append(_error(method(scatter(truths[-1], 50_000, 2.5, 0.05)), truths[-1]))
        rows.append([name, *(f"{error:.2f}" for error in errors), f"{np.mean(times):.1f} s"])
    return table(
        "Surfaces",
        "Each shape has a diagonal of 1000, and gives 50,000 points with noise of 2.5 and no "
        "normals. The error is the root mean square distance from mesh to truth and back.",
        ["Method", *shapes, "The last, with 5% outliers", "Time"],
        rows,
    )


def size_table() -> str:
    rows = []
    for count, noise in ((100_000, 0.03), (1_000_000, 0.03), (1_000_000, 0.7)):
        script = f"import surfaces; print(*surfaces.measured({count}, {noise}))"
        vertices, took, peak = in_new_process(script)
        cells = f"{vertices:,.0f}", f"{took:.1f} s", f"{peak / 1e9:.2f} GB"
        rows.append([f"{count:,}", noise, *cells])
    return table(
        "Large clouds",
        "The default method on the embossed ball of radius 100 with 5% of outliers, each in a new "
        "process. Points that are dense for their noise are merged, which makes them quicker.",
        ["Points", "Noise", "Vertices", "Time", "Peak memory"],
        rows,
    )


def measured(count: int, noise: float) -> tuple[int, float, int]:
    _ours("auto", scatter(star(), 2000, 1))
    points, start = scatter(embossed_ball(), count, noise, 0.05), time.perf_counter()
    return len(_ours("auto", points)[0]), time.perf_counter() - start, peak_memory()


def _ours(method: str, points: np.ndarray) -> Mesh:
    surface = nl.reconstruct_surface(points, method=method)
    return surface.vertices, surface.faces


def _meshlab(points: np.ndarray) -> Mesh:
    import pymeshlab

    session = pymeshlab.MeshSet()
    session.add_mesh(pymeshlab.Mesh(vertex_matrix=points))
    session.apply_filter("compute_normal_for_point_clouds", k=30)
    session.apply_filter("generate_marching_cubes_apss", filterscale=5)
    mesh = session.current_mesh()
    return mesh.vertex_matrix(), mesh.face_matrix()


def _error(mesh: Mesh, truth: Mesh) -> float:
    from point_cloud_utils import closest_points_on_mesh

    def distances(start: Mesh, end: Mesh) -> np.ndarray:
        vertices, faces = np.array(end[0], float, order="C"), np.array(end[1], np.int32, order="C")
        return closest_points_on_mesh(scatter(start, 50_000, seed=1), vertices, faces)[0]

    return float(np.sqrt(np.mean(np.square([distances(mesh, truth), distances(truth, mesh)]))))

"""Error, time and memory of the surface methods. It needs pymeshlab and point-cloud-utils."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import trimesh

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
        figures = " | ".join(f"{error:.2f}" for error in errors)
        rows.append(f"| {name} | {figures} | {np.mean(times):.1f} s |")
    columns = ["Method", *shapes, "The last, with 5% outliers", "Time"]
    return "\n".join(
        [
            "## Surfaces\n",
            "Each shape has a diagonal of 1000, and gives 50,000 points with noise of 2.5 and no "
            "normals. The error is the root mean square distance from mesh to truth and back.\n",
            f"| {' | '.join(columns)} |",
            "| --- " * len(columns) + "|",
            *rows,
        ]
    )


def size_table() -> str:
    lines = [
        "## Large clouds\n",
        "The default method on the embossed ball of radius 100 with 5% of outliers, each in a new "
        "process. Points that are dense for their noise are merged, which makes them quicker.\n",
        "| Points | Noise | Vertices | Time | Peak memory |",
        "| --- | --- | --- | --- | --- |",
    ]
    for count, noise in ((100_000, 0.03), (1_000_000, 0.03), (1_000_000, 0.7)):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            lines.append(process.submit(_size_row, count, noise).result())
    return "\n".join(lines)


def _size_row(count: int, noise: float) -> str:
    _ours("auto", scatter(star(), 2000, 1))
    points, start = scatter(embossed_ball(), count, noise, 0.05), time.perf_counter()
    vertices, _ = _ours("auto", points)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    gigabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e9
    return f"| {count:,} | {noise} | {len(vertices):,} | {seconds:.1f} s | {gigabytes:.2f} GB |"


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

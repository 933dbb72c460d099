"""The entry functions for surfaces."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import ArrayLike

from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.surfaces.base import Model, SurfaceMethod
from napari_nonlocal.surfaces.fits import SPHERE, Fit, project
from napari_nonlocal.surfaces.inputs import NoSurface, checked_normals, checked_points, time_points
from napari_nonlocal.surfaces.meshing import mesh
from napari_nonlocal.surfaces.methods import METHODS
from napari_nonlocal.surfaces.preparation import Cloud, prepare
from napari_nonlocal.surfaces.results import DenoisedPoints, Surface
from napari_nonlocal.surfaces.search import nearest
from napari_nonlocal.surfaces.triples import Floats, Integers, dots

Result = TypeVar("Result")
DOUBT = (
    "Many of the points fill a volume or follow a line instead of outlining a surface. "
    "Compare the result with them before measuring it."
)


def reconstruct_surface(
    points: ArrayLike,
    *,
    normals: ArrayLike | None = None,
    method: str | SurfaceMethod = "auto",
    progress: Progress | None = None,
    threads: int | None = None,
) -> Surface:
    """A triangle mesh through noisy points, which may have outliers and need no normals.

    Parameters
    ----------
    points : (n, 3) or (n, 4) array
        World coordinates, in one unit along all three spatial axes. Columns before the last three
        are times: each gets its own surface, and one that has none is skipped with a warning.
    normals : (n, 3) array, optional
        In the points' order of axes, with any signs. Rows that are zero, NaN or at odds with their
        neighbours are estimated.
    method : str or settings
        "auto", "spss", "hpss", "apss", "rimls", "nlpss" or "tree", or an instance such as
        ``APSS(smoothing=2)``.
    progress : callable, optional
        Called with the fraction done. It may raise `Cancelled`.
    threads : int, optional
        All cores by default. The result does not depend on it.

    Returns
    -------
    Surface
        With `vertices`, `faces` and `support`, and the measures `area`, `volume` and `parts`.
    """
    table, settings = checked_points(points), METHODS.resolve(method)

    def finish(cloud: Cloud, model: Model, rows: Integers, workers: Workers) -> Surface:
        return mesh(cloud, model, settings, workers)

    frames, notes = _fit_each_time(table, normals, settings, finish, progress, threads)
    vertices, faces, first = [], [], 0
    for time, surface in frames:
        count = len(surface.vertices)
        vertices.append(np.hstack([np.tile(time, (count, 1)), surface.vertices]))
        faces.append(surface.faces + first)
        first += count
    support = np.concatenate([surface.support for _, surface in frames])
    return Surface(np.vstack(vertices), np.vstack(faces), support, notes)


def denoise_points(
    points: ArrayLike,
    *,
    normals: ArrayLike | None = None,
    method: str | SurfaceMethod = "auto",
    progress: Progress | None = None,
    threads: int | None = None,
) -> DenoisedPoints:
    """Project points onto their surface. The parameters are those of `reconstruct_surface`.

    Returns
    -------
    DenoisedPoints
        With `points`, `normals`, `residuals` and `outliers`, row for row with the input. The points
        of a time that has no surface stay where they are, as outliers with NaN residuals.
    """
    table = checked_points(points)
    count = len(table)
    result = DenoisedPoints(
        table.copy(), np.full((count, 3), np.nan), np.full(count, np.nan), np.ones(count, bool)
    )

    def finish(cloud: Cloud, model: Model, rows: Integers, workers: Workers) -> None:
        index, places = cloud.index, cloud.local(table[rows, -3:])
        # Outliers may be beyond the reach of any fit, so they start from the nearest inlier.
        far = cloud.outliers
        places[far] = cloud.feet[nearest(cloud.feet, places[far], 1, workers.part(0.1))[1][:, 0]]
        feet = model.displaced(
            project(index, model.fit, places, 6, workers.part(0.3)), workers.part(0.3)
        )
        sharp = project(index, Fit(SPHERE, 1.0, cloud.noise, 1.15), feet, 1, workers.part(0.3))
        lost = np.isnan(sharp.distances)
        closest = nearest(index.points, feet[lost], 1, workers.part(0))[1][:, 0]
        sharp.normals[lost] = index.normals[closest]
        result.points[rows, -3:] = feet.astype(np.float64) * cloud.unit + cloud.origin
        result.normals[rows], result.outliers[rows] = sharp.normals, far
        moves = table[rows, -3:] - result.points[rows, -3:]
        result.residuals[rows] = np.copysign(
            np.sqrt(dots(moves, moves)), dots(moves, sharp.normals)
        )

    _, notes = _fit_each_time(table, normals, METHODS.resolve(method), finish, progress, threads)
    return replace(result, notes=notes)


def _fit_each_time(
    points: Floats,
    normals: ArrayLike | None,
    method: SurfaceMethod,
    finish: Callable[[Cloud, Model, Integers, Workers], Result],
    progress: Progress | None,
    threads: int | None,
) -> tuple[list[tuple[Floats, Result]], tuple[str, ...]]:
    """Each time that has a surface, with what `finish` makes of its model, and the warnings."""
    given, frames = checked_normals(normals, points), list(time_points(points))
    doubts: list[bool] = []

    def fit(frame: tuple[Floats, Integers], workers: Workers) -> Result | NoSurface:
        rows = frame[1]
        try:
            cloud = prepare(
                points[rows, -3:],
                given[rows],
                method.smoothing,
                method.reject_outliers,
                workers.part(0.3),
            )
            doubts.append(cloud.is_doubtful)
            model = method.model(cloud, workers.part(0.35))
            return finish(cloud, model, rows, workers.part(0.35))
        except NoSurface as refusal:
            return refusal

    with start_workers(progress, threads) as workers:
        # Small clouds keep the cores busy only side by side; large ones would multiply memory.
        at_once = max(500_000 // max(len(rows) for _, rows in frames), 1)
        outcomes = workers.share_out(fit, frames, at_once)
    done, refused = [], []
    for (time, _), outcome in zip(frames, outcomes, strict=True):
        if isinstance(outcome, NoSurface):
            refused.append((", ".join(f"{value:g}" for value in time), outcome))
        else:
            done.append((time, outcome))
    if not done:
        raise refused[0][1]
    notes = [DOUBT] * any(doubts)
    if refused:
        notes.append(
            f"No surface at {len(refused)} of {len(frames)} time points. "
            f"At {refused[0][0]}: {refused[0][1]}"
        )
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return done, tuple(notes)

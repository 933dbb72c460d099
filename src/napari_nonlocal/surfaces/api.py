"""The entry functions for surfaces."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.surfaces.base import Model, SurfaceMethod
from napari_nonlocal.surfaces.fits import SPHERE, Fit, project
from napari_nonlocal.surfaces.inputs import NoSurface, points_and_normals, time_points
from napari_nonlocal.surfaces.meshing import mesh
from napari_nonlocal.surfaces.methods import METHODS
from napari_nonlocal.surfaces.preparation import Cloud, prepare
from napari_nonlocal.surfaces.results import DenoisedPoints, Surface
from napari_nonlocal.surfaces.search import nearest, spread_sample
from napari_nonlocal.surfaces.triples import Floats, Integers, dots

Result = TypeVar("Result")


def reconstruct_surface(
    points: Any,
    *,
    normals: ArrayLike | None = None,
    method: str | SurfaceMethod = "auto",
    progress: Progress | None = None,
    threads: int | None = None,
) -> Surface:
    """A triangle mesh through noisy points, which may have outliers and need no normals.

    Parameters
    ----------
    points : (n, 3) or (n, 4) array, PointCloud or points layer
        World coordinates, in one unit along all three spatial axes. Columns before the last three
        are times: each gets its own surface, and one that has none is skipped with a warning.
        A layer is taken to the world by its transform, with lengths in the unit of its last axis.
    normals : (n, 3) array, optional
        In the points' order of axes, with any signs. Rows that are zero, NaN or at odds with their
        neighbours are estimated. By default, a layer's or cloud's features nz, ny and nx.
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
    (table, given), settings = points_and_normals(points, normals), METHODS.resolve(method)

    def finish(cloud: Cloud, model: Model, rows: Integers, workers: Workers) -> Surface:
        return mesh(cloud, model, settings, workers)

    frames, notes = _fit_each_time(table, given, settings, finish, progress, threads)
    vertices, faces, first = [], [], 0
    for time, surface in frames:
        count = len(surface.vertices)
        vertices.append(np.hstack([np.tile(time, (count, 1)), surface.vertices]))
        faces.append(surface.faces + first)
        first += count
    support = np.concatenate([surface.support for _, surface in frames])
    return Surface(np.vstack(vertices), np.vstack(faces), support, notes)


def denoise_points(
    points: Any,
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
    (table, given), settings = points_and_normals(points, normals), METHODS.resolve(method)
    count = len(table)
    result = DenoisedPoints(
        table.copy(), np.full((count, 3), np.nan), np.full(count, np.nan), np.ones(count, bool)
    )

    def finish(cloud: Cloud, model: Model, rows: Integers, workers: Workers) -> None:
        feet, facing = _project_all(cloud, model, cloud.local(table[rows, -3:]), workers)
        result.points[rows, -3:] = feet.astype(np.float64) * cloud.unit + cloud.origin
        moves = table[rows, -3:] - result.points[rows, -3:]
        lengths = np.sqrt(dots(moves, moves))
        # Where points were merged, a stray one may have been hidden among good ones.
        limit = max(7 * np.median(lengths), 0.5 * cloud.unit * cloud.index.radii.mean())
        result.outliers[rows] = (cloud.outliers | (lengths > limit)) & settings.reject_outliers
        result.normals[rows] = facing
        result.residuals[rows] = np.copysign(lengths, dots(moves, facing))

    _, notes = _fit_each_time(table, given, settings, finish, progress, threads)
    return replace(result, notes=notes)


def _project_all(
    cloud: Cloud, model: Model, places: Floats, workers: Workers
) -> tuple[Floats, Floats]:
    """Each place's foot on the surface, and the normal there."""
    index = cloud.index
    local = project(index, model.fit, places, 6, workers.part(0.4))
    # What lies beyond the reach of every fit starts from the nearest inlier.
    far = ~(abs(local.distances) < 0.5 * local.radii)
    closest = nearest(cloud.feet, places[far], 1, workers.part(0))[1][:, 0]
    for old, new in zip(
        local, project(index, model.fit, cloud.feet[closest], 6, workers.part(0)), strict=True
    ):
        old[far] = new
    feet = model.displaced(local, workers.part(0.3))
    # The coarse surface under a displacement has blurred normals.
    sharp = project(index, Fit(SPHERE, 1.0, cloud.noise), feet, 1, workers.part(0.3))
    lost = np.isnan(sharp.distances)
    sharp.normals[lost] = index.normals[
        nearest(cloud.feet, feet[lost], 1, workers.part(0))[1][:, 0]
    ]
    return feet, sharp.normals


def _doubts(cloud: Cloud, model: Model, workers: Workers) -> Iterator[str]:
    """Reasons not to trust measures of the model."""
    if cloud.is_doubtful:
        yield (
            "Many of the points fill a volume or follow a line instead of outlining a surface. "
            "Compare the result with them before measuring it."
        )
    elif model.fit.kind != SPHERE:
        sample = spread_sample(len(cloud.feet), 1000)
        local = project(cloud.index, model.fit, cloud.feet[sample], 4, workers)
        misses = dots(cloud.feet[sample] - model.displaced(local, workers), local.normals)
        bias = abs(np.mean(misses / cloud.index.radii[sample]))
        # Tangent planes pass through few points, and still stand far out between them.
        if bias > 0.04 or len(cloud.feet) < 8 * cloud.neighbours:
            yield (
                "The points are too sparse for this method's planes, so a curved surface may "
                "shrink or swell. Use auto or apss."
            )


def _fit_each_time(
    points: Floats,
    given: Floats,
    method: SurfaceMethod,
    finish: Callable[[Cloud, Model, Integers, Workers], Result],
    progress: Progress | None,
    threads: int | None,
) -> tuple[list[tuple[Floats, Result]], tuple[str, ...]]:
    """Each time that has a surface, with what `finish` makes of its model, and the warnings."""
    frames = list(time_points(points))
    doubts: set[str] = set()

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
            model = method.model(cloud, workers.part(0.35))
            doubts.update(_doubts(cloud, model, workers.part(0)))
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
    notes = sorted(doubts)
    if refused:
        notes.append(
            f"No surface at {len(refused)} of {len(frames)} time points. "
            f"At {refused[0][0]}: {refused[0][1]}"
        )
    for note in notes:
        warnings.warn(note, stacklevel=3)
    return done, tuple(notes)

"""From bare points to a cloud that can be fitted: scale, noise, outliers and normals."""

from dataclasses import dataclass

import numpy as np

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.inputs import NoSurface
from napari_nonlocal.surfaces.orientation import mend_normals, orient
from napari_nonlocal.surfaces.outliers import find_inliers
from napari_nonlocal.surfaces.scale import choose_scale
from napari_nonlocal.surfaces.search import Index, build_index, nearest, reach_of
from napari_nonlocal.surfaces.survey import Survey, survey
from napari_nonlocal.surfaces.triples import Floats, dots

WIDEST = 3e5
"""The widest cloud, in fitting radii, that float32 resolves."""


@dataclass(frozen=True)
class Cloud:
    """Inliers with oriented normals and fitting radii. Lengths are in `unit`, from `origin`."""

    index: Index
    feet: Floats
    """The points with most of their noise removed."""
    neighbours: int
    """How many points lie within a fitting radius."""
    noise: float
    origin: Floats
    unit: float
    outliers: np.ndarray
    """For each of the caller's points, whether it was left out."""
    is_doubtful: bool
    """Whether much of the cloud is no sheet."""

    def spacing(self, radii: Floats) -> Floats:
        """The side of the square of surface that a point stands for, where it has that radius."""
        return radii * float(np.sqrt(np.pi / self.neighbours))

    def local(self, points: Floats) -> Floats:
        return _local(points, self.origin, self.unit)


def _local(points: Floats, origin: Floats, unit: float) -> Floats:
    return np.clip((points - origin) / unit, -1e9, 1e9).astype(np.float32)


def prepare(
    points: Floats, given: Floats, smoothing: float, reject_outliers: bool, workers: Workers
) -> Cloud:
    """The cloud of float64 `points`. `given` holds unit normals, or zeros where unknown."""
    origin = np.median(points, axis=0)
    unit = float(np.median(np.abs(points - origin).max(axis=1)) or np.ptp(points, axis=0).max())
    scale = choose_scale(_local(points, origin, unit or 1.0), smoothing, workers.part(0.1))
    kept, radii, shape = find_inliers(
        scale.points, scale.to_survey, reject_outliers, workers.part(0.5)
    )
    stated = np.zeros_like(scale.points)
    stated[scale.owners] = given
    local, stated = scale.points[kept], stated[kept]
    _part_sheets(local, radii, shape, scale.thickness, workers.part(0))
    noise = float(np.median(shape.thickness))

    distances, neighbours = nearest(shape.feet, shape.feet, 11, workers.part(0.2))
    spacings = np.maximum(np.median(distances[:, -1][neighbours], axis=1), 0.7 * distances[:, -1])
    # A wider fit should follow the density over a wider area.
    for _ in range(min(max(scale.to_fit // 16, 1), 12)):
        spacings = spacings[neighbours].mean(axis=1)
    radii = reach_of(shape.feet, scale.to_fit, spacings)
    if np.ptp(local, axis=0).max() > WIDEST * np.median(radii):
        raise NoSurface(
            "The points span about a million times their spacing, or more. "
            "Reconstruct distant objects one at a time."
        )
    # Points added by hand inherit another point's normal, so each must suit its neighbours.
    stated *= abs(dots(stated, shape.normals))[:, None] > 0.5
    normals = np.where(stated.any(axis=1)[:, None], stated, shape.normals)
    normals = orient(shape.feet, normals, stated, radii**2, neighbours[:, 1:], workers)
    workers.advance(0.15)
    index = mend_normals(build_index(local, radii, normals), workers.part(0.05))
    is_doubtful = not scale.is_sheet or kept.mean() < 2 / 3
    return Cloud(
        index, shape.feet, scale.to_fit, noise, origin, unit, ~kept[scale.owners], is_doubtful
    )


def _part_sheets(
    points: Floats, radii: Floats, shape: Survey, noise: float, workers: Workers
) -> None:
    """Where a quadric straddles two sheets, fit it again to the point's own."""
    is_thick = shape.thickness > 1.5 * noise
    if is_thick.all():
        return
    thick, clean = np.flatnonzero(is_thick), np.flatnonzero(~is_thick)
    ups = shape.normals[clean[nearest(points[clean], points[thick], 1, workers)[1][:, 0]]]
    index = build_index(points, radii)
    slim = survey(index, points[thick], radii[thick], workers, 4 * noise + 1e-20, ups)
    better = (slim.thickness < 0.6 * shape.thickness[thick]) & (
        slim.counts > 0.25 * shape.counts[thick]
    )
    for old, new in zip(shape, slim, strict=True):
        old[thick[better]] = new[better]

"""The local point set surfaces."""

from dataclasses import dataclass

import numpy as np

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.base import Model, SurfaceMethod
from napari_nonlocal.surfaces.fits import PLANE, ROBUST, SPHERE, Fit, Projection, project
from napari_nonlocal.surfaces.preparation import Cloud
from napari_nonlocal.surfaces.search import nearest, spread_sample
from napari_nonlocal.surfaces.triples import Floats

PROBES = 32
"""A size correction is the mean over this many places, which span about two fitting radii."""


@dataclass(frozen=True)
class APSS(SurfaceMethod):
    """Algebraic point set surface: local spheres. Fast, and steady on few points."""

    name = "apss"
    title = "APSS"

    def model(self, cloud: Cloud, workers: Workers) -> Model:
        return Model(Fit(SPHERE, 1.0, cloud.noise, 1.15))


@dataclass(frozen=True)
class PlanarSurface(SurfaceMethod):
    """A method that fits planes, and so passes inside or outside a curved shape."""

    keep_size: bool = setting(
        True, "Undo the shrinking or swelling of curved shapes. Off gives the published surface."
    )

    def fit(self, noise: float) -> Fit:
        raise NotImplementedError

    def model(self, cloud: Cloud, workers: Workers) -> Model:
        fit, index = self.fit(cloud.noise), cloud.index
        if not self.keep_size:
            return Model(fit)
        count = len(cloud.feet)
        starts = cloud.feet[spread_sample(count, 8 * count // cloud.neighbours)]
        # Tangent planes pass through few points, and still stand far out between them.
        between = (
            starts + cloud.feet[nearest(cloud.feet, starts, 5, workers.part(0))[1][:, -1]]
        ) / 2
        probes = project(index, fit, between, 4, workers.part(0.5)).feet
        spheres = APSS().model(cloud, workers).fit
        misses = np.nan_to_num(project(index, spheres, probes, 4, workers.part(0.5)).distances)

        def displacement(at: Projection, workers: Workers) -> Floats:
            distances, ids = nearest(probes, at.feet, PROBES, workers)
            weights = (1.001 - (distances / distances[:, -1:]) ** 2) ** 2
            return -np.average(misses[ids], axis=1, weights=weights)

        return Model(fit, displacement)


@dataclass(frozen=True)
class SPSS(PlanarSurface):
    """Simple point set surface: local planes through the points' mean."""

    name = "spss"
    title = "SPSS"

    def fit(self, noise: float) -> Fit:
        return Fit(PLANE, 0.0, noise, 0.9)


@dataclass(frozen=True)
class HPSS(PlanarSurface):
    """Hermite point set surface: planes that follow the normals."""

    name = "hpss"
    title = "HPSS"

    hermite: float = setting(
        0.5, "0 follows the points, and 1 follows their tangent planes.", low=0, high=1
    )

    def fit(self, noise: float) -> Fit:
        return Fit(PLANE, self.hermite, noise, 1.15)


@dataclass(frozen=True)
class RIMLS(PlanarSurface):
    """Robust implicit moving least squares: keeps edges, by ignoring normals that disagree."""

    name = "rimls"
    title = "RIMLS"

    normal_width: float = setting(
        0.4, "How far unit normals may differ and be averaged. Lower is sharper.", low=0.2, high=2
    )

    def fit(self, noise: float) -> Fit:
        return Fit(ROBUST, self.normal_width, noise, 1.2, 0.5 * self.keep_size)

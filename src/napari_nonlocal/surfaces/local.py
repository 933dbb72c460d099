"""The local point set surfaces."""

from dataclasses import dataclass

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.base import Model, SurfaceMethod
from napari_nonlocal.surfaces.fits import PLANE, ROBUST, SPHERE, Fit
from napari_nonlocal.surfaces.preparation import Cloud


@dataclass(frozen=True)
class SPSS(SurfaceMethod):
    """Simple point set surface: local planes. It shrinks curved shapes a little."""

    name = "spss"
    title = "SPSS"

    def model(self, cloud: Cloud, workers: Workers) -> Model:
        return Model(Fit(PLANE, 0.0, cloud.noise, 0.9))


@dataclass(frozen=True)
class HPSS(SurfaceMethod):
    """Hermite point set surface: planes that follow the normals, and so do not shrink."""

    name = "hpss"
    title = "HPSS"

    hermite: float = setting(
        0.5, "0 follows the points and shrinks; 1 follows their planes and swells.", low=0, high=1
    )

    def model(self, cloud: Cloud, workers: Workers) -> Model:
        return Model(Fit(PLANE, self.hermite, cloud.noise, 1.15))


@dataclass(frozen=True)
class APSS(SurfaceMethod):
    """Algebraic point set surface: local spheres. Fast, and steady on few points."""

    name = "apss"
    title = "APSS"

    def model(self, cloud: Cloud, workers: Workers) -> Model:
        return Model(Fit(SPHERE, 1.0, cloud.noise, 1.15))


@dataclass(frozen=True)
class RIMLS(SurfaceMethod):
    """Robust implicit moving least squares: keeps edges, by ignoring normals that disagree."""

    name = "rimls"
    title = "RIMLS"

    normal_width: float = setting(
        0.4, "How far unit normals may differ and be averaged. Lower is sharper.", low=0.2, high=2
    )

    def model(self, cloud: Cloud, workers: Workers) -> Model:
        return Model(Fit(ROBUST, self.normal_width, cloud.noise, 1.2))

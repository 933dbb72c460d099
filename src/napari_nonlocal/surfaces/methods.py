"""The surface methods, by name."""

from dataclasses import dataclass

from napari_nonlocal.core.settings import Registry
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.base import Model, SurfaceMethod
from napari_nonlocal.surfaces.local import APSS, HPSS, RIMLS, SPSS
from napari_nonlocal.surfaces.nlpss import NLPSS
from napari_nonlocal.surfaces.preparation import Cloud
from napari_nonlocal.surfaces.tree import TreePSS


@dataclass(frozen=True)
class AutoSurface(SurfaceMethod):
    """The most accurate method for the cloud: the covariance tree, or APSS for few points."""

    name = "auto"
    title = "Automatic"

    def model(self, cloud: Cloud, workers: Workers) -> Model:
        return (TreePSS() if len(cloud.feet) >= 500 else APSS()).model(cloud, workers)


METHODS: Registry[SurfaceMethod] = Registry(
    "surface", AutoSurface, SPSS, HPSS, APSS, RIMLS, NLPSS, TreePSS
)

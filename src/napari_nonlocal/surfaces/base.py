"""What every surface method has: its settings, and the surface that it fits to a cloud."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from napari_nonlocal.core.settings import Method, setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.fits import Fit, Projection
from napari_nonlocal.surfaces.preparation import Cloud
from napari_nonlocal.surfaces.triples import Floats


class Model(NamedTuple):
    """A local surface, and optionally a displacement along its normals."""

    fit: Fit
    displacement: Callable[[Projection, Workers], Floats] | None = None

    def displaced(self, local: Projection, workers: Workers) -> Floats:
        """The feet of a projection onto `fit`, moved onto the whole surface."""
        if self.displacement is None:
            workers.advance()
            return local.feet
        return local.feet + self.displacement(local, workers)[:, None] * local.normals


@dataclass(frozen=True)
class SurfaceMethod(Method):
    """A way to fit a surface to points."""

    smoothing: float = setting(
        1.0,
        "Multiplies the fitting radius, which is chosen from the spacing and the noise. "
        "Higher is smoother, and bridges wider gaps.",
        low=0.7,
        high=4,
    )
    resolution: float = setting(
        1.0, "Multiplies the number of mesh vertices along a length.", low=0.5, high=3
    )
    close_holes: float = setting(
        0.0, "Holes up to this wide, in the points' units, are covered.", low=0
    )
    reject_outliers: bool = setting(True, "Leave out points that lie on no sheet.")

    def model(self, cloud: Cloud, workers: Workers) -> Model:
        raise NotImplementedError

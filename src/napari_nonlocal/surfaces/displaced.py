"""What the non-local surfaces share: a coarse surface, displaced by restored height patches."""

from dataclasses import dataclass

import numpy as np

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces.base import Model, SurfaceMethod
from napari_nonlocal.surfaces.fits import SPHERE, Fit, Projection, project
from napari_nonlocal.surfaces.heights import Patches, blend, measure
from napari_nonlocal.surfaces.preparation import Cloud
from napari_nonlocal.surfaces.search import build_index
from napari_nonlocal.surfaces.triples import Floats, dots

COARSE = 1.5
"""The coarse surface's fitting radius, against the cloud's."""
OVERLAP = 30
"""How many patches cover a place."""
CONTEXT = 12
"""Patches are compared by this many principal components."""
SHEET = 0.15
"""Points that stand further than this share of a patch's radius from it are on another sheet."""


@dataclass(frozen=True)
class DisplacedSurface(SurfaceMethod):
    """A method that restores each height patch from those that look like it."""

    patch_size: float = setting(
        2.0, "A height patch's radius, in fitting radii. Match it to the detail.", low=1.5, high=4
    )
    passes: int = setting(3, "Each pass compares the last one's cleaner patches.", low=1, high=8)

    def restore(self, patches: Patches, contexts: Floats, workers: Workers) -> Floats:
        """The clean patches. Heights are in deviations of their noise."""
        raise NotImplementedError

    def model(self, cloud: Cloud, workers: Workers) -> Model:
        index, neighbours = cloud.index, cloud.neighbours
        # On a small cloud, neither a fit nor a patch may wrap round the object.
        widest = max(np.sqrt(0.1 * len(index.points) / neighbours), 1.15)
        fit, size = Fit(SPHERE, 1.0, cloud.noise, min(COARSE, widest)), min(self.patch_size, widest)
        coarse = project(index, fit, index.points, 3, workers.part(0.15))
        fine = project(index, fit._replace(scale=1.0), index.points, 1, workers.part(0.05))
        pilot = dots(fine.feet - coarse.feet, coarse.normals)
        displacements = np.column_stack([np.nan_to_num(coarse.distances), pilot])

        in_patch = neighbours * size**2
        every = slice(None, None, max(round(in_patch / OVERLAP), 1))
        feet = build_index(coarse.feet, index.radii, coarse.normals)
        centres = build_index(coarse.feet[every], size * index.radii[every], coarse.normals[every])
        deviation = float(max(cloud.noise, 1e-4 * np.median(index.radii)) / np.sqrt(in_patch))

        def displacement(at: Projection, workers: Workers) -> Floats:
            return blend(centres, easts, details, at.feet, at.normals, SHEET, workers)

        each = workers.part(0.8 / self.passes)
        for remaining in reversed(range(self.passes)):
            easts, *heights = measure(feet, centres, displacements, SHEET, each.part(0.5))
            patches = Patches(easts, *(kind / deviation for kind in heights))
            clean = self.restore(patches, _contexts(patches.pilot), each.part(0.3))
            details = (clean - patches.coarse) * deviation
            if remaining:
                displacements[:, 1] = displacement(coarse, each.part(0.2))
        return Model(fit, displacement)


def _contexts(pilot: Floats) -> Floats:
    """The patches along their axes of greatest variance."""
    return (pilot @ np.linalg.eigh(np.cov(pilot.T, bias=True))[1][:, -CONTEXT:]).astype(np.float32)

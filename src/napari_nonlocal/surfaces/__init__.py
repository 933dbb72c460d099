"""Surfaces from points: preparation, the methods, and the mesher that they share."""

from napari_nonlocal.surfaces.api import denoise_points, reconstruct_surface
from napari_nonlocal.surfaces.methods import METHODS

__all__ = ["METHODS", "denoise_points", "reconstruct_surface"]

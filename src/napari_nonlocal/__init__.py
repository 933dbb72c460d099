"""Non-local denoising, inpainting and surface reconstruction for microscopy."""

from importlib.metadata import version

from napari_nonlocal.core.workers import Cancelled
from napari_nonlocal.tree.covariance_tree import CovarianceTree

__version__ = version("napari-nonlocal")

__all__ = [
    "Cancelled",
    "CovarianceTree",
]

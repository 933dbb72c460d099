"""Non-local denoising, inpainting and surface reconstruction for microscopy."""

from importlib.metadata import version

from napari_nonlocal.core.workers import Cancelled
from napari_nonlocal.denoising.api import denoise
from napari_nonlocal.denoising.auto import Auto
from napari_nonlocal.denoising.nl_bayes import NLBayes
from napari_nonlocal.denoising.nl_means import NLMeans
from napari_nonlocal.noise.estimation import estimate_noise
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.tree.covariance_tree import CovarianceTree

__version__ = version("napari-nonlocal")

__all__ = [
    "Auto",
    "Cancelled",
    "CovarianceTree",
    "NLBayes",
    "NLMeans",
    "NoiseModel",
    "denoise",
    "estimate_noise",
]

"""Non-local denoising, inpainting and surface reconstruction for microscopy."""

from importlib.metadata import version

from napari_nonlocal.core.workers import Cancelled
from napari_nonlocal.denoising.api import denoise
from napari_nonlocal.denoising.auto import Auto
from napari_nonlocal.denoising.bilateral import Bilateral
from napari_nonlocal.denoising.convergence import sampling_error
from napari_nonlocal.denoising.epll import EPLL
from napari_nonlocal.denoising.gaussian import Gaussian
from napari_nonlocal.denoising.inspector import PatchWeights, inspect_weights
from napari_nonlocal.denoising.nl_bayes import NLBayes
from napari_nonlocal.denoising.nl_means import NLMeans
from napari_nonlocal.denoising.pac_bayes import PACBayes
from napari_nonlocal.denoising.ple import PLE
from napari_nonlocal.denoising.tree_bayes import TreeBayes
from napari_nonlocal.denoising.tree_prior import TreePrior
from napari_nonlocal.inpainting.api import inpaint
from napari_nonlocal.inpainting.auto import InpaintAuto
from napari_nonlocal.inpainting.epll import InpaintEPLL
from napari_nonlocal.inpainting.exemplar import Exemplar
from napari_nonlocal.inpainting.hot_pixels import hot_pixel_mask
from napari_nonlocal.inpainting.masks import (
    grow_mask,
    nan_mask,
    random_mask,
    saturation_mask,
    value_mask,
)
from napari_nonlocal.inpainting.nl_bayes import InpaintNLBayes
from napari_nonlocal.inpainting.ple import InpaintPLE
from napari_nonlocal.inpainting.tree_prior import InpaintTreePrior
from napari_nonlocal.inpainting.variational import Variational
from napari_nonlocal.io.image import CalibratedImage
from napari_nonlocal.io.image_files import read_image
from napari_nonlocal.io.image_writing import write_image
from napari_nonlocal.io.meshes import write_surface
from napari_nonlocal.io.points import PointCloud, read_points, write_points
from napari_nonlocal.io.priors import learn_prior
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.io.running import run_recipe
from napari_nonlocal.noise.estimation import estimate_noise
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.surfaces.api import denoise_points, reconstruct_surface
from napari_nonlocal.surfaces.local import APSS, HPSS, RIMLS, SPSS
from napari_nonlocal.surfaces.methods import AutoSurface
from napari_nonlocal.surfaces.nlpss import NLPSS
from napari_nonlocal.surfaces.results import DenoisedPoints, Surface
from napari_nonlocal.surfaces.tree import TreePSS
from napari_nonlocal.tree.covariance_tree import CovarianceTree
from napari_nonlocal.tree.prior import PatchPrior, load_prior

__version__ = version("napari-nonlocal")

__all__ = [
    "APSS",
    "EPLL",
    "HPSS",
    "NLPSS",
    "PLE",
    "RIMLS",
    "SPSS",
    "Auto",
    "AutoSurface",
    "Bilateral",
    "CalibratedImage",
    "Cancelled",
    "CovarianceTree",
    "DenoisedPoints",
    "Exemplar",
    "Gaussian",
    "InpaintAuto",
    "InpaintEPLL",
    "InpaintNLBayes",
    "InpaintPLE",
    "InpaintTreePrior",
    "NLBayes",
    "NLMeans",
    "NoiseModel",
    "PACBayes",
    "PatchPrior",
    "PatchWeights",
    "PointCloud",
    "Recipe",
    "Surface",
    "TreeBayes",
    "TreePSS",
    "TreePrior",
    "Variational",
    "denoise",
    "denoise_points",
    "estimate_noise",
    "grow_mask",
    "hot_pixel_mask",
    "inpaint",
    "inspect_weights",
    "learn_prior",
    "load_prior",
    "nan_mask",
    "random_mask",
    "read_image",
    "read_points",
    "reconstruct_surface",
    "run_recipe",
    "sampling_error",
    "saturation_mask",
    "value_mask",
    "write_image",
    "write_points",
    "write_surface",
]

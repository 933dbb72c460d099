"""The denoising methods, by name."""

from napari_nonlocal.core.settings import Registry
from napari_nonlocal.denoising.auto import Auto
from napari_nonlocal.denoising.base import Denoiser
from napari_nonlocal.denoising.bilateral import Bilateral
from napari_nonlocal.denoising.epll import EPLL
from napari_nonlocal.denoising.gaussian import Gaussian
from napari_nonlocal.denoising.nl_bayes import NLBayes
from napari_nonlocal.denoising.nl_means import NLMeans
from napari_nonlocal.denoising.pac_bayes import PACBayes
from napari_nonlocal.denoising.ple import PLE
from napari_nonlocal.denoising.tree_bayes import TreeBayes
from napari_nonlocal.denoising.tree_prior import TreePrior

METHODS: Registry[Denoiser] = Registry(
    "denoise",
    Auto,
    Gaussian,
    Bilateral,
    NLMeans,
    PACBayes,
    NLBayes,
    TreeBayes,
    TreePrior,
    PLE,
    EPLL,
)

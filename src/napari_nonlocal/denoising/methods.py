"""The denoising methods, by name."""

from napari_nonlocal.core.settings import Registry
from napari_nonlocal.denoising.auto import Auto
from napari_nonlocal.denoising.base import Denoiser
from napari_nonlocal.denoising.nl_bayes import NLBayes
from napari_nonlocal.denoising.nl_means import NLMeans

METHODS: Registry[Denoiser] = Registry(
    "denoise",
    Auto,
    NLMeans,
    NLBayes,
)

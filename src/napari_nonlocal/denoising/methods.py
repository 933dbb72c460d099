"""The denoising methods, by name."""

from napari_nonlocal.core.settings import Registry
from napari_nonlocal.denoising.base import Denoiser

METHODS: Registry[Denoiser] = Registry(
    "denoise",
)

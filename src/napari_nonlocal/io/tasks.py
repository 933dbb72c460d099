"""The tasks that a recipe can name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from napari_nonlocal.core.settings import Registry
from napari_nonlocal.denoising import methods as denoisers
from napari_nonlocal.denoising.api import denoise
from napari_nonlocal.denoising.lazy import denoise_lazily
from napari_nonlocal.inpainting import methods as inpainters
from napari_nonlocal.inpainting.api import inpaint
from napari_nonlocal.inpainting.lazy import inpaint_lazily
from napari_nonlocal.io.image_files import IMAGE_SUFFIXES
from napari_nonlocal.io.meshes import MESH_SUFFIXES
from napari_nonlocal.io.points import POINT_SUFFIXES
from napari_nonlocal.surfaces import methods as surfaces
from napari_nonlocal.surfaces.api import denoise_points, reconstruct_surface


@dataclass(frozen=True)
class Task:
    function: Callable[..., Any]
    methods: Registry[Any]
    inputs: tuple[str, ...]
    """The suffixes of the files that it reads."""
    outputs: tuple[str, ...]
    options: tuple[str, ...] = ()
    """The fields of a recipe that the function takes as keywords."""
    lazily: Any = None
    """For images: a `LazyResult` from the stack, the method, workers and the other options."""


TASKS = {
    "denoise": Task(
        denoise,
        denoisers.METHODS,
        IMAGE_SUFFIXES,
        IMAGE_SUFFIXES,
        ("axes", "spacing", "strength", "prior", "seed", "noise"),
        denoise_lazily,
    ),
    "inpaint": Task(
        inpaint,
        inpainters.METHODS,
        IMAGE_SUFFIXES,
        IMAGE_SUFFIXES,
        ("axes", "spacing", "mask", "denoise", "prior", "seed"),
        inpaint_lazily,
    ),
    "surface": Task(reconstruct_surface, surfaces.METHODS, POINT_SUFFIXES, MESH_SUFFIXES),
    "denoise_points": Task(denoise_points, surfaces.METHODS, POINT_SUFFIXES, (".csv",)),
}

"""The tasks that a recipe can name."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from napari_nonlocal import surfaces
from napari_nonlocal.core.settings import Registry
from napari_nonlocal.denoising import methods as denoisers
from napari_nonlocal.denoising.api import denoise
from napari_nonlocal.denoising.lazy import denoise_lazily


@dataclass(frozen=True)
class Task:
    function: Callable[..., Any]
    methods: Registry[Any]
    options: tuple[str, ...]
    """The fields of a recipe that the function takes as keywords."""
    lazily: Any = None
    """For images: a `LazyResult` from the stack, the method, workers and the other options."""


TASKS = {
    "denoise": Task(
        denoise,
        denoisers.METHODS,
        ("axes", "spacing", "strength", "prior", "seed", "noise"),
        denoise_lazily,
    ),
    "surface": Task(surfaces.reconstruct_surface, surfaces.METHODS, ()),
    "denoise_points": Task(surfaces.denoise_points, surfaces.METHODS, ()),
}

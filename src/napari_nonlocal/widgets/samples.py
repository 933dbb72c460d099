"""The simulated samples, as layers for napari's sample menu."""

from typing import Any

import numpy as np

from napari_nonlocal.samples import images
from napari_nonlocal.samples.camera import Sample

LayerData = tuple[Any, dict[str, Any], str]


def nuclei() -> list[LayerData]:
    return as_layers(images.nuclei(), "nuclei")


def filaments() -> list[LayerData]:
    return as_layers(images.filaments(), "filaments")


def spots() -> list[LayerData]:
    return as_layers(images.spots(), "spots")


def nuclei_3d() -> list[LayerData]:
    return as_layers(images.nuclei((32, 256, 256), photons=8), "nuclei 3D")


def movie() -> list[LayerData]:
    return as_layers(images.movie(), "movie")


def as_layers(sample: Sample, name: str) -> list[LayerData]:
    """The truth, hidden, and the noisy image above it."""
    shared = {
        "axis_labels": tuple(sample.axes.lower()),
        "scale": sample.spacing,
        "units": tuple("um" if role in "ZYX" else "pixel" for role in sample.axes),
        "contrast_limits": np.quantile(sample.noisy, (0.02, 0.999)).tolist(),
    }
    return [
        (sample.truth, shared | {"name": f"{name} truth", "visible": False}, "image"),
        (sample.noisy, shared | {"name": name}, "image"),
    ]

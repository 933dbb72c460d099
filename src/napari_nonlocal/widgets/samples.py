"""The simulated samples, as layers for napari's sample menu."""

from typing import Any

import numpy as np

from napari_nonlocal.samples import damaged, images
from napari_nonlocal.samples.camera import Sample

LayerData = tuple[Any, dict[str, Any], str]


def nuclei() -> list[LayerData]:
    return _as_layers(images.nuclei(), "nuclei")


def filaments() -> list[LayerData]:
    return _as_layers(images.filaments(), "filaments")


def spots() -> list[LayerData]:
    return _as_layers(images.spots(), "spots")


def nuclei_3d() -> list[LayerData]:
    return _as_layers(images.nuclei((32, 256, 256), photons=8), "nuclei 3D")


def movie() -> list[LayerData]:
    return _as_layers(images.movie(), "movie")


def hole() -> list[LayerData]:
    return _with_mask(*damaged.hole(), "hole")


def sparse_scan() -> list[LayerData]:
    return _with_mask(*damaged.sparse_scan(), "sparse scan")


def _with_mask(sample: Sample, mask: Any, name: str) -> list[LayerData]:
    layers = _as_layers(sample, name)
    options = {key: layers[0][1][key] for key in ("axis_labels", "scale", "units")}
    options |= {"name": f"{name} mask", "opacity": 0.3}
    return [*layers, (mask.astype(np.uint8), options, "labels")]


def _as_layers(sample: Sample, name: str) -> list[LayerData]:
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

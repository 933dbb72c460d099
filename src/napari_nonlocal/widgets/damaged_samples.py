"""The samples with missing pixels, as layers for napari's sample menu."""

import numpy as np

from napari_nonlocal.samples import damaged
from napari_nonlocal.widgets.samples import LayerData, as_layers


def hole() -> list[LayerData]:
    return _with_mask(damaged.hole(), "hole")


def sparse_scan() -> list[LayerData]:
    return _with_mask(damaged.sparse_scan(), "sparse scan")


def _with_mask(sample: damaged.Damaged, name: str) -> list[LayerData]:
    layers = as_layers(sample[0], name)
    options = {key: layers[0][1][key] for key in ("axis_labels", "scale", "units")}
    options |= {"name": f"{name} mask", "opacity": 0.3}
    return [*layers, (sample[1].astype(np.uint8), options, "labels")]

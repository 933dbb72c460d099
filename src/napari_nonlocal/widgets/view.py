"""Which part of a layer the user is looking at."""

import itertools
import math
from typing import Any

import numpy as np
import pint

from napari_nonlocal.core.stack import full_resolution
from napari_nonlocal.core.tiles import Box, box_shape


def visible_region(viewer: Any, layer: Any) -> Box:
    """The part of the current slice that is on screen, over the axes of the full resolution."""
    if viewer.dims.ndisplay != 2:
        raise ValueError("Switch the viewer to 2D: this works on the slice that you see.")
    camera, shown = viewer.scene.camera, list(viewer.dims.displayed)
    reach = np.array(viewer.canvas.viewbox_size(viewer.layers)) / (2 * camera.zoom)
    corners = np.tile(np.array(viewer.dims.point, float), (4, 1))
    corners[:, shown] = camera.center[-2:] + reach * list(itertools.product((-1, 1), repeat=2))
    corners = corners[:, -layer.ndim :] * _to_layer_units(viewer, layer)
    voxels = np.round([layer.world_to_data(corner) for corner in corners]).astype(int)
    shape = full_resolution(layer).shape
    region = [slice(0, length) for length in shape]
    for axis in range(layer.ndim):
        on_screen = axis + viewer.dims.ndim - layer.ndim in shown
        low, high = voxels[:, axis].min(), voxels[:, axis].max()
        if not on_screen:
            low = high = (low + high) // 2
        region[axis] = slice(max(int(low), 0), min(int(high) + 1, shape[axis]))
    if min(box_shape(tuple(region))) < 1:
        raise ValueError("The image is out of view.")
    return tuple(region)


def _to_layer_units(viewer: Any, layer: Any) -> Any:
    """napari shows layers in a common unit, which `world_to_data` does not undo."""
    common = viewer.layers.extent.units
    if common is None:
        return 1.0
    pairs = zip(common[-layer.ndim :], layer.units, strict=True)
    return np.array([pint.Quantity(1.0, world).to(own).magnitude for world, own in pairs])


def middle_of(region: Box, most_pixels: float) -> Box:
    """`region` with its longer sides cut down about its centre, to hold about `most_pixels`."""
    lengths = sorted(box_shape(region))[-2:]
    side = max(math.isqrt(int(most_pixels)), int(most_pixels // lengths[0]))
    margins = (max(length - side, 0) // 2 for length in box_shape(region))
    return tuple(
        slice(each.start + margin, each.stop - margin)
        for each, margin in zip(region, margins, strict=True)
    )

"""What a recipe is run on, be it a layer or an array, and which files lie behind it."""

from pathlib import Path
from typing import Any

from napari_nonlocal.core.boxed import Transposed, finest_level
from napari_nonlocal.core.lazy import LazyResult
from napari_nonlocal.core.stack import Stack, is_layer
from napari_nonlocal.io.image import CalibratedImage


def as_image(source: Any, axes: str | None) -> CalibratedImage:
    """An array or an image layer, with the layer's calibration."""
    stack = Stack.of(finest_level(source), axes)
    if not is_layer(source):
        mapped = getattr(source, "filename", None)
        return CalibratedImage(stack.data, stack.axes, path=Path(mapped) if mapped else None)
    roles = stack.axes.replace("S", "") if source.rgb else stack.axes
    return CalibratedImage(
        stack.data,
        stack.axes,
        scale=dict(zip(roles, map(abs, source.scale), strict=True)),
        units=dict(zip(roles, map(str, source.units), strict=True)),
        origin=dict(zip(roles, source.translate, strict=True)),
        channel_names=source.metadata.get("channel_names", (source.name,)),
        path=Path(source.source.path) if source.source.path else None,
    )


def files_behind(data: Any) -> list[Path]:
    """The files and stores that a lazy array is known to read."""
    if isinstance(data, Path):
        return [data]
    if isinstance(data, LazyResult):
        return files_behind(data.stack.data)
    if isinstance(data, Transposed):
        return files_behind(data.array)
    if hasattr(data, "__dask_graph__"):
        # Dask keeps each array that it wraps as a layer of its own.
        wrapped = (layer for name, layer in data.dask.layers.items() if "original-" in name)
        return [path for layer in wrapped for each in layer.values() for path in files_behind(each)]
    store = getattr(data, "store", None)
    if root := getattr(store, "root", None) or getattr(store, "path", None):
        return [Path(root, data.path)] if Path(root).exists() else []
    path = getattr(data, "path", None)
    return [path] if isinstance(path, Path) else []

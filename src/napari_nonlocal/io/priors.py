"""Learning a prior from arrays, layers, files and folders."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from napari_nonlocal.core.stack import Stack, is_layer
from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.io.image import CalibratedImage
from napari_nonlocal.io.image_files import IMAGE_SUFFIXES, count_images, read_image
from napari_nonlocal.io.ome_zarr import is_zarr
from napari_nonlocal.tree.learning import Example, learn_from
from napari_nonlocal.tree.prior import PatchPrior

PATTERNS = 64
Spacing = Sequence[float] | None


def learn_prior(
    images: Any,
    *,
    axes: str | None = None,
    spacing: Spacing = None,
    patterns: int = PATTERNS,
    patches: int = 1_000_000,
    seed: int = 0,
    progress: Progress | None = None,
    threads: int | None = None,
) -> PatchPrior:
    """Learn the patterns of clean images, for the `tree_prior` and `epll` methods.

    Parameters
    ----------
    images
        An array, layer, file or folder, or a list of them. Each image counts equally. Lazy
        arrays and large files are read piece by piece. Their gain and offset do not matter.
    axes, spacing
        As in `denoise`, for every image; by default each layer's or file's own. A `Z` axis gives
        a 3D prior and an `S` axis an RGB one. Channels and frames are further examples.
    patterns
        The most Gaussians in the prior. More suit varied images, and need more examples.
    patches
        About how many to learn from, if the images have them. Memory does not grow with it.
    seed
        For the choice of patches.
    progress, threads
        As in `denoise`.

    Returns
    -------
    PatchPrior
        Give it to `denoise` as `prior`, and keep it with its `save` method.
    """
    examples = list(examples_in(images, axes, spacing))
    with start_workers(progress, threads) as workers:
        return learn_from(examples, patterns, patches, seed, workers)


def examples_in(images: Any, axes: str | None = None, spacing: Spacing = None) -> Iterator[Example]:
    single = str | os.PathLike | Stack | CalibratedImage
    if isinstance(images, single) or is_layer(images) or hasattr(images, "shape"):
        images = [images]
    if not isinstance(images, Iterable):
        raise ValueError(f"Give images, layers or a folder to learn from, not {images!r}.")
    for number, image in enumerate(images, 1):
        if isinstance(image, str | os.PathLike):
            for path in _files(Path(image).expanduser()):
                for series in range(count_images(path)):
                    yield Example(path.name, partial(_opened, path, series, axes, spacing))
        else:
            name = image.name if is_layer(image) else f"Image {number}"
            yield Example(name, partial(_stack, image, axes, spacing))


def _files(path: Path) -> list[Path]:
    if not path.exists():
        raise ValueError(f"{path} does not exist. Check the path.")
    if not path.is_dir() or is_zarr(path):
        return [path]
    files = [
        file
        for file in sorted(path.iterdir())
        if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".")
    ]
    if not files:
        raise ValueError(f"{path} holds no TIFF, PNG, NPY or OME-Zarr image. Choose their folder.")
    return files


def _opened(path: Path, series: int, axes: str | None, spacing: Spacing) -> Stack:
    return _stack(read_image(path, series=series), axes, spacing)


def _stack(image: Any, axes: str | None, spacing: Spacing) -> Stack:
    if isinstance(image, CalibratedImage):
        axes = axes or image.axes
        return Stack.of(image.data, axes, image.spacing_for(axes) if spacing is None else spacing)
    return image if isinstance(image, Stack) else Stack.of(image, axes, spacing)

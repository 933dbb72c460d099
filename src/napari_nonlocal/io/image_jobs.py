"""A recipe on one image."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from napari_nonlocal.core.axes import voxel_size
from napari_nonlocal.core.boxed import BoxedArray, is_lazy
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.io.fingerprints import digest, fingerprint
from napari_nonlocal.io.image import CalibratedImage, spatial_axes
from napari_nonlocal.io.image_files import read_image
from napari_nonlocal.io.image_writing import check_writable, write_image
from napari_nonlocal.io.recipe_masks import Mask, mask_for
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.io.records import made_from
from napari_nonlocal.io.sources import as_image, files_behind
from napari_nonlocal.io.storage import check_apart
from napari_nonlocal.io.tasks import TASKS

_FITTING_SHARE = 0.05


def run_on_image(
    recipe: Recipe,
    source: Any,
    output: Path | None,
    mask: Any,
    *,
    keep_type: bool,
    overwrite: bool,
    client: Any,
    progress: Progress | None,
    threads: int | None,
) -> Any:
    """As `run_recipe`. A `mask` that is not None is an array, and replaces the recipe's."""
    task = TASKS[recipe.task]
    image = _image(source, recipe)
    recipe = _completed(recipe, image)
    options = recipe.options
    if mask is not None:
        if "mask" not in task.options:
            raise ValueError(f"mask has no meaning for the task {recipe.task}.")
        options["mask"] = mask
    if "mask" in task.options and "mask" not in options:
        raise ValueError("The recipe names no mask. Give one: --mask, or mask= in Python.")
    if output is not None:
        inputs = [image.data, *(options[name] for name in ("mask", "prior") if name in options)]
        inputs += image.companions if is_lazy(image.data) else ()
        result = _blank_result(recipe, image, inputs, keep_type)
        if made_from(output) == result.made_from:
            return output
        check_apart([output], [path for each in inputs for path in files_behind(each)])
        check_writable(output, result, overwrite)
    if isinstance(named := options.get("mask"), Mask):
        axes = options["axes"]
        options["mask"] = mask_for(named, image.data, axes, _stage(progress, 0, 0), threads)
    if output is None:
        return task.function(
            image.data, method=recipe.method, progress=progress, threads=threads, **options
        )
    stack = Stack.of(image.data, options.pop("axes"), options.pop("spacing", None))
    with start_workers(_stage(progress, 0, _FITTING_SHARE), threads) as workers:
        data = task.lazily(stack, recipe.method, workers, **options).astype(result.data.dtype)
    write_image(
        output,
        replace(result, data=data),
        overwrite=overwrite,
        client=client,
        progress=_stage(progress, _FITTING_SHARE, 1),
        threads=threads,
    )
    return output


def _image(source: Any, recipe: Recipe) -> CalibratedImage:
    if isinstance(source, str | os.PathLike):
        return read_image(source)
    return source if isinstance(source, CalibratedImage) else as_image(source, recipe.axes)


def _completed(recipe: Recipe, image: CalibratedImage) -> Recipe:
    """The recipe with the axes and spacing that apply to this image."""
    wanted = recipe.axes or image.axes
    axes = _agreed_axes(wanted, image)
    if recipe.spacing is None:
        return replace(recipe, axes=axes, spacing=image.spacing_for(axes))
    sizes = dict(zip("ZYX", voxel_size(recipe.spacing, wanted), strict=True))
    return replace(recipe, axes=axes, spacing=tuple(sizes[r] for r in spatial_axes(axes)))


def _agreed_axes(wanted: str, image: CalibratedImage) -> str:
    """The recipe's axes, or the file's if they only differ in order, or in what is never mixed.

    The recipe may name an axis that the file does not, or keep slices apart. It may not mix what
    the file calls channels or frames: in a folder of files, that would be a silent mistake.
    """
    found = image.axes
    if (
        len(wanted) == len(found)
        and all(
            role in (own, "Q") or own == "Q" or own + role in ("ZT", "SC")
            for role, own in zip(wanted, found, strict=True)
        )
        and sorted(wanted) != sorted(found)
    ):
        return wanted
    # Many stores have all five axes, even for a single plane.
    unmixed = set("TCQZ" if "Z" in found and image.length("Z") == 1 else "TCQ")
    if set(wanted) - unmixed == set(found) - unmixed:
        return found
    raise ValueError(
        f"The recipe is for axes {wanted}, but the image has {found}. If the file is wrong, give "
        "its true axes (--axes, or with_axes in Python); if not, take axes out of the recipe."
    )


def _blank_result(
    recipe: Recipe, image: CalibratedImage, inputs: Sequence[Any], keep_type: bool
) -> CalibratedImage:
    """All of the result but its pixels."""
    data = BoxedArray(image.data.shape, image.data.dtype if keep_type else np.float32)
    result = replace(
        image.with_axes(recipe.axes), data=data, coarser=(), recipe=recipe.text(), made_from=None
    )
    described = result.note("axes", "scale", "units", "origin", "channel_names")
    return replace(result, made_from=digest(described, data.dtype, *map(fingerprint, inputs)))


def _stage(progress: Progress | None, start: float, end: float) -> Progress | None:
    return progress and (lambda done: progress(start + done * (end - start)))

"""Running a recipe, the same way for widgets, scripts and the command line."""

from __future__ import annotations

import numbers
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari_nonlocal.core.boxed import finest_level
from napari_nonlocal.core.stack import full_resolution, is_layer
from napari_nonlocal.core.workers import Progress
from napari_nonlocal.inpainting.drawn_masks import mask_of
from napari_nonlocal.io.image_jobs import run_on_image
from napari_nonlocal.io.point_jobs import run_on_points
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.io.tasks import TASKS


def run_recipe(
    recipe: Recipe | str | os.PathLike[str],
    source: Any,
    output: str | os.PathLike[str] | None = None,
    *,
    mask: Any = None,
    keep_type: bool = False,
    overwrite: bool = False,
    client: Any = None,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Any:
    """Run a recipe on one input, and return or save the result.

    Parameters
    ----------
    recipe
        A `Recipe`, or the path of its file or of an output that carries it.
    source
        A path, an array, an image layer, or what `read_image` or `read_points` gives.
    output
        Where to save the result, as in `write_image`, `write_surface` or `write_points`. An image
        of any size goes there block by block. If the same call was interrupted it resumes, and if
        it finished it does nothing.
    mask
        In place of the recipe's. It may also be an array, or a layer if `source` is one.
    keep_type
        Round and clip a saved image to the input's type, instead of giving float32.
    overwrite, client
        As in `write_image`.
    progress, threads
        As in `denoise`.

    Returns
    -------
    object
        The path of `output` if there is one, and otherwise what the task's function returns.
    """
    recipe = recipe if isinstance(recipe, Recipe) else Recipe.load(recipe)
    path = None if output is None else Path(output).expanduser()
    shared: dict[str, Any] = {"overwrite": overwrite, "progress": progress, "threads": threads}
    if TASKS[recipe.task].lazily is None:
        return run_on_points(recipe, source, path, **shared)
    if isinstance(mask, str | os.PathLike | numbers.Real):
        recipe, mask = replace(recipe, mask=mask), None
    elif mask is not None:
        mask = mask_of(mask, source).fixed() if is_layer(mask) else mask
        # The output must not claim a mask that was not used.
        recipe, mask = replace(recipe, mask=None), full_resolution(finest_level(mask))
    return run_on_image(recipe, source, path, mask, keep_type=keep_type, client=client, **shared)

"""Running a recipe on all of a command's inputs."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from napari_nonlocal.cli.batch import FAILED, Job, run_batch
from napari_nonlocal.cli.inputs import Input, each_image, ending_of, find_inputs, outputs_in
from napari_nonlocal.io.image_files import IMAGE_SUFFIXES, read_image
from napari_nonlocal.io.ome_zarr import is_zarr
from napari_nonlocal.io.recipe_masks import RULES
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.io.running import run_recipe
from napari_nonlocal.io.storage import check_apart
from napari_nonlocal.io.tasks import TASKS, Task
from napari_nonlocal.tree.prior import load_prior

IMAGE_FORMATS = ("tif", "ome.tif", "ome.zarr", "npy", "png")
MESH_FORMATS = ("ply", "obj", "stl")


def run_on_files(
    recipe: Recipe,
    inputs: Sequence[str],
    output: Path,
    *,
    ending: str | None,
    overwrite: bool,
    scheduler: str | None,
    threads: int | None,
    quiet: bool,
    axes: str | None = None,
    keep_type: bool = False,
) -> None:
    """Exits with 1 if any file failed. What spoils the whole batch is raised before it starts."""
    recipe = replace(recipe, axes=axes or recipe.axes)
    if recipe.prior is not None:
        load_prior(recipe.prior)
    output = output.expanduser().absolute()
    task = TASKS[recipe.task]
    files = find_inputs(inputs, task.inputs, output)
    masks = _mask_files(recipe)
    files = [each for each in files if each.path not in masks]
    if not files:
        raise ValueError("The inputs hold nothing but the mask.")
    sources = each_image(files) if task.lazily else files
    if ending and Path(f"a.{ending}").suffix not in task.outputs:
        raise ValueError(f"The task {recipe.task} writes {', '.join(task.outputs)}, not {ending}.")
    outputs = _outputs(output, sources, task, ending, keep_type)
    check_apart(outputs, [recipe.prior, *masks, *(each.path for each in files)])
    work = partial(_run_one, recipe, axes, keep_type=keep_type, overwrite=overwrite)
    jobs = [Job(source, path, work) for source, path in zip(sources, outputs, strict=True)]
    outcomes = run_batch(jobs, scheduler, threads, quiet)
    if outcomes[FAILED] or not quiet:
        outcomes["left to do"] = len(jobs) - outcomes.total()
        counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items() if count)
        click.echo(f"Of {len(jobs)}: {counts}.", err=True)
    if outcomes[FAILED]:
        raise SystemExit(1)


def _outputs(
    output: Path, sources: Sequence[Input], task: Task, ending: str | None, keep_type: bool
) -> list[Path]:
    """`output` itself if it ends as a result does, and otherwise a path in it for each source."""
    if output.suffix.lower() in task.outputs:
        if len(sources) > 1:
            raise ValueError(f"There are {len(sources)} inputs. Give a folder as --output.")
        if ending and not output.name.lower().endswith(f".{ending}"):
            raise ValueError(f"{output.name} does not end in .{ending}. Leave out --format.")
        return [output]
    if output.is_file() or (
        re.fullmatch(r"\.[a-zA-Z]{2,4}", output.suffix) and not output.exists()
    ):
        raise ValueError(
            f"{output.name} is no folder, and does not end in {', '.join(task.outputs)}. "
            "Choose one of those endings, or make the folder first."
        )
    endings = [f".{ending}" if ending else _own_ending(each, task, keep_type) for each in sources]
    return outputs_in(output, sources, endings)


def _mask_files(recipe: Recipe) -> set[Path]:
    if recipe.task == "inpaint" and recipe.mask is None:
        raise ValueError("Say what to fill, with --mask.")
    if not isinstance(recipe.mask, Path):
        return set()
    if not recipe.mask.exists():
        raise ValueError(f"The mask {recipe.mask} is no file, and none of {', '.join(RULES)}.")
    return {each.path for each in find_inputs([str(recipe.mask)], IMAGE_SUFFIXES)}


def _own_mask(folder: Path, source: Input) -> Path:
    """The mask that has the input's name, in any format."""
    wanted = folder / source.name
    stem = wanted.name.removesuffix(ending_of(wanted))
    candidates = [wanted, *(wanted.with_name(stem + suffix) for suffix in IMAGE_SUFFIXES)]
    if found := next(filter(Path.exists, candidates), None):
        return found
    raise ValueError(f"There is no mask {wanted}.")


def _own_ending(source: Input, task: Task, keep_type: bool) -> str:
    if task.lazily is None:
        return task.outputs[0]
    ending = ending_of(source.name)
    if source.path.is_dir() and not ending.lower().endswith(".zarr"):
        return ".ome.zarr"
    # PNG holds no floats.
    return ".tif" if ending.lower() == ".png" and not keep_type else ending


def _run_one(recipe: Recipe, axes: str | None, source: Input, output: Path, **options: Any) -> None:
    if isinstance(recipe.mask, Path) and recipe.mask.is_dir() and not is_zarr(recipe.mask):
        recipe = replace(recipe, mask=_own_mask(recipe.mask, source))
    opened: Any = source.path
    if TASKS[recipe.task].lazily:
        opened = read_image(source.path, series=source.series).with_axes(axes)
    run_recipe(recipe, opened, output, **options)

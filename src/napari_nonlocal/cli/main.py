"""The `napari-nonlocal` command."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from napari_nonlocal.cli import options
from napari_nonlocal.cli.batch import explain
from napari_nonlocal.cli.measuring import learn, noise
from napari_nonlocal.cli.running import IMAGE_FORMATS, MESH_FORMATS, run_on_files
from napari_nonlocal.core.settings import settings_of
from napari_nonlocal.io.recipes import Recipe, with_settings
from napari_nonlocal.io.tasks import TASKS

_EXIT_CODES = """\b
Exit codes:
  0    every output is there
  1    some inputs failed; the others were done
  2    nothing was started: a bad option, recipe or path
  130  interrupted; the same command resumes"""


class _Commands(click.Group):
    def main(self, *arguments: Any, **keywords: Any) -> Any:
        # A Windows pipe cannot take the symbols in the help.
        sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
        return super().main(*arguments, **keywords)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ValueError, OSError) as error:
            raise click.UsageError(explain(error)) from None
        except KeyboardInterrupt:
            click.echo("\nInterrupted. Run the same command again to resume.", err=True)
            raise SystemExit(130) from None

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(
    cls=_Commands,
    epilog=_EXIT_CODES,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="napari-nonlocal")
def main() -> None:
    """Denoise, inpaint and reconstruct surfaces, by non-local methods.

    INPUTS are files, folders (searched to any depth) and quoted globs. No input is ever written
    over, an output appears only when it is whole, and an interrupted command resumes.
    """


@main.command(epilog=options.list_of_methods(TASKS["denoise"].methods))
@options.batch
@options.file_format(IMAGE_FORMATS, "the input's")
@options.keep_type
@options.axes
@options.spacing
@options.noise
@options.strength
@options.prior
@options.seed
@options.methods(TASKS["denoise"].methods)
def denoise(**given: Any) -> None:
    """Remove noise from TIFF, PNG, NPY and OME-Zarr images of any size.

    \b
    napari-nonlocal denoise raw/ -o denoised/
    napari-nonlocal denoise big.tif -o big.ome.zarr --preset fast
    """
    _run_task("denoise", given)


@main.command(epilog=options.list_of_methods(TASKS["inpaint"].methods))
@options.batch
@options.file_format(IMAGE_FORMATS, "the input's")
@options.keep_type
@options.mask
@options.denoise
@options.axes
@options.spacing
@options.prior
@options.seed
@options.methods(TASKS["inpaint"].methods)
def inpaint(**given: Any) -> None:
    """Fill missing pixels: hot pixels, scratches, lost slices, sparse scans.

    \b
    napari-nonlocal inpaint raw/ -o repaired/ --mask hot_pixels --keep-type
    napari-nonlocal inpaint movie.tif -o clean.tif --mask dust.png
    """
    _run_task("inpaint", given)


@main.command(epilog=options.list_of_methods(TASKS["surface"].methods))
@options.batch
@options.file_format(MESH_FORMATS, "ply")
@click.option("--points", is_flag=True, help="Write the points, moved onto the surface, as CSV.")
@options.methods(TASKS["surface"].methods)
def surface(points: bool, **given: Any) -> None:
    """Fit meshes to the points in PLY, XYZ and CSV files.

    \b
    napari-nonlocal surface localisations.csv -o membrane.ply
    """
    _run_task("denoise_points" if points else "surface", given)


main.add_command(learn)
main.add_command(noise)


@main.command()
@click.argument("recipe", type=click.Path(path_type=Path))
@options.batch
@options.file_format(IMAGE_FORMATS + MESH_FORMATS, "the input's, or ply")
@options.keep_type
@options.axes
@options.mask
def run(recipe: Path, mask: Any, **given: Any) -> None:
    """Run a saved RECIPE, or the one that an earlier output carries."""
    loaded = Recipe.load(recipe)
    run_on_files(loaded if mask is None else replace(loaded, mask=mask), **given)


@main.command()
@click.argument("file", type=click.Path(path_type=Path))
def recipe(file: Path) -> None:
    """Print the recipe that an output FILE carries."""
    click.echo(Recipe.load(file).text().encode(), nl=False)


@main.command()
def demo() -> None:
    """Open napari with a noisy sample, ready to denoise."""
    from napari_nonlocal.widgets.demo import run_demo

    run_demo()


def _run_task(task: str, given: dict[str, Any]) -> None:
    """Make a recipe of the options that decide the result, and run it with the others."""
    methods = TASKS[task].methods.methods.values()
    names = {setting.name for method in methods for setting in settings_of(method)}
    settings = {name: value for name in names if (value := given.pop(name)) is not None}
    fields = {name: given.pop(name) for name in TASKS[task].options if name != "axes"}
    made = Recipe(task, given.pop("method"), **fields)
    run_on_files(replace(made, method=with_settings(made.method, settings)), **given)

"""The commands that measure images, rather than restore them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from napari_nonlocal.cli import options
from napari_nonlocal.cli.batch import FAILED, explain, progress_bar, report
from napari_nonlocal.cli.inputs import Input, each_image, find_inputs
from napari_nonlocal.core.whole_files import appearing_whole
from napari_nonlocal.io.image import CalibratedImage
from napari_nonlocal.io.image_files import IMAGE_SUFFIXES, read_image
from napari_nonlocal.io.priors import PATTERNS, learn_prior
from napari_nonlocal.io.storage import check_apart, check_free
from napari_nonlocal.noise.estimation import estimate_noise


@click.command()
@options.inputs
@options.output("A JSON file for the whole models.", required=False)
@options.overwrite
@options.axes
@options.threads
def noise(
    inputs: Sequence[str],
    output: Path | None,
    overwrite: bool,
    axes: str | None,
    threads: int | None,
) -> None:
    """Estimate the noise of each channel, and describe it."""
    sources = _sources(inputs, output, overwrite)
    found = {}
    for source in sources:
        with _reported(source):
            image = _opened(source, axes)
            estimate = estimate_noise(image.data, axes=axes or image.axes, threads=threads)
            models = estimate if isinstance(estimate, tuple) else (estimate,)
            named = len(image.channel_names) == len(models)
            names = image.channel_names if named else map(str, range(len(models)))
            for name, model in zip(names, models, strict=True):
                click.echo(
                    f"{source}{f' [{name}]' * (len(models) > 1)}: {model.describe()} "
                    f"Variance = {model.slope:.4g} * intensity {model.intercept:+.4g}"
                )
            found[str(source)] = list(map(asdict, models))
    if output is not None:
        with appearing_whole(output) as draft:
            draft.write_text(json.dumps(found), "utf-8")
    raise SystemExit(int(len(found) < len(sources)))


@click.command()
@options.inputs
@options.output("The prior's file, such as nuclei.npz.")
@options.overwrite
@options.axes
@options.spacing
@click.option("--patterns", default=PATTERNS, show_default=True, help="The most Gaussians.")
@click.option("--patches", type=int, help="About how many to learn from.  [default: a million]")
@options.seed
@options.threads
@options.quiet
def learn(
    inputs: Sequence[str], output: Path, overwrite: bool, quiet: bool, **settings: Any
) -> None:
    """Learn a prior from clean images, for --prior."""
    sources = _sources(inputs, output, overwrite)
    damaged = {source.path for source in sources}
    for source in sources:
        with _reported(source):
            _opened(source, settings["axes"])
            damaged.discard(source.path)
    readable = [
        path for path in dict.fromkeys(each.path for each in sources) if path not in damaged
    ]
    given = {name: value for name, value in settings.items() if value is not None}
    with progress_bar(quiet) as bar:
        prior = learn_prior(readable, progress=lambda done: bar.update(done - bar.n), **given)
    prior.save(output)
    if not quiet:
        click.echo(f"{output}: {prior.describe()}", err=True)
    raise SystemExit(int(bool(damaged)))


def _sources(inputs: Sequence[str], output: Path | None, overwrite: bool) -> list[Input]:
    files = find_inputs(inputs, IMAGE_SUFFIXES)
    if output is not None:
        check_apart([output], [each.path for each in files])
        if output.is_dir():
            raise ValueError(f"{output} is a folder. Give a file's name as --output.")
        check_free(output, overwrite)
    return each_image(files)


def _opened(source: Input, axes: str | None) -> CalibratedImage:
    return read_image(source.path, series=source.series).with_axes(axes)


@contextmanager
def _reported(source: Input) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        report(f"{source}: {FAILED}: {explain(error)}")

"""The options that commands share, and those that derive from the methods' settings."""

import inspect
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from napari_nonlocal.core.axes import ROLES
from napari_nonlocal.core.settings import Registry, Setting, settings_of
from napari_nonlocal.io.recipe_masks import RULES
from napari_nonlocal.io.recipes import AUTOMATIC, DENOISE, SEED, STRENGTH

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _numbers(_: Any, __: Any, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(part) for part in text.split(",")]
    except ValueError:
        raise click.BadParameter(f"give numbers such as 0.5,0.1,0.1, not {text!r}.") from None


def _value(text: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def output(meaning: str, required: bool = True) -> Decorator:
    return click.option(
        "-o", "--output", type=click.Path(path_type=Path), required=required, help=meaning
    )


def file_format(endings: Sequence[str], default: str) -> Decorator:
    choices = click.Choice(endings, case_sensitive=False)
    return click.option(
        "--format", "ending", type=choices, help=f"For results in a folder.  [default: {default}]"
    )


inputs = click.argument("inputs", nargs=-1, required=True)
axes = click.option(
    "--axes",
    metavar="LETTERS",
    help="A letter for each axis, in place of the file's own: "
    + "; ".join(f"{role} {meaning}" for role, meaning in ROLES.items())
    + ".",
)
spacing = click.option(
    "--spacing",
    metavar="Z,Y,X",
    callback=_numbers,
    help="The voxel's size for the filter, in place of the file's own.",
)
noise = click.option(
    "--noise",
    metavar="DEVIATION",
    callback=_numbers,
    help="Of white noise, or one a channel with commas between.  [default: estimated]",
)
strength = click.option(
    "--strength", default=STRENGTH.default, show_default=True, help=STRENGTH.help
)
seed = click.option("--seed", default=SEED.default, show_default=True, help=SEED.help)
prior = click.option(
    "--prior",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file from `learn`, for the methods that use one.",
)
mask = click.option(
    "--mask",
    metavar="WHAT",
    callback=lambda _, __, text: None if text is None else _value(text),
    help="What to fill: an image that is not 0 there, a folder of such images named as the inputs "
    f"are, the value that missing pixels have, or one of {', '.join(RULES)}.",
)
denoise = click.option("--denoise", is_flag=True, help=DENOISE.help)
keep_type = click.option(
    "--keep-type", is_flag=True, help="Round and clip to the input's type, instead of float32."
)
overwrite = click.option(
    "--overwrite", is_flag=True, help="Replace outputs that other settings or inputs made."
)
threads = click.option("--threads", type=click.IntRange(1), help="[default: all cores]")
quiet = click.option("-q", "--quiet", is_flag=True, help="Print only errors.")
batch = together(
    inputs,
    output("A folder for the results or, for one input, the result's own name."),
    overwrite,
    click.option("--scheduler", metavar="ADDRESS", help="Spread the work over this dask cluster."),
    threads,
    quiet,
)


def methods(registry: Registry[Any]) -> Decorator:
    """`--method`, and an option for each setting of any method. One that is not given is None."""
    owners: dict[str, dict[Setting, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, method in registry.methods.items():
        for setting in settings_of(method):
            owners[setting.name][setting].append(name)
    choice = click.option(
        "-m",
        "--method",
        type=click.Choice(list(registry.methods), case_sensitive=False),
        metavar="NAME",
        default="auto",
        show_default=True,
        help="One of the methods below. The options that follow are their settings.",
    )
    return together(choice, *map(_setting_option, owners.values()))


def list_of_methods(registry: Registry[Any]) -> str:
    """For the end of a command's help."""
    lines = (
        f"  {name:<12}{(inspect.getdoc(method) or '').splitlines()[0]}"
        for name, method in registry.methods.items()
    )
    # Click wraps no paragraph that starts with a backspace.
    return "\b\nMethods:\n" + "\n".join(lines)


def _setting_option(variants: dict[Setting, list[str]]) -> Decorator:
    first = next(iter(variants))
    flag = first.name.replace("_", "-")
    text = " ".join(
        f"{each.help} [{', '.join(names)}: {each.allowed()}; "
        f"default {AUTOMATIC if each.default is None else str(each.default).lower()}]"
        for each, names in variants.items()
    )
    if first.kind is bool:
        return click.option(f"--{flag}/--no-{flag}", default=None, help=text)
    return click.option(f"--{flag}", type=_value, metavar="VALUE", help=text)

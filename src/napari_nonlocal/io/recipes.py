"""Recipes: all that decides a result, as a small TOML file."""

from __future__ import annotations

import difflib
import os
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from napari_nonlocal.core.axes import checked_axes
from napari_nonlocal.core.settings import Method, Setting, settings_of
from napari_nonlocal.core.whole_files import appearing_whole
from napari_nonlocal.io.recipe_masks import checked_mask, mask_code
from napari_nonlocal.io.recipe_values import python_value, toml_value
from napari_nonlocal.io.records import recipe_text
from napari_nonlocal.io.tasks import TASKS
from napari_nonlocal.noise.model import NoiseModel

FORMAT = 1
AUTOMATIC = "auto"
"""Stands for None, which TOML lacks."""

STRENGTH = Setting(
    "strength", float, 1.0, False, (), "Multiplies the noise's deviation.", 0, None, False
)
SEED = Setting("seed", int, 0, False, (), "For methods that draw random numbers.", 0, None, False)
DENOISE = Setting(
    "denoise", bool, False, False, (), "Denoise the known pixels too.", None, None, False
)
_STEP = Setting("spacing", float, 1.0, False, (), "", 1e-30, None, False)
_DEVIATION = Setting("noise", float, 0.0, False, (), "", 0, None, False)


@dataclass(frozen=True)
class Recipe:
    """A task with its method and options, to be run on any input by `run_recipe`.

    Parameters
    ----------
    task
        "denoise", "inpaint", "surface" or "denoise_points".
    method
        A name, or a method's settings. It is stored as the settings.
    axes, spacing, noise, strength, seed
        As in `denoise`. Where the first three are None, each input supplies its own.
    prior
        The path of a saved `PatchPrior`.
    mask
        What to inpaint: the path of a mask's image, the value that missing pixels have, or
        "hot_pixels", "saturated" or "nan". If it is None, `run_recipe` needs one.
    denoise
        As in `inpaint`.
    """

    task: str = "denoise"
    method: Any = "auto"
    axes: str | None = None
    spacing: tuple[float, ...] | None = None
    noise: Any = None
    strength: float = 1.0
    prior: Path | None = None
    seed: int = 0
    mask: Any = None
    denoise: bool = False

    def __post_init__(self) -> None:
        _check_known(self.task, TASKS, "task")
        methods = TASKS[self.task].methods
        if isinstance(self.method, str):
            _check_known(self.method, methods.methods, f"method of {self.task}")
        object.__setattr__(self, "method", methods.resolve(self.method))
        for option in fields(self)[2:]:
            if (value := getattr(self, option.name)) is not None:
                object.__setattr__(self, option.name, value := _CHECKS[option.name](value))
            if value != option.default and option.name not in TASKS[self.task].options:
                raise ValueError(f"{option.name} has no meaning for the task {self.task}.")

    @property
    def options(self) -> dict[str, Any]:
        """The task's options that are set."""
        values = {name: getattr(self, name) for name in TASKS[self.task].options}
        return {name: value for name, value in values.items() if value is not None}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Recipe:
        """Read a recipe's file, or the recipe that an output file carries."""
        try:
            return cls.parse(recipe_text(Path(path)), Path(path).parent)
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    @classmethod
    def parse(cls, text: str, folder: Path = Path()) -> Recipe:
        """The recipe in TOML `text`, whose relative paths start from `folder`."""
        try:
            entries = _lower_keys(tomllib.loads(text))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            hint = " A path with backslashes goes in single quotes." * ("\\" in text)
            raise ValueError(f"This is not valid TOML: {error}.{hint}") from None
        version = entries.pop("format", None)
        if type(version) is not int or version < 1:
            instead = "" if version is None else f", not format = {version!r}"
            raise ValueError(f"A recipe starts with the line format = {FORMAT}{instead}.")
        if version > FORMAT:
            raise ValueError(
                f"The recipe has format {version}, and this release reads up to {FORMAT}. "
                "Update napari-nonlocal."
            )
        settings = _lower_keys(entries.pop("settings", {}))
        keys = [each.name for each in fields(cls)]
        for key in set(settings) & set(keys):
            raise ValueError(f"{key} is no setting of a method. Move its line above [settings].")
        for key, value in entries.items():
            _check_known(key, [*keys, "settings"], "key")
            if key in ("axes", "spacing", "noise") and str(value).lower() == AUTOMATIC:
                entries[key] = None
            elif key in ("task", "method") and isinstance(value, str):
                entries[key] = value.lower()
            elif key == "prior" and isinstance(value, str):
                entries[key] = folder / Path(value).expanduser()
            elif key == "mask":
                entries[key] = checked_mask(value, folder)
        recipe = cls(**entries)
        return replace(recipe, method=with_settings(recipe.method, settings))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the recipe. A file in its folder is named relative to it, so both can move."""
        if Path(path).suffix.lower() != ".toml":
            raise ValueError(f"A recipe's name ends in .toml, unlike {Path(path).name}.")
        with appearing_whole(Path(path)) as draft:
            draft.write_text(self.text(Path(path).absolute().parent), "utf-8")

    def text(self, folder: Path | None = None) -> str:
        """As TOML, with every setting, so that a later change of a default cannot alter it."""
        return _as_toml(self, folder)

    def python(self, source: str = "image", **arguments: str) -> str:
        """Python that gives the same result for the expression `source`.

        `arguments` are expressions too, for further keywords such as an inpainting's `mask`.
        """
        defaults = {each.name: each.default for each in fields(self)}
        options = {name: v for name, v in self.options.items() if v != defaults[name]}
        written = {
            name: python_value(value) for name, value in {"method": self.method, **options}.items()
        }
        if self.mask is not None:
            written["mask"] = mask_code(self.mask, source, self.axes)
        keywords = "".join(f", {name}={code}" for name, code in (written | arguments).items())
        call = f"nl.{TASKS[self.task].function.__name__}({source}{keywords})"
        return f"import napari_nonlocal as nl\n\nresult = {call}\n"


def with_settings(method: Method, values: Mapping[str, Any]) -> Method:
    """`method` with settings as a recipe or a command line spells them."""
    known = {each.name: each for each in settings_of(type(method))}
    changes = {}
    for name, value in values.items():
        _check_known(name, known, f"setting of {method.name}")
        word = value.lower() if isinstance(value, str) else value
        automatic = word == AUTOMATIC and known[name].optional and word not in known[name].choices
        changes[name] = None if automatic else word
    return replace(method, **changes)


def _check_known(name: Any, known: Collection[str], kind: str) -> None:
    if not isinstance(name, str) or name not in known:
        close = difflib.get_close_matches(str(name), known, 1)
        hint = f"Did you mean {close[0]!r}?" if close else f"Use one of: {', '.join(known)}."
        raise ValueError(f"{name!r} is no {kind}. {hint}")


def _lower_keys(table: Any) -> dict[str, Any]:
    if not isinstance(table, dict):
        raise ValueError(f"settings must be a table under [settings], not {table!r}.")
    lowered = {key.lower().replace("-", "_"): value for key, value in table.items()}
    if len(lowered) < len(table):
        raise ValueError(f"One of these keys is given twice: {', '.join(table)}.")
    return lowered


def _checked_spacing(spacing: Any) -> tuple[float, ...]:
    if not isinstance(spacing, list | tuple | np.ndarray):
        raise ValueError(f"spacing must be a list such as [0.5, 0.1, 0.1], not {spacing!r}.")
    return tuple(map(_STEP.checked, spacing))


def _checked_noise(noise: Any) -> Any:
    if isinstance(noise, list | tuple | np.ndarray):
        return tuple(map(_checked_model, noise))
    return _checked_model(noise)


def _checked_model(noise: Any) -> float | NoiseModel:
    if not isinstance(noise, dict):
        return noise if isinstance(noise, NoiseModel) else _DEVIATION.checked(noise)
    for key in (entries := _lower_keys(noise)):
        _check_known(key, [each.name for each in fields(NoiseModel)], "key of a noise model")
    try:
        return NoiseModel(**entries)
    except (TypeError, ValueError) as error:
        raise ValueError(f"noise has a bad value in {entries}: {error}") from None


def _checked_path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise ValueError(f"A recipe names a saved file by its path, not by {path!r}.")
    return Path(path).absolute()


_CHECKS: dict[str, Any] = {
    "axes": lambda axes: checked_axes(axes, [1] * len(str(axes))),
    "spacing": _checked_spacing,
    "noise": _checked_noise,
    "strength": STRENGTH.checked,
    "prior": _checked_path,
    "seed": SEED.checked,
    "mask": checked_mask,
    "denoise": DENOISE.checked,
}


# A batch asks again for each file, and a small image takes hardly longer than this.
@lru_cache(16)
def _as_toml(recipe: Recipe, folder: Path | None) -> str:
    import tomlkit

    entries = {"format": FORMAT, "task": recipe.task, "method": recipe.method.name}
    entries |= {name: toml_value(value, folder) for name, value in recipe.options.items()}
    settings = asdict(recipe.method).items()
    entries["settings"] = {name: AUTOMATIC if value is None else value for name, value in settings}
    return tomlkit.dumps(entries)

"""A recipe's values, spelled for TOML and for Python."""

from dataclasses import fields
from pathlib import Path
from typing import Any

from napari_nonlocal.core.settings import Method
from napari_nonlocal.noise.model import NoiseModel


def toml_value(value: Any, folder: Path | None) -> Any:
    """As tables, lists and text. A path within `folder` is relative to it."""
    if isinstance(value, NoiseModel):
        return {"slope": value.slope, "intercept": value.intercept} | _changed(value)
    if isinstance(value, Path):
        if folder is not None and value.is_relative_to(folder):
            value = value.relative_to(folder)
        return value.as_posix()
    return [toml_value(each, folder) for each in value] if isinstance(value, tuple) else value


def python_value(value: Any) -> str:
    """An expression for it, with the package imported as `nl`. A path is that of a prior."""
    if isinstance(value, Method) and not _changed(value):
        return repr(value.name)
    if isinstance(value, Method | NoiseModel):
        changed = ", ".join(f"{name}={each!r}" for name, each in _changed(value).items())
        return f"nl.{type(value).__name__}({changed})"
    if isinstance(value, Path):
        return f"nl.load_prior({str(value)!r})"
    return f"[{', '.join(map(python_value, value))}]" if isinstance(value, tuple) else repr(value)


def _changed(settings: Any) -> dict[str, Any]:
    values = ((each, getattr(settings, each.name)) for each in fields(settings))
    return {each.name: value for each, value in values if value != each.default}

"""The record of how an output was made: within TIFF and Zarr, and beside any other file."""

import glob
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_nonlocal.core.whole_files import appearing_whole
from napari_nonlocal.io import ome_zarr
from napari_nonlocal.io.meshes import MESH_SUFFIXES

TIFF_SUFFIXES = (".tif", ".tiff", ".btf", ".tf8")
_MADE_FROM = "# made from "
_TIMES = re.compile(r"(_t[-+.e\d]+)+$")
_LONGEST_RECIPE = 2**23


def recipe_text(path: Path) -> str:
    """The text of a recipe's file, or of the recipe that an output carries."""
    if not path.exists():
        raise ValueError("There is no such file.")
    if text := _record(path).get("recipe"):
        return text
    if (
        path.is_dir()
        or path.suffix.lower() in TIFF_SUFFIXES
        or path.stat().st_size > _LONGEST_RECIPE
    ):
        raise ValueError("This is no recipe, and carries none.")
    try:
        return path.read_text("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("This is no recipe saved as UTF-8, and carries none.") from None


def made_from(path: Path) -> str | None:
    """The fingerprint of the job whose finished output is `path`, if there is one."""
    try:
        return _record(path).get("made_from") if path.exists() or time_series(path) else None
    except Exception:
        # Whatever a damaged file raises, it is no finished output.
        return None


def time_series(path: Path) -> list[Path]:
    """The files, one a time point, that stand for a mesh's `path`."""
    if path.suffix.lower() not in MESH_SUFFIXES:
        return []
    found = path.parent.glob(f"{glob.escape(path.stem)}_t*{path.suffix}")
    return [each for each in found if _TIMES.fullmatch(each.stem.removeprefix(path.stem))]


def files_of_output(path: Path) -> tuple[Path, Path]:
    """An output, and the record that some formats need beside it."""
    return path, _beside(path)


def finished_at(path: Path) -> list[int]:
    """Changes whenever an output is written again."""
    return [each.stat().st_mtime_ns for each in files_of_output(path) if each.exists()]


@contextmanager
def recorded_beside(path: Path, recipe: str | None, made_from: str | None) -> Iterator[None]:
    """Around the writing of `path`. At no moment does a record stand beside another job's file."""
    if recipe is None:
        _beside(path).unlink(missing_ok=True)
        yield
        return
    with appearing_whole(_beside(path)) as draft:
        draft.write_text(f"{_MADE_FROM}{made_from}\n{recipe}", "utf-8")
        _beside(path).unlink(missing_ok=True)
        yield


def _beside(path: Path) -> Path:
    return path.with_name(f"{path.name}.recipe.toml")


def _record(path: Path) -> dict[str, str]:
    if ome_zarr.is_zarr(path):
        return json.loads(ome_zarr.zarr_note(path) or "{}")
    if path.suffix.lower() in TIFF_SUFFIXES:
        from napari_nonlocal.io.tiff_reading import tiff_note

        return json.loads(tiff_note(path) or "{}")
    if path.suffix.lower() in MESH_SUFFIXES and not _beside(path).is_file():
        path = path.with_stem(_TIMES.sub("", path.stem))
    if not _beside(path).is_file():
        return {}
    text = _beside(path).read_text("utf-8-sig")
    return {"made_from": text.partition("\n")[0].removeprefix(_MADE_FROM), "recipe": text}

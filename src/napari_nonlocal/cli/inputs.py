"""From the files, folders and globs that a user names to a list of inputs and their outputs."""

from __future__ import annotations

import glob
import itertools
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from napari_nonlocal.core.whole_files import UNFINISHED
from napari_nonlocal.io.image_files import count_images, files_of_set
from napari_nonlocal.io.ome_zarr import images_in, is_zarr
from napari_nonlocal.io.records import made_from


@dataclass(frozen=True)
class Input:
    path: Path
    name: Path
    """Its path from the folder that holds all the inputs, which outputs mirror."""
    series: int | None = None

    def __str__(self) -> str:
        return str(self.name) + ("" if self.series is None else f" (series {self.series})")


def find_inputs(
    arguments: Sequence[str], suffixes: Sequence[str], output: Path | None = None
) -> list[Input]:
    """Each input once. A search passes over hidden files, and over earlier results in `output`."""
    paths: list[Path] = []
    roots = []
    for argument in arguments:
        path = _absolute(argument)
        if path.is_file() or is_zarr(path):
            found, root = list(_images_of(path)), path.parent
        else:
            if path.is_dir():
                matches, root = [path], path
            else:
                names = glob.glob(os.path.expanduser(argument), recursive=True)  # noqa: PTH111, PTH207
                matches = sorted(map(_absolute, names))
                root = _absolute(Path(*itertools.takewhile(_is_literal, Path(argument).parts)))
            searched = (each for match in matches for each in _search(match, suffixes))
            found = [each for each in searched if not _is_earlier_result(each, output)]
        if not found:
            problem = f"holds no {', '.join(suffixes)} file" if path.exists() else "matches no file"
            raise ValueError(f"{argument} {problem}.")
        paths += found
        roots.append(root)
    base = os.path.commonpath(roots)
    return [Input(path, path.relative_to(base)) for path in dict.fromkeys(paths)]


def each_image(inputs: Sequence[Input]) -> list[Input]:
    """One input for each image, where a file holds several or several files hold one."""
    images, covered = [], set()
    for each in inputs:
        if each.path in covered:
            continue
        count = 1
        # A damaged file is reported when its turn comes.
        with suppress(ValueError, OSError):
            count = count_images(each.path)
            covered |= files_of_set(each.path)
        series = range(count) if count > 1 else [None]
        images += [Input(each.path, each.name, number) for number in series]
    return images


def outputs_in(folder: Path, inputs: Sequence[Input], endings: Sequence[str]) -> list[Path]:
    """A path for each input with its ending. Names that would clash keep their old ending too."""

    def named(each: Input, ending: str, in_full: bool) -> Path:
        stem = each.name.name.removesuffix(ending_of(each.name))
        stem += ending_of(each.name).replace(".", "_") * in_full
        stem += "" if each.series is None else f"_s{each.series}"
        # The folders of a plate are plain ones here, and must not pass for a store.
        folders = (part.removesuffix(".zarr") for part in each.name.parent.parts)
        return folder.joinpath(*folders, stem + ending)

    pairs = list(zip(inputs, endings, strict=True))
    uses = Counter(str(named(*pair, False)).casefold() for pair in pairs)
    outputs = [named(*pair, uses[str(named(*pair, False)).casefold()] > 1) for pair in pairs]
    taken: dict[str, Input] = {}
    for each, path in zip(inputs, outputs, strict=True):
        if (other := taken.setdefault(str(path).casefold(), each)) is not each:
            raise ValueError(f"{other} and {each} would both be written to {path}. Rename one.")
    return outputs


def ending_of(path: Path) -> str:
    """The suffix, with the `.ome` before it."""
    return "".join(path.suffixes[-2:]) if path.stem.lower().endswith(".ome") else path.suffix


def _absolute(path: str | Path) -> Path:
    """Without `..`, but with links as they are, since their names are the user's."""
    expanded = Path(path).expanduser().absolute()
    return expanded.resolve() if ".." in expanded.parts else expanded


def _is_literal(part: str) -> bool:
    return not set(part) & set("*?[")


def _images_of(path: Path) -> list[Path]:
    with suppress(Exception):
        return images_in(path) if path.is_dir() else [path]
    return [path]


def _search(path: Path, suffixes: Sequence[str]) -> Iterator[Path]:
    if UNFINISHED in path.suffixes:
        return
    if is_zarr(path):
        yield from _images_of(path) if ".zarr" in suffixes else ()
    elif path.suffix.lower() in suffixes:
        yield path
    elif path.is_dir():
        for entry in sorted(path.iterdir()):
            loops = entry.is_symlink() and path.resolve().is_relative_to(entry.resolve())
            if not (entry.name.startswith(".") or loops):
                yield from _search(entry, suffixes)


def _is_earlier_result(path: Path, output: Path | None) -> bool:
    return bool(output and path.resolve().is_relative_to(output.resolve()) and made_from(path))

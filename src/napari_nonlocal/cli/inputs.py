"""From the files, folders and globs that a user names to a list of inputs and their outputs."""

from __future__ import annotations

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from napari_nonlocal.core.whole_files import UNFINISHED
from napari_nonlocal.io.image_files import companions_of, count_images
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
            root, matches = _matches(path)
            searched = (each for match in matches for each in _search(match, suffixes))
            found = [each for each in searched if not _is_earlier_result(each, root, output)]
        if not found:
            problem = f"holds no {', '.join(suffixes)} file" if path.exists() else "matches no file"
            raise ValueError(f"{argument} {problem}.")
        paths += found
        roots.append(root)
    base = os.path.commonpath(roots)
    return [Input(path, path.relative_to(base)) for path in dict.fromkeys(paths)]


def each_image(inputs: Sequence[Input]) -> list[Input]:
    """One input for each image, where a file holds several or several files hold one."""
    images: list[Input] = []
    covered: set[Path] = set()
    for each in inputs:
        if each.path.resolve() in covered:
            continue
        count = 1
        # A damaged file is reported when its turn comes.
        with suppress(ValueError, OSError):
            count = count_images(each.path)
            covered.update(companions_of(each.path))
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


def _matches(pattern: Path) -> tuple[Path, list[Path]]:
    """The folder that a glob starts from, whose name may hold brackets, and what it matches."""
    root = next(each for each in (pattern, *pattern.parents) if each.is_dir())
    names = glob.glob(str(pattern.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
    matches = {root / name for name in names}
    # `**` reaches into stores too, whose levels would pass for images.
    return root, sorted(match for match in matches if matches.isdisjoint(match.parents))


def _images_of(path: Path) -> list[Path]:
    with suppress(Exception):
        return images_in(path) if path.is_dir() else [path]
    return [path]


def _search(path: Path, suffixes: Sequence[str]) -> Iterator[Path]:
    if path.suffix == UNFINISHED:
        return
    if is_zarr(path):
        yield from _images_of(path) if ".zarr" in suffixes else ()
    elif path.is_dir() and path.suffix.lower() != ".zarr":
        for entry in sorted(path.iterdir()):
            loops = entry.is_symlink() and path.resolve().is_relative_to(entry.resolve())
            if not (entry.name.startswith(".") or loops):
                yield from _search(entry, suffixes)
    elif path.suffix.lower() in suffixes:
        yield path


def _is_earlier_result(path: Path, root: Path, output: Path | None) -> bool:
    """Only where a search from `root` runs into `output`. A folder of results can be an input."""
    if output is None or not output.resolve().is_relative_to(root.resolve()):
        return False
    return path.resolve().is_relative_to(output.resolve()) and bool(made_from(path))

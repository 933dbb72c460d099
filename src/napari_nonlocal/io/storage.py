"""Files that appear only when they are whole, and fingerprints of files."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

UNFINISHED = ".partial"


def digest(*parts: object) -> str:
    """A short hash of the parts' text."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def stamp(path: Path) -> str:
    """Changes when a file changes, or any file in a folder, but not when it is moved."""
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    return digest(*((status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)))


def check_apart(output: Path, inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is an input, holds one or lies in one, by whatever link or spelling."""

    def holds(outer: Path, inner: Path) -> bool:
        chain = (inner.resolve(), *inner.resolve().parents)
        return outer.exists() and any(each.exists() and each.samefile(outer) for each in chain)

    for path in filter(None, inputs):
        if holds(output, path) or holds(path, output):
            raise ValueError(f"{output} would write over the input {path}. Choose another name.")


def check_free(path: Path, overwrite: bool) -> None:
    """Refuse a path that is taken. No folder but a Zarr store is ever replaced."""
    if path.is_dir() and not any((path / name).exists() for name in ("zarr.json", ".zgroup")):
        if any(path.iterdir()):
            raise FileExistsError(f"{path} is a folder with other files. Choose another name.")
    elif path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Choose another name, or ask to overwrite it.")


def flush(path: Path) -> None:
    """Wait until a file is on the disk, so that a power cut cannot leave it named but empty."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def move_into_place(finished: Path, path: Path) -> None:
    """Give a finished file or folder its name. What had the name goes only once that is done."""
    if finished.is_dir() and path.exists():
        old = path.with_name(f".{path.name}.replaced-{uuid.uuid4().hex[:8]}")
        path.rename(old)
        finished.rename(path)
        shutil.rmtree(old) if old.is_dir() else old.unlink()
    else:
        finished.replace(path)


@contextmanager
def appearing_whole(path: Path) -> Iterator[Path]:
    """A hidden file to write, with the same suffix, that becomes `path` if all goes well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}{UNFINISHED}{path.suffix}")
    try:
        yield draft
        flush(draft)
        move_into_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)

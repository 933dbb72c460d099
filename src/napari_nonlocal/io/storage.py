"""Files that appear only when they are whole, and fingerprints of files."""

import hashlib
import os
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

UNFINISHED = ".partial"
RECORD_SUFFIX = ".recipe.toml"


def digest(*parts: object) -> str:
    """A short hash of the parts' text."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def files_in(path: Path) -> list[Path]:
    """A file, or the files in a folder at any depth."""
    return [
        file for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()
    ]


def stamp(path: Path) -> str:
    """Changes when a file changes, or any file in a folder, but not when it is moved."""
    return digest(*((each.st_size, each.st_mtime_ns) for each in map(Path.stat, files_in(path))))


def check_apart(outputs: Iterable[Path], inputs: Iterable[Path | None]) -> None:
    """Refuse an output that is an input, holds one or lies in one, by whatever link or spelling."""
    chains = {path: _identities(path) for path in inputs if path is not None and path.exists()}
    sources = {chain[0]: path for path, chain in chains.items()}
    holders = {identity: path for path, chain in chains.items() for identity in chain}
    for output in outputs:
        chain = _identities(output)
        clashes = [holders.get(chain[0]) if output.exists() else None, *map(sources.get, chain)]
        for path in filter(None, clashes):
            raise ValueError(f"{output} would write over the input {path}. Choose another name.")


def _identities(path: Path) -> list[tuple[int, int | str]]:
    """Of the path and of the folders above it, as far as they exist."""
    chain = (each for each in (path.resolve(), *path.resolve().parents) if each.exists())
    # Some network drives number no files.
    return [(each.stat().st_dev, each.stat().st_ino or str(each).casefold()) for each in chain]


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


def remove_drafts(paths: Iterable[Path]) -> None:
    """Delete the hidden files that killed processes left on their way to these paths."""
    wanted = set(paths)
    for folder in {path.parent for path in wanted}:
        for draft in folder.glob(f".*.????????{UNFINISHED}"):
            name = Path(draft.stem).stem[1:].removesuffix(RECORD_SUFFIX)
            if folder / name in wanted:
                draft.unlink(missing_ok=True)


@contextmanager
def appearing_whole(path: Path, folder: Path | None = None) -> Iterator[Path]:
    """A hidden file, in `folder` or beside `path`, that becomes `path` once it is written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = (folder or path.parent) / f".{path.name}.{uuid.uuid4().hex[:8]}{UNFINISHED}"
    try:
        yield draft
        flush(draft)
        move_into_place(draft, path)
    finally:
        draft.unlink(missing_ok=True)

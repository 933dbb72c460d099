"""Where an output may go: never over an input, and over nothing else unasked."""

import shutil
import uuid
from collections.abc import Iterable
from pathlib import Path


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


def move_into_place(finished: Path, path: Path) -> None:
    """Give a finished folder its name. What had the name goes only once that is done."""
    old = path.with_name(f".{path.name}.replaced-{uuid.uuid4().hex[:8]}")
    if path.exists():
        path.rename(old)
    finished.rename(path)
    if old.is_dir() and not old.is_symlink():
        shutil.rmtree(old)
    else:
        old.unlink(missing_ok=True)

"""Short hashes, by which a job that is finished or half done is known again."""

import hashlib
from pathlib import Path
from typing import Any

from napari_nonlocal.core.boxed import without_repeats
from napari_nonlocal.io.sources import files_behind


def digest(*parts: object) -> str:
    """A short hash of the parts' text."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def fingerprint(data: Any) -> str:
    """Changes with an array's values or its files, and is the same in the next session."""
    from dask.base import tokenize

    if isinstance(data, Path) and not data.exists():
        raise FileNotFoundError(f"{data} does not exist.")
    states = (file.stat() for path in files_behind(data) for file in files_in(path))
    return digest(tokenize(without_repeats(data)), *((s.st_size, s.st_mtime_ns) for s in states))


def files_in(path: Path) -> list[Path]:
    """A file, or the files in a folder at any depth."""
    return [
        file for file in (sorted(path.rglob("*")) if path.is_dir() else [path]) if file.is_file()
    ]

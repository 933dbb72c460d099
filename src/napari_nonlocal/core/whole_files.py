"""Files that get their name only when they are whole and on the disk."""

import os
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

UNFINISHED = ".partial"


def flush(path: Path) -> None:
    """Wait until a file is on the disk, so that a power cut cannot leave it named but empty."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


@contextmanager
def appearing_whole(path: Path, folder: Path | None = None) -> Iterator[Path]:
    """A hidden file, in `folder` or beside `path`, that becomes `path` once it is written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = (folder or path.parent) / f".{path.name}.{uuid.uuid4().hex[:8]}{UNFINISHED}"
    try:
        yield draft
        flush(draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(paths: Iterable[Path]) -> None:
    """Delete the hidden files that killed processes left on their way to these paths."""
    wanted = set(paths)
    for folder in {path.parent for path in wanted}:
        for draft in folder.glob(f".*.????????{UNFINISHED}"):
            if folder / Path(draft.stem).stem[1:] in wanted:
                draft.unlink(missing_ok=True)

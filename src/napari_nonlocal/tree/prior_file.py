"""The file of a prior: an .npz archive of plain arrays, checked before any kernel sees them."""

import math
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from napari_nonlocal.core.whole_files import appearing_whole
from napari_nonlocal.patches.layout import WIDEST

FORMAT = "napari-nonlocal prior"
VERSION = 1
MOST_PATTERNS = 1024
_MOST_PIXELS = 128
_MOST_BYTES = 2**26
_DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    MemoryError,
    OSError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
)


def write_fields(path: Path, fields: dict[str, Any]) -> None:
    if path.is_file() and path.stat().st_size:
        try:
            read_fields(path)
        except ValueError:
            message = f"{path} exists, and is no prior that could be replaced. Choose another name."
            raise ValueError(message) from None
    with appearing_whole(path) as draft, draft.open("wb") as file:
        np.savez(file, format=FORMAT, version=VERSION, **fields)


def read_fields(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise ValueError(f"There is no prior at {path}. Check the path.")
    problem = "is not a prior. Give a file that learn_prior made"
    with path.open("rb") as file:
        try:
            if file.read(2) in (b"PK", b"P", b""):
                with np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                    if "format" in arrays and _entry(arrays, "format").tolist() == FORMAT:
                        if (version := int(_entry(arrays, "version"))) <= VERSION:
                            return _checked(arrays)
                        problem = f"has the newer format {version}. Update napari-nonlocal"
        except _DAMAGE:
            problem = "is damaged or cut short. Copy it again, or learn the prior again"
    raise ValueError(f"{path.name} {problem}.")


def _entry(arrays: Any, name: str) -> np.ndarray:
    if arrays.zip.getinfo(f"{name}.npy").file_size > _MOST_BYTES:
        raise ValueError(name)
    return np.asarray(arrays[name])


def _checked(arrays: Any) -> dict[str, Any]:
    shape = tuple(map(int, _entry(arrays, "patch_shape")))
    spacing = tuple(map(float, _entry(arrays, "spacing")))
    channels = int(_entry(arrays, "channels"))
    children = _entry(arrays, "children").astype(np.int64, casting="same_kind")
    shares = _entry(arrays, "shares").astype(np.float64, casting="same_kind")
    factors = _entry(arrays, "factors").astype(np.float16, casting="same_kind")
    size, branches = channels * math.prod(shape), np.diff(children)
    sound = (
        len(shape) == len(spacing) == 3
        and min(*shape, channels) >= 1
        and shape[2] <= WIDEST
        and channels <= 3
        and size <= _MOST_PIXELS
        and all(0 < side < math.inf for side in spacing)
        and children.ndim == 1
        and 3 < len(children) <= 2 * MOST_PATTERNS
        and (children[0], children[-1]) == (1, len(branches))
        and (branches >= 0).all()
        and (children[:-1] > np.arange(len(branches))).all()
        and shares.shape == ((branches == 0).sum(),)
        and ((shares > 1e-30) & (shares <= 1)).all()
        and factors.shape == (len(shares), size * (size + 1) // 2)
        and np.isfinite(factors).all()
    )
    if not sound:
        raise ValueError("inconsistent arrays")
    return {
        "patch_shape": shape,
        "channels": channels,
        "spacing": spacing,
        "patches": int(_entry(arrays, "patches")),
        "children": children,
        "shares": shares,
        "factors": factors,
    }

"""The masks that a recipe can name: by a rule, by a value, or by a file."""

import math
import numbers
import os
from pathlib import Path
from typing import Any

from napari_nonlocal.core.workers import Progress
from napari_nonlocal.inpainting.hot_pixels import hot_pixel_mask
from napari_nonlocal.inpainting.masks import nan_mask, saturation_mask, value_mask
from napari_nonlocal.io.image_files import read_image

RULES = ("hot_pixels", "saturated", "nan")
Mask = str | float | Path


def checked_mask(mask: Any, folder: Path = Path()) -> Mask:
    """A rule's name, a value, or an absolute path for one that starts from `folder`."""
    if isinstance(mask, str) and (rule := mask.lower().replace("-", "_")) in RULES:
        return rule
    if isinstance(mask, str | os.PathLike):
        return (folder / Path(mask).expanduser()).absolute()
    if isinstance(mask, numbers.Real) and not isinstance(mask, bool):
        return "nan" if math.isnan(mask) else float(mask)
    raise ValueError(f"mask must be a path, a number or one of {', '.join(RULES)}, not {mask!r}.")


def mask_for(
    mask: Mask, image: Any, axes: str, progress: Progress | None, threads: int | None
) -> Any:
    """True, or not 0, where `image` is to be filled. It may be lazy."""
    if isinstance(mask, Path):
        return read_image(mask).data
    if mask == "hot_pixels":
        return hot_pixel_mask(image, axes=axes, progress=progress, threads=threads)
    if mask == "saturated":
        return saturation_mask(image, axes=axes)
    return nan_mask(image) if isinstance(mask, str) else value_mask(image, mask)


def mask_code(mask: Mask, source: str, axes: str | None) -> str:
    """The Python for `mask_for`."""
    if isinstance(mask, Path):
        return f"nl.read_image({str(mask)!r}).data"
    calls: dict[Mask, str] = {
        "hot_pixels": f"hot_pixel_mask({source}, axes={axes!r})",
        "saturated": f"saturation_mask({source}, axes={axes!r})",
        "nan": f"nan_mask({source})",
    }
    return "nl." + calls.get(mask, f"value_mask({source}, {mask!r})")

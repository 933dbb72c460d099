"""PNG and NPY, which hold pixels and little else."""

from pathlib import Path

import numpy as np

from napari_nonlocal.core.axes import guess_axes
from napari_nonlocal.core.boxed import Transposed
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.io.image import CalibratedImage
from napari_nonlocal.io.raw import RawArray, write_pixels


def read_png(path: Path) -> CalibratedImage:
    # Pillow would cut 16-bit colour down to 8 bits.
    from imagecodecs import png_decode

    data = png_decode(path.read_bytes())
    return CalibratedImage(data, "YX" if data.ndim == 2 else "YXS" if data.shape[2] > 2 else "YXC")


def check_png(image: CalibratedImage, dtype: np.dtype) -> None:
    if image.axes not in ("YX", "YXS", "YXC") or image.length("C") > 4 or dtype.char not in "BH":
        raise ValueError(
            f"PNG holds one plane of 8 or 16 bits, not {dtype} with axes {image.axes}. "
            "Write TIFF, or keep the input's type."
        )


def write_png(path: Path, image: CalibratedImage) -> None:
    from imagecodecs import png_encode

    path.write_bytes(png_encode(np.ascontiguousarray(image.data, image.data.dtype.char)))


def read_npy(path: Path, lazy_from: float) -> CalibratedImage:
    with path.open("rb") as file:
        old = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
        shape, fortran, dtype = read(file)
        offset = file.tell()
    if dtype.kind not in "biuf" or len(shape) < 2 or 0 in shape:
        raise ValueError(f"it holds no image, but {dtype} values of shape {shape}")
    stored = RawArray(path, offset, shape[::-1] if fortran else shape, dtype)
    data = Transposed(stored, range(len(shape))[::-1]) if fortran else stored
    small = data.size * dtype.itemsize < lazy_from
    return CalibratedImage(np.asarray(data) if small else data, guess_axes(shape, dtype))


def write_npy(path: Path, image: CalibratedImage, workers: Workers) -> None:
    descriptor = np.lib.format.dtype_to_descr(image.data.dtype.newbyteorder("="))
    header = {"descr": descriptor, "fortran_order": False, "shape": tuple(image.data.shape)}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        offset = file.tell()
    write_pixels(path, offset, image.data, workers)

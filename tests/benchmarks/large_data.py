"""What files, batches and a cap on memory cost. It needs Linux, and 15 GB of temporary space."""

import itertools
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
import zarr
from measuring import seconds, table

import napari_nonlocal as nl

CAP = 1_500_000_000
DISK_CASES = (("TYX", (5, 2048, 2048)), ("ZYX", (64, 512, 544)))
# The child reports its own peak, since `getrusage` would count what it inherits from this process.
COMMAND = """
import atexit, pathlib
atexit.register(lambda: print(pathlib.Path("/proc/self/status").read_text()))
from napari_nonlocal.cli.main import main
main()
"""


def tables(data: Path | None) -> Iterator[str]:
    yield from (memory_table(), disk_table(), batch_table())


def memory_table() -> str:
    rows = []
    for slices in (36, 360):
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "in.zarr")
            gigabytes = _write_store(source, (slices, 2048, 2048)) / 1e9
            took, peak = _run(source, "-o", Path(folder, "out.zarr"), "-m", "gaussian", cap=CAP)
        rows.append([f"{gigabytes:.2f} GB", f"{peak / 1e6:.0f} MB", f"{took:.0f} s"])
    return table(
        "Data larger than memory",
        "A float32 stack goes from OME-Zarr to OME-Zarr by `gaussian`, under a "
        f"{CAP / 1e9:g} GB cap on the process's data (`RLIMIT_DATA`).",
        ["Input", "Peak resident memory", "Time"],
        rows,
    )


def disk_table(cases: Iterable[tuple[str, tuple[int, ...]]] = DISK_CASES) -> str:
    rows = []
    for axes, shape in cases:
        image = _noisy(shape)
        nl.denoise(image[..., :64, :64], axes=axes)
        in_memory = _seconds(nl.denoise, image, axes=axes)
        shares = []
        for ending in (".zarr", ".tif"):
            with tempfile.TemporaryDirectory() as folder:
                source, output = Path(folder, f"in{ending}"), Path(folder, f"out{ending}")
                nl.write_image(source, nl.CalibratedImage(image, axes))
                opened = nl.read_image(source, lazy=True)
                shares.append(in_memory / _seconds(nl.run_recipe, nl.Recipe(), opened, output))
        size = " × ".join(map(str, shape))
        rows.append([f"{axes}, {size}", f"{in_memory:.1f} s", *(f"{each:.0%}" for each in shares)])
    return table(
        "Disk to disk",
        "The default method, block by block from a lazy file, as a share of its speed in memory. "
        "OME-Zarr includes the pyramid.",
        ["Image", "In memory", "OME-Zarr", "TIFF"],
        rows,
    )


def batch_table(count: int = 200) -> str:
    images = [_noisy((256, 256), seed) for seed in range(count)]
    nl.denoise(images[0])
    in_memory = sum(_seconds(nl.denoise, image) for image in images)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "in").mkdir()
        for number, image in enumerate(images):
            tifffile.imwrite(Path(folder, f"in/{number}.tif"), image)
        start_up, _ = _run(Path(folder, "in/0.tif"), "-o", Path(folder, "one.tif"))
        batch, _ = _run(Path(folder, "in"), "-o", Path(folder, "out"))
    ratio = (batch - start_up) / in_memory
    return table(
        "A batch of small files",
        f"{count} TIFF files of 256 × 256 by the command line, with the default method. "
        "The start-up is the command's time for one file.",
        ["Sum in memory", "Start-up", "Batch", "Batch less start-up, over the sum"],
        [[*(f"{each:.1f} s" for each in (in_memory, start_up, batch)), f"{ratio:.2f}"]],
    )


def _noisy(shape: tuple[int, ...], seed: int = 0) -> np.ndarray:
    rows, columns = np.ogrid[: shape[-2], : shape[-1]]
    photons = 30 + 25 * np.sin(rows / 9) * np.cos(columns / 13)
    return (np.random.default_rng(seed).poisson(photons, shape) + 100).astype(np.uint16)


def _write_store(path: Path, shape: tuple[int, ...]) -> int:
    """An OME-Zarr 0.4 stack that repeats one chunk of noise. Returns its bytes in memory."""
    chunk = _noisy((36, 256, 256)).astype(np.float32)
    group = zarr.open_group(path, zarr_format=2)
    array = group.create_array("0", shape=shape, chunks=chunk.shape, dtype=chunk.dtype)
    for index in itertools.product(*map(range, array.cdata_shape)):
        array.blocks[index] = chunk
    scale = [{"type": "scale", "scale": [1.0, 1.0, 1.0]}]
    group.attrs["multiscales"] = [
        {
            "version": "0.4",
            "axes": [{"name": name, "type": "space"} for name in "zyx"],
            "datasets": [{"path": "0", "coordinateTransformations": scale}],
        }
    ]
    return array.nbytes


def _run(*arguments: object, cap: int = resource.RLIM_INFINITY) -> tuple[float, int]:
    """The seconds and the peak bytes of one `denoise` command."""
    start = time.perf_counter()
    status = subprocess.check_output(
        [sys.executable, "-c", COMMAND, "denoise", "--quiet", *map(str, arguments)],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
        text=True,
    )
    return time.perf_counter() - start, int(status.partition("VmHWM:")[2].split()[0]) * 1024


def _seconds(function: Callable[..., object], *arguments: object, **keywords: object) -> float:
    return seconds(partial(function, *arguments, **keywords), 1)

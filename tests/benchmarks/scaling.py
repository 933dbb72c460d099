"""How the main denoisers fare with threads, narrower vectors, a cold start and large images."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measuring import in_new_process, peak_memory, seconds, table

import napari_nonlocal as nl
from napari_nonlocal.samples.images import nuclei

METHODS = ("auto", "nl_bayes", "nl_means")
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt"}


def tables(data: Path | None) -> Iterator[str]:
    yield processors()
    yield sizes()


def tiled_sample(*shape: int) -> tuple[np.ndarray, str]:
    sample = nuclei((512, 512) if len(shape) == 2 else (25, 128, 128))
    return np.tile(sample.noisy, np.floor_divide(shape, sample.noisy.shape)), sample.axes


def times(method: str, *thread_counts: int) -> np.ndarray:
    """(thread count, image). The counts take turns, since the machine's speed drifts."""
    best = []
    for image, axes in (tiled_sample(4096, 4096), tiled_sample(50, 256, 256)):
        call = partial(nl.denoise, image, method=method, axes=axes)
        turns = [[seconds(partial(call, threads=n), 1) for n in thread_counts] for _ in range(3)]
        best.append(np.min(turns, axis=0))
    return np.transpose(best)


def processors() -> str:
    rows = []
    for method in METHODS:
        one, two = times(method, 1, 2)
        narrow = in_new_process(f"import scaling; print(*scaling.times({method!r}, 2)[0])", **AVX2)
        ratios = (" / ".join(f"{r:.2f}" for r in pair) for pair in (one / two, narrow / two))
        rows.append([f"`{method}`", *ratios])
    return table(
        "Threads and processors",
        "Each pair is for a 4096 × 4096 image / a 50 × 256 × 256 stack. Shorter jobs gain less, as "
        "a channel's noise is measured on one thread, in about 0.01 s.",
        ["Method", "Speed on 2 threads against 1", "Time with AVX2 against AVX-512"],
        rows,
    )


def time_and_memory(method: str, shape: tuple[int, ...]) -> tuple[float, float]:
    """Seconds a megapixel, and the peak megabytes beyond input and output. Linux only."""
    image, axes = tiled_sample(*shape)
    nl.denoise(image[..., :40, :40][:8], method=method, axes=axes)
    before = peak_memory()
    start, repeats = time.perf_counter(), 5 if image.size < 1e6 else 1
    for _ in range(repeats):
        nl.denoise(image, method=method, axes=axes)
    elapsed = (time.perf_counter() - start) / repeats
    growth = peak_memory() - before
    return elapsed / image.size * 1e6, max(growth - 4 * image.size, 0) / 1e6


def sizes() -> str:
    shapes = ((512, 512), (4096, 4096), (25, 128, 128), (100, 1024, 1024))
    rows = []
    for method in METHODS:
        script = "import scaling; print(*scaling.time_and_memory({!r}, {}))".format
        cells = ("{:.2f} s, {:.0f} MB".format(*in_new_process(script(method, s))) for s in shapes)
        rows.append([f"`{method}`", *cells])
    header = ["Method", *(" × ".join(map(str, shape)) for shape in shapes)]
    return table("Size", "Time a megapixel, and peak memory beyond input and output.", header, rows)

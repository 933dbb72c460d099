"""What the benchmarks share: data, scores, timing and tables."""

import os
import subprocess
import sys
import textwrap
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import imageio.v3 as iio
import numpy as np

SIGMA = 25


def table(title: str, method: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    body = "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
    return f"## {title}\n\n{textwrap.fill(method, 100)}\n\n{body}"


def seconds(call: Callable[[], object], repeats: int = 3) -> float:
    """The shortest wall time of that many calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def per_megapixel(call: Callable[[np.ndarray], object], image: np.ndarray) -> float:
    """Seconds. Quick calls are repeated, as the first may compile."""
    times = [seconds(partial(call, image), 1)]
    times.append(seconds(partial(call, image), 5 if times[0] < 1.5 else 1))
    return min(times) / image.size * 1e6


def in_new_process(script: str, **environment: str) -> list[float]:
    """The numbers that a script prints. It can import the benchmarks."""
    settings = os.environ | {"PYTHONPATH": str(Path(__file__).parent)} | environment
    output = subprocess.check_output([sys.executable, "-c", script], env=settings, text=True)
    return [float(word) for word in output.split()]


def peak_memory() -> int:
    """This process's, in bytes. Linux only: `getrusage` would count its parent's too."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def images(folder: Path) -> list[np.ndarray]:
    return [iio.imread(path) for path in sorted(folder.iterdir())]


def with_white_noise(truths: Sequence[np.ndarray]) -> list[tuple[np.ndarray, np.ndarray]]:
    """(noisy, truth), with unclipped noise of deviation `SIGMA`."""
    noises = (
        np.random.default_rng(seed).normal(0, SIGMA, x.shape) for seed, x in enumerate(truths)
    )
    return [((x + n).astype(np.float32), x) for x, n in zip(truths, noises, strict=True)]


def recorded_pairs(folder: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """(noisy, truth), from the subfolders `noisy` and `gt`."""
    return list(zip(images(folder / "noisy"), images(folder / "gt"), strict=True))


def rescaled_pairs(folder: Path) -> list[tuple[np.ndarray, np.ndarray]]:
    """The same, where each truth is stored on a scale of its own and has to be fitted."""
    return [
        (y, np.polyval(np.polyfit(x.ravel().astype(float), y.ravel().astype(float), 1), x))
        for y, x in recorded_pairs(folder)
    ]


def psnr(result: np.ndarray, truth: np.ndarray) -> float:
    """Clipped to 0..255 for an 8-bit truth, as papers do; otherwise against the truth's range."""
    peak = np.ptp(truth)
    if truth.dtype == np.uint8:
        result, peak = np.clip(result, 0, 255), 255
    return float(10 * np.log10(peak**2 / np.mean((np.asarray(result, float) - truth) ** 2)))


def opencv_nl_means(image: np.ndarray) -> np.ndarray:
    import cv2

    return cv2.fastNlMeansDenoising(np.clip(image + 0.5, 0, 255).astype(np.uint8), None, 24, 7, 21)

"""The covariance tree, learning priors, and the denoisers built on them.

    python tests/benchmarks/tree.py [DATA]

DATA may hold `photos` (Set12), `w2s/noisy`, `w2s/gt` and `w2s_clean`.
"""

import multiprocessing
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import imageio.v3 as iio
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage import data as bundled
from skimage.restoration import denoise_nl_means

import napari_nonlocal as nl

SIGMA = 25
METHODS = ("nl_bayes", "tree_bayes", "tree_prior", "ple", "epll")
STREAMED = 100_000_000


def tables(data: Path | None) -> Iterator[str]:
    yield photographs(data)
    if data:
        yield dim_frames(data)
    yield learning()
    yield query_times()
    yield query_errors()


def photographs(data: Path | None) -> str:
    truths = _images(data / "photos") if data else [bundled.camera()]
    noisy = [
        (truth + np.random.default_rng(seed).normal(0, SIGMA, truth.shape)).astype(np.float32)
        for seed, truth in enumerate(truths)
    ]
    denoisers = {f"`{name}`": partial(nl.denoise, method=name, noise=SIGMA) for name in METHODS}
    for grouping in ("local", "global"):
        denoiser = partial(nl.denoise, method=nl.TreeBayes(grouping), noise=SIGMA)
        denoisers[f"`tree_bayes`, {grouping}"] = denoiser
    rows = []
    for name, denoise in (denoisers | _peers()).items():
        scores = [
            _psnr(denoise(y).clip(0, 255), x, 255) for y, x in zip(noisy, truths, strict=True)
        ]
        seconds = _best_time(partial(denoise, noisy[-1])) / noisy[-1].size * 1e6
        rows.append((name, f"{np.mean(scores):.2f}", f"{seconds:.2f}"))
    images = "Set12" if data else "scikit-image's camera"
    method = f"{images} with white noise of a known deviation of {SIGMA}, and the general prior."
    return _table("Tree and mixture denoisers", method, ("Method", "dB", "s a megapixel"), rows)


def dim_frames(data: Path) -> str:
    pairs = list(zip(_images(data / "w2s/noisy"), _images(data / "w2s/gt"), strict=True))
    start = time.perf_counter()
    prior = nl.learn_prior(data / "w2s_clean")
    took = time.perf_counter() - start
    choices = [(f"`{name}`", name, None) for name in METHODS]
    choices += [(f"`{name}`, learned prior", name, prior) for name in ("tree_prior", "epll")]
    rows = []
    for label, name, given in choices:
        denoise, scores = partial(nl.denoise, method=name, prior=given), []
        for noisy, truth in pairs:
            line = np.polyfit(truth.ravel().astype(float), noisy.ravel().astype(float), 1)
            fitted = np.polyval(line, truth.astype(float))
            scores.append(_psnr(denoise(noisy), fitted, np.ptp(fitted)))
        seconds = _best_time(partial(denoise, pairs[0][0])) / pairs[0][0].size * 1e6
        rows.append((label, f"{np.mean(scores):.2f}", f"{seconds:.2f}"))
    method = (
        "W2S frames with unknown noise, against their averages. "
        f"The prior took {took:.1f} s to learn from other fields of the same specimens."
    )
    return _table("A lab's own prior", method, ("Method", "dB", "s a megapixel"), rows)


def learning(count: int = STREAMED) -> str:
    rows = []
    for name, learner in (("`learn_prior`", _stream_prior), ("`CovarianceTree`", _stream_tree)):
        for patches in (count // 10, count):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                learned, seconds, memory = pool.submit(_measured, learner, patches).result()
            rows.append((name, f"{learned / 1e6:.0f}", f"{seconds:.0f}", f"{memory / 1e9:.2f}"))
    method = "Streams of 8 × 8 patches, each in a new process. Memory is its peak (Linux)."
    return _table("Learning", method, ("Learner", "Million patches", "s", "GB"), rows)


def query_times() -> str:
    patches = _patches(bundled.camera(), 7)
    tree, rows, points = nl.CovarianceTree(patches, max_leaves=1024), [], patches[::100]
    for rounds in (1, 9):
        for _ in range(rounds):
            tree.learn(patches)
        times = [_best_time(partial(tree.query, points, scale)) for scale in (30, 300, 3000)]
        rows.append((f"{tree.counts[0]:,.0f}", *(f"{1e6 * t / len(points):.1f}" for t in times)))
    header = ("Patches learned", "Scale 30", "Scale 300", "Scale 3000")
    return _table("Queries", "Microseconds a query, on 7 × 7 patches of 8 bits.", header, rows)


def query_errors() -> str:
    rng, rows = np.random.default_rng(0), []
    clouds = {f"Gaussian, {size}": rng.normal(size=(100_000, size)) for size in (1, 2, 3, 8)}
    clouds |= {f"Patches, {side**2}": _patches(bundled.camera(), side)[::5] for side in (5, 7)}
    for name, points in clouds.items():
        radius, places = np.sqrt(points.var(axis=0).sum()), points[rng.choice(len(points), 20)]
        scales = [share * radius for share in (0.03, 0.1, 0.3, 1)]
        exact = [[_exact(points, place, scale) for place in places] for scale in scales]
        for leaf_size, cells in ((64, 32), (16, 256)):
            tree = nl.CovarianceTree(points, leaf_size=leaf_size, max_leaves=2**14).learn(points)
            found = [tree.query(places, scale, cells=cells) for scale in scales]
            rows.append((name, f"{leaf_size}, {cells}", *map(_errors, found, exact)))
    method = (
        "Median error of the mean (over the window's spread) and of the covariance (relative "
        "Frobenius norm), by scale over the data's root mean square radius."
    )
    header = ("Data, dimensions", "`leaf_size`, `cells`", "0.03", "0.1", "0.3", "1")
    return _table("Error of queries", method, header, rows)


def _exact(points: np.ndarray, place: np.ndarray, scale: float) -> tuple | None:
    weights = np.exp(-((points - place) ** 2).sum(axis=1) / (2 * scale**2))
    if weights.sum() < 20:
        return None
    near, weights = points[weights > 1e-4], weights[weights > 1e-4]
    return np.average(near, 0, weights), np.atleast_2d(np.cov(near.T, aweights=weights, bias=True))


def _errors(found: tuple, exact: list) -> str:
    errors = [
        (
            np.linalg.norm(mean - truth[0]) / np.sqrt(np.trace(truth[1])),
            np.linalg.norm(covariance - truth[1]) / np.linalg.norm(truth[1]),
        )
        for _, mean, covariance, truth in zip(*found, exact, strict=True)
        if truth
    ]
    return "{:.0%}, {:.0%}".format(*np.median(errors, axis=0)) if len(errors) > 5 else "empty"


def _stream_prior(count: int) -> int:
    movie = np.broadcast_to(bundled.camera(), (max(count // 100_000, 1), 512, 512))
    return nl.learn_prior(movie, axes="TYX", patches=count).patches


def _stream_tree(count: int) -> int:
    patches = _patches(bundled.camera(), 8)
    tree = nl.CovarianceTree(patches)
    while tree.counts[0] < count:
        tree.learn(patches[: count - int(tree.counts[0])])
    return count


def _measured(learner, count: int) -> tuple[int, float, int]:
    import resource

    learner(10_000)
    start = time.perf_counter()
    learned = learner(count)
    seconds = time.perf_counter() - start
    return learned, seconds, 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _peers() -> dict:
    options = {"patch_size": 5, "patch_distance": 6, "h": 0.6 * SIGMA, "sigma": SIGMA}
    peers = {"scikit-image NL-means": partial(denoise_nl_means, **options)}
    try:
        import cv2
    except ImportError:
        return peers

    def opencv(image: np.ndarray) -> np.ndarray:
        return cv2.fastNlMeansDenoising((image + 0.5).clip(0, 255).astype("u1"), None, 24, 7, 21)

    return peers | {"OpenCV NL-means": opencv}


def _images(folder: Path) -> list[np.ndarray]:
    return [iio.imread(path) for path in sorted(folder.iterdir())]


def _patches(image: np.ndarray, side: int) -> np.ndarray:
    return sliding_window_view(image, (side, side)).reshape(-1, side**2).astype(np.float32)


def _psnr(result: np.ndarray, truth: np.ndarray, peak: float) -> float:
    return 10 * np.log10(peak**2 / np.mean((result.astype(float) - truth) ** 2))


def _best_time(call) -> float:
    times = []
    for _ in range(3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def _table(title: str, method: str, header: tuple, rows: list) -> str:
    lines = ["| " + " | ".join(row) + " |" for row in (header, ["---"] * len(header), *rows)]
    return "\n".join([f"## {title}", "", method, "", *lines])


if __name__ == "__main__":
    for table in tables(Path(sys.argv[1]) if sys.argv[1:] else None):
        print(table, end="\n\n", flush=True)

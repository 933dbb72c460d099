"""Learning priors, and the denoisers built on them."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measuring import (
    SIGMA,
    images,
    in_new_process,
    peak_memory,
    per_megapixel,
    psnr,
    rescaled_pairs,
    seconds,
    table,
    with_white_noise,
)
from numpy.lib.stride_tricks import sliding_window_view
from skimage import data as bundled

import napari_nonlocal as nl

METHODS = ("nl_bayes", "tree_bayes", "tree_prior", "ple", "epll")
STREAMED = 100_000_000


def tables(data: Path | None) -> Iterator[str]:
    yield photographs(data)
    if data:
        yield dim_frames(data)
    yield learning()
    yield query_times()


def photographs(data: Path | None) -> str:
    pairs = with_white_noise(images(data / "photos") if data else [bundled.camera()])
    denoisers = {f"`{name}`": partial(nl.denoise, method=name, noise=SIGMA) for name in METHODS}
    for grouping in ("local", "global"):
        denoiser = partial(nl.denoise, method=nl.TreeBayes(grouping), noise=SIGMA)
        denoisers[f"`tree_bayes`, {grouping}"] = denoiser
    rows = []
    for name, denoise in denoisers.items():
        rows.append((name, *_score_and_time(denoise, pairs)))
    method = f"The photographs with white noise of deviation {SIGMA}, and the general prior."
    return table("Tree and mixture denoisers", method, ("Method", "dB", "s a megapixel"), rows)


def dim_frames(data: Path) -> str:
    pairs = rescaled_pairs(data / "w2s")
    nl.learn_prior(bundled.camera(), patches=20_000)
    start = time.perf_counter()
    prior = nl.learn_prior(data / "w2s_clean")
    took = time.perf_counter() - start
    choices = [(f"`{name}`", name, None) for name in METHODS]
    choices += [(f"`{name}`, learned prior", name, prior) for name in ("tree_prior", "epll")]
    rows = []
    for label, name, given in choices:
        rows.append((label, *_score_and_time(partial(nl.denoise, method=name, prior=given), pairs)))
    method = (
        "W2S frames with unknown noise, against their averages. "
        f"The prior took {took:.1f} s to learn from other fields of the same specimens."
    )
    return table("A lab's own prior", method, ("Method", "dB", "s a megapixel"), rows)


def learning() -> str:
    rows = []
    for name, learner in (("`learn_prior`", "stream_prior"), ("`CovarianceTree`", "stream_tree")):
        for count in (STREAMED // 10, STREAMED):
            script = f"import tree; print(*tree.measured(tree.{learner}, {count}))"
            learned, took, memory = in_new_process(script)
            rows.append((name, f"{learned / 1e6:.0f}", f"{took:.0f}", f"{memory / 1e9:.2f}"))
    method = "Streams of 8 × 8 patches, each in a new process. Memory is its peak (Linux)."
    return table("Learning", method, ("Learner", "Million patches", "s", "GB"), rows)


def query_times() -> str:
    patches = patches_of(bundled.camera(), 7)
    tree, rows, points = nl.CovarianceTree(patches, max_leaves=1024), [], patches[::100]
    for rounds in (1, 9):
        for _ in range(rounds):
            tree.learn(patches)
        times = [seconds(partial(tree.query, points, scale)) for scale in (30, 300, 3000)]
        rows.append((f"{tree.counts[0]:,.0f}", *(f"{1e6 * t / len(points):.1f}" for t in times)))
    header = ("Patches learned", "Scale 30", "Scale 300", "Scale 3000")
    return table("Queries", "Microseconds a query, on 7 × 7 patches of 8 bits.", header, rows)


def stream_prior(count: int) -> int:
    movie = np.broadcast_to(bundled.camera(), (max(count // 100_000, 1), 512, 512))
    return nl.learn_prior(movie, axes="TYX", patches=count).patches


def stream_tree(count: int) -> int:
    patches = patches_of(bundled.camera(), 8)
    tree = nl.CovarianceTree(patches)
    while tree.counts[0] < count:
        tree.learn(patches[: count - int(tree.counts[0])])
    return count


def measured(learner: Callable[[int], int], count: int) -> tuple[int, float, int]:
    learner(10_000)
    start = time.perf_counter()
    return learner(count), time.perf_counter() - start, peak_memory()


def patches_of(image: np.ndarray, side: int) -> np.ndarray:
    return sliding_window_view(image, (side, side)).reshape(-1, side**2).astype(np.float32)


def _score_and_time(denoise: Callable, pairs: list) -> tuple[str, str]:
    score = np.mean([psnr(denoise(noisy), truth) for noisy, truth in pairs])
    return f"{score:.2f}", f"{per_megapixel(denoise, pairs[-1][0]):.2f}"

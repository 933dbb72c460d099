"""The quality and time of the main denoisers, beside their peers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from measuring import (
    SIGMA,
    images,
    opencv_nl_means,
    per_megapixel,
    psnr,
    recorded_pairs,
    rescaled_pairs,
    table,
    with_white_noise,
)
from scipy import ndimage
from skimage import data as bundled
from skimage.restoration import denoise_nl_means

import napari_nonlocal as nl
from napari_nonlocal.samples.camera import record
from napari_nonlocal.samples.images import filaments, nuclei

OURS = {
    "Fast (`nl_bayes`)": nl.Auto("fast"),
    "Balanced (the default)": nl.Auto(),
    "Best": nl.Auto("best"),
    "`nl_means`": nl.NLMeans(),
}


def tables(data: Path | None) -> Iterator[str]:
    yield microscopy(data)
    yield photographs(data)


def microscopy(data: Path | None) -> str:
    if data:
        stack = tifffile.imread(data / "volume" / "cells3d_nuclei.tif")[16:48, 64:192, 64:192]
        volume = record(stack * (8 / stack.mean()), "ZYX", np.random.default_rng(0))
        sets = {"FMD": recorded_pairs(data / "fmd"), "W2S": rescaled_pairs(data / "w2s")}
    else:
        volume, sets = nuclei((32, 128, 128)), {}
    sets["Simulated"] = [(each.noisy, each.truth) for each in (nuclei(), filaments())]
    frame = next(iter(sets.values()))[-1][0]
    sets["Stack"] = [(volume.noisy, volume.truth)]

    def ours(image: np.ndarray, method: nl.Auto) -> np.ndarray:
        return nl.denoise(image, method=method, axes="ZYX"[-image.ndim :])

    def scikit_image(image: np.ndarray) -> np.ndarray:
        sigma = nl.estimate_noise(image, axes="ZYX"[-image.ndim :]).deviation
        return denoise_nl_means(
            image.astype(np.float32), 5, 8 - image.ndim, 0.8 * sigma, sigma=sigma
        )

    denoisers = {name: partial(ours, method=method) for name, method in OURS.items()}
    rows = []
    for name, denoise in (denoisers | {"scikit-image NL-means": scikit_image}).items():
        scores = [np.mean([psnr(denoise(y), x) for y, x in pairs]) for pairs in sets.values()]
        times = [per_megapixel(denoise, image) for image in (frame, volume.noisy)]
        rows.append([name, *(f"{value:.2f}" for value in scores + times)])
    blurs = [np.mean([_best_blur(*pair) for pair in pairs]) for pairs in sets.values()]
    rows.append(
        ["Gaussian blur, width picked with the truth", *(f"{v:.2f}" for v in blurs), "", ""]
    )
    return table(
        "Denoising microscopy",
        "PSNR in dB with the noise unknown, and seconds a megapixel on a 512² frame and on the "
        "32 × 128 × 128 stack, noise estimate included. The stack has 8 photons a voxel.",
        ["Method", *sets, "2D time", "3D time"],
        rows,
    )


def photographs(data: Path | None) -> str:
    import bm3d

    grey = with_white_noise(images(data / "photos") if data else [bundled.camera()])
    colour = with_white_noise(images(data / "colour") if data else [bundled.astronaut()])

    def ours(image: np.ndarray, method: nl.Auto) -> np.ndarray:
        return nl.denoise(image, method=method, noise=SIGMA, axes="YXS"[: image.ndim])

    peers = {
        "OpenCV NL-means 7/21": opencv_nl_means,
        "scikit-image NL-means 5/13": lambda y: denoise_nl_means(y, 5, 6, 0.7 * SIGMA, sigma=SIGMA),
        "BM3D (`bm3d` package)": lambda y: bm3d.bm3d(y, SIGMA),
    }
    rows = []
    for name, denoise in ({n: partial(ours, method=m) for n, m in OURS.items()} | peers).items():
        scores = [
            f"{np.mean([psnr(denoise(y), x) for y, x in pairs]):.2f}" if pairs else ""
            for pairs in (grey, colour if name in OURS else [])
        ]
        rows.append([name, *scores, f"{per_megapixel(denoise, grey[-1][0]):.3g}"])
    return table(
        "Denoising photographs",
        f"PSNR in dB under white noise of deviation {SIGMA}, which is given, and seconds "
        "a megapixel on a grey 512 × 512 image.",
        ["Method", "Grey", "Colour", "Time"],
        rows,
    )


def _best_blur(noisy: np.ndarray, truth: np.ndarray) -> float:
    widths = (0.7, 1, 1.5, 2, 3, 4, 6)
    return max(psnr(ndimage.gaussian_filter(noisy.astype(float), w), truth) for w in widths)

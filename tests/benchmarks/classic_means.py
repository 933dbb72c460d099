"""Salmon and Le Pennec's comparison of classic NL-means with PAC-Bayes."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import images, psnr, table
from skimage import data as bundled

import napari_nonlocal as nl

PAGE = "nl-means.md"
METHODS = (nl.NLMeans(form="classic"), nl.PACBayes("student"), nl.NLMeans())


def tables(data: Path | None) -> Iterator[str]:
    truths, rows = images(data / "photos") if data else [bundled.camera()], []
    for sigma in (10, 20):
        scores = []
        for seed, truth in enumerate(truths):
            noisy = truth + np.random.default_rng(seed).normal(0, sigma, truth.shape)
            scores.append([psnr(nl.denoise(noisy, method=m, noise=sigma), truth) for m in METHODS])
        means = (20 * np.log10(255 / sigma), *np.mean(scores, axis=0))
        leads = [pac_bayes - classic for classic, pac_bayes, _ in scores]
        spread = f"{min(leads):+.2f} to {max(leads):+.2f}"
        rows.append((sigma, *(f"{mean:.2f}" for mean in means), spread))
    source = "Set12" if data else "scikit-image's camera"
    method = (
        f"Mean PSNR in dB on {source} with white noise of known deviation, from\n"
        "`tests/benchmarks/classic_means.py`. The last column is PAC-Bayes's lead over the classic "
        "form on\nsingle images, for which Salmon and Le Pennec report −0.1 to +2.7 dB. Patchwise "
        "NL-means gains most\nof that lead without any sampling."
    )
    header = ("σ", "Input", "Classic", "PAC-Bayes, Student", "Patchwise NL-means", "Lead")
    yield table("Classic NL-means against PAC-Bayes", method, header, rows)

"""The weighted means: blurs, NL-means with its variations, and PAC-Bayes."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measuring import SIGMA, images, opencv_nl_means, psnr, seconds, table, with_white_noise
from skimage import data as bundled
from skimage.restoration import denoise_nl_means

import napari_nonlocal as nl

METHODS = {
    "`gaussian`": nl.Gaussian(),
    "`bilateral`": nl.Bilateral(),
    "`nl_means`": nl.NLMeans(),
    "`nl_means`, tuned temperature": nl.NLMeans(tune_temperature=True),
    "`nl_means`, Stein's central weight": nl.NLMeans(central_weight="stein"),
    "`nl_means`, adaptive zone": nl.NLMeans(search_zone="adaptive"),
    "`nl_means`, linear regression": nl.NLMeans(regression="linear"),
    "`nl_means`, 16 components": nl.NLMeans(components=16),
    "`nl_means`, classic": nl.NLMeans(form="classic"),
    "`nl_means`, classic, 8 components": nl.NLMeans(form="classic", components=8),
    "`pac_bayes`, Student": nl.PACBayes("student"),
    "`pac_bayes`, mixture": nl.PACBayes("mixture"),
    "`pac_bayes`, discrete": nl.PACBayes("discrete"),
}
PEERS = {
    "scikit-image NL-means": partial(
        denoise_nl_means, patch_size=5, patch_distance=6, h=0.6 * SIGMA, sigma=SIGMA
    ),
    "OpenCV NL-means": opencv_nl_means,
}


def tables(data: Path | None) -> Iterator[str]:
    pairs = with_white_noise(images(data / "photos") if data else [bundled.camera()])
    ours = {name: partial(nl.denoise, method=m, noise=SIGMA) for name, m in METHODS.items()}
    rows, last = [], pairs[-1][0]
    for name, denoise in (ours | PEERS).items():
        score = np.mean([psnr(denoise(noisy), truth) for noisy, truth in pairs])
        rows.append(
            (name, f"{score:.2f}", f"{seconds(partial(denoise, last)) / last.size * 1e6:.3f}")
        )
    source = "Set12" if data else "scikit-image's camera"
    method = f"{source} with white noise of a known deviation of {SIGMA}."
    yield table("Weighted means", method, ("Method", "dB", "s a megapixel"), rows)

    sizes, denoise = (3, 5, 7, 11, 15, 21, 31), partial(nl.denoise, last, noise=SIGMA)
    times = [seconds(partial(denoise, method=nl.NLMeans(size))) / last.size * 1e6 for size in sizes]
    rows = [("s a megapixel", *(f"{time:.3f}" for time in times))]
    yield table("NL-means and the patch size", "With a window of 21.", ("Patch", *sizes), rows)

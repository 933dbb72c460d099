"""What denoising does to the things that biologists measure."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measuring import table
from scipy import ndimage, optimize
from scipy.spatial import KDTree
from skimage import feature, filters

import napari_nonlocal as nl
from napari_nonlocal.samples.camera import GAIN, OFFSET
from napari_nonlocal.samples.images import SPOT_WIDTH, nuclei, spot_centres, spots

PAGE = "measured-effects.md"
SHAPE = (768, 768)
VERSIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {"Raw": lambda image: image.astype(float)}
VERSIONS |= {
    p.title(): partial(nl.denoise, method=nl.Auto(p)) for p in ("fast", "balanced", "best")
}


def tables(data: Path | None) -> Iterator[str]:
    yield spot_table()
    yield nucleus_table()


def spot_table() -> str:
    centres, rows = spot_centres(SHAPE, seed=1), []
    for peak, background in ((8, 4), (30, 10), (200, 20)):
        sample = spots(SHAPE, photons=peak, background=background, seed=1)
        for name, denoise in VERSIONS.items():
            photons = (denoise(sample.noisy) - OFFSET) / GAIN - background
            flux, height, width, shift = np.transpose([_fit_spot(photons, c) for c in centres])
            flux /= 2 * np.pi * SPOT_WIDTH**2 * peak * (1 - np.exp(-25 / (2 * SPOT_WIDTH**2)))
            found = feature.peak_local_max(photons, 3, threshold_abs=peak / 2)
            false = np.sum(KDTree(centres).query(found)[0] > 3)
            missed = np.sum(KDTree(found).query(centres)[0] > 3)
            ratios = (flux.mean(), np.median(height) / peak, np.median(width) / SPOT_WIDTH)
            cells = [f"{ratio - 1:+.1%}" for ratio in ratios]
            light = f"{peak} over {background}"
            rows.append([light, name, *cells, f"{np.median(shift):.2f}", false, missed])
    return table(
        "Spots",
        f"{len(centres)} simulated spots of σ {SPOT_WIDTH} px. Flux is the mean sum within 5 px. "
        "Height, width and the error of the centroid are medians of Gaussian fits. A spot is found "
        "where a local maximum passes half the true height.",
        ["Photons", "Image", "Flux", "Height", "Width", "Centroid, px", "False", "Missed"],
        rows,
    )


def _fit_spot(photons: np.ndarray, centre: np.ndarray) -> tuple[float, float, float, float]:
    grid = np.indices((13, 13)).reshape(2, -1) + np.rint(centre).astype(int)[:, None] - 6
    values, offsets = photons[tuple(grid)], grid.T - centre

    def misfit(p: np.ndarray) -> np.ndarray:
        return p[0] * np.exp(-((offsets - p[2:]) ** 2).sum(axis=1) / (2 * p[1] ** 2)) - values

    height, width, *shift = optimize.leastsq(misfit, [values.max(), 1.5, 0, 0], full_output=True)[0]
    return values[np.hypot(*offsets.T) <= 5].sum(), height, abs(width), np.hypot(*shift)


def nucleus_table() -> str:
    rows = []
    for light, background in ((2, 1), (10, 2), (100, 10)):
        sample = nuclei(SHAPE, photons=light, background=background, seed=1)
        labels, count = _segment(sample.truth)
        regions = np.arange(count + 1)
        raw = ndimage.mean(sample.noisy - OFFSET, labels, regions)
        for name, denoise in VERSIONS.items():
            result = denoise(sample.noisy)
            change = ndimage.mean(result - OFFSET, labels, regions) / raw - 1
            found, number = _segment(result)
            overlap = np.sum((found > 0) & (labels > 0)) / np.sum((found > 0) | (labels > 0))
            means = [f"{value:+.1%}" for value in (change[1:].mean(), change[0])]
            rows.append(
                [
                    f"{light} over {background}",
                    name,
                    *means,
                    f"{number} of {count}",
                    f"{overlap:.2f}",
                ]
            )
    return table(
        "Nuclei",
        "Simulated nuclei. Means are taken inside the true outlines, against raw means. Nuclei "
        "are counted as regions of 30 px or more above Otsu's threshold, and overlap is their "
        "intersection over union with the truth's.",
        ["Photons", "Image", "Nuclear mean", "Background mean", "Counted", "Overlap"],
        rows,
    )


def _segment(image: np.ndarray) -> tuple[np.ndarray, int]:
    labels, _ = ndimage.label(image > filters.threshold_otsu(image))
    return ndimage.label((np.bincount(labels.ravel()) >= 30)[labels] & (labels > 0))

"""The covariance tree's queries against exact sums."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measuring import table
from skimage import data as bundled
from tree import patches_of

import napari_nonlocal as nl

PAGE = "priors.md"


def tables(data: Path | None) -> Iterator[str]:
    rng, rows = np.random.default_rng(0), []
    clouds = {f"Gaussian, {size}": rng.normal(size=(100_000, size)) for size in (1, 2, 3, 8)}
    clouds |= {f"Patches, {side**2}": patches_of(bundled.camera(), side)[::5] for side in (5, 7)}
    for name, points in clouds.items():
        radius, places = np.sqrt(points.var(axis=0).sum()), points[rng.choice(len(points), 20)]
        scales = [share * radius for share in (0.03, 0.1, 0.3, 1)]
        exact = [[_exact(points, place, scale) for place in places] for scale in scales]
        for leaf_size, cells in ((64, 32), (16, 256)):
            tree = nl.CovarianceTree(points, leaf_size=leaf_size, max_leaves=2**14).learn(points)
            found = [tree.query(places, scale, cells=cells) for scale in scales]
            rows.append((name, f"{leaf_size}, {cells}", *map(_errors, found, exact)))
    method = (
        "The median error of the mean, over the window's spread, and of the covariance, as a "
        "relative Frobenius norm, against exact sums. Scales are shares of the data's root mean "
        "square radius. The data are 100,000 Gaussian points, or 51,000 patches of a photograph; "
        "“empty” windows hold a weight under 20. The benchmark is `tree_queries`."
    )
    header = ("Data, dimensions", "`leaf_size`, `cells`", "0.03", "0.1", "0.3", "1")
    yield table("Error of queries", method, header, rows)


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

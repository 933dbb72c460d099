"""Each kernel against a short brute-force version."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from napari_nonlocal.core.workers import Workers, start_workers
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.patches import gaussian, groups
from napari_nonlocal.patches.canvas import Canvas
from napari_nonlocal.patches.layout import layout_on
from napari_nonlocal.patches.matching import match, new_search
from napari_nonlocal.patches.sweep import sweep

CASES = [
    ((1, 1, 1, 45, 50), (1, 1, 5, 6), (0, 0, 15, 15)),
    ((3, 1, 1, 20, 31), (1, 1, 4, 4), (0, 0, 3, 9)),
    ((1, 3, 7, 18, 19), (1, 3, 4, 8), (1, 2, 7, 7)),
    ((1, 1, 1, 1, 9), (1, 1, 1, 5), (0, 0, 7, 7)),
]


def random(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(("shape", "patch", "radius"), CASES)
def test_matching_finds_the_nearest_patches(shape, patch, radius):
    values, canvas = random(*shape), Canvas(shape)
    layout, search = layout_on(canvas, patch), new_search(radius, locality=0)
    patches = sliding_window_view(values, (shape[0], *patch))[0]
    places = np.indices(patches.shape[:4]).reshape(4, -1).T
    patches, flat = patches.reshape(len(places), -1), places @ canvas.strides[1:]
    group = np.zeros(16, np.intp)
    for index in (0, len(places) // 2, len(places) - 1):
        near = (np.abs(places - places[index]) <= radius).all(axis=1)
        order = np.argsort(((patches[near] - patches[index]) ** 2).sum(axis=1))
        count = match(canvas.filled(values), layout, search, flat[index], group)
        assert sorted(group[:count]) == sorted(flat[near][order[:16]])


def test_matching_fills_a_group_when_all_patches_tie():
    canvas, group = Canvas((1, 1, 1, 30, 30)), np.zeros(16, np.intp)
    layout, search = layout_on(canvas, (1, 1, 4, 4)), new_search((0, 0, 7, 7), locality=0)
    assert match(canvas.zeros(), layout, search, 0, group) == len(set(group)) == 16


@pytest.mark.parametrize(("shape", "patch", "radius"), CASES)
def test_scattering_what_was_gathered_gives_the_image_back(shape, patch, radius):
    values, canvas = random(*shape), Canvas(shape)
    layout, sums, flat = layout_on(canvas, patch), groups.new_sums(canvas), canvas.filled(values)

    def visit(references):
        patches = groups.patch_matrix(len(references), layout)
        groups.gather(flat, layout, references, patches)
        np.testing.assert_array_equal(
            patches[0, : len(layout.pixels)], flat[references[0] + layout.pixels]
        )
        groups.scatter(patches, layout, references, 0.7, sums)

    with start_workers(threads=3) as workers:
        sweep(visit, canvas, (0, 1, 2, 3), patch, patch, radius, workers)
    np.testing.assert_allclose(canvas.view(groups.average(sums, canvas, layout)), values, atol=1e-5)


def test_batches_that_run_together_cannot_write_to_the_same_pixel():
    class Rounds(Workers):
        def map(self, task, items, at_once=None):
            written = np.zeros((len(items), 200, 200), bool)
            for mask, batch in zip(written, items, strict=True):
                for y, x in zip(*np.divmod(batch, canvas.strides[3]), strict=True):
                    mask[max(y - 7, 0) : y + 7 + 5, max(x - 7, 0) : x + 7 + 8] = True
            assert len(items) > 1
            assert written.sum(axis=0).max() == 1

    canvas = Canvas((1, 1, 1, 200, 200))
    sweep(None, canvas, (0, 0, 5, 9), (1, 1, 5, 6), (1, 1, 2, 2), (0, 0, 7, 7), Rounds(4))


@pytest.mark.parametrize("correlation", [((1.0,),), ((1, 0.4), (0.3, 0.12))])
def test_the_gaussian_estimate_matches_its_equation(correlation):
    model = NoiseModel(slope=0.3, intercept=2, floor=0.1, correlation=correlation)
    samples, centred, mean = np.pad(random(3, 40, 30), [(0, 0), (0, 0), (0, 2)])
    mean, covariance = mean[0].copy(), samples.T @ samples / 10
    estimator, out = gaussian.new_estimator(32), np.empty_like(centred)
    estimator.covariance[...] = covariance
    gaussian.prepare(estimator, gaussian.patch_noise([model], (1, 1, 5, 6)), mean)
    gaussian.estimate(estimator, centred, mean, out)

    rows, columns = (np.abs(np.subtract.outer(c, c)) for c in np.divmod(np.arange(30), 6))
    deviation = np.sqrt(model.variance(mean[:30]))
    noise = np.pad(correlation, (0, 6))[rows, columns] * np.outer(deviation, deviation)
    removed = noise @ np.linalg.solve(covariance[:30, :30] + noise, centred[:, :30].T)
    np.testing.assert_allclose(out[:, :30], (centred + mean)[:, :30] - removed.T, atol=1e-3)

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import multivariate_normal

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.noise.model import WHITE, NoiseModel
from napari_nonlocal.tree.estimation import estimate_image
from napari_nonlocal.tree.mixture import LEVELS, mean_projector
from napari_nonlocal.tree.moments import padded
from napari_nonlocal.tree.oriented import oriented_mixture
from napari_nonlocal.tree.patch_model import FREE_MEAN, PatchModel
from napari_nonlocal.tree.selection import select

PATCH = (1, 1, 5, 6)
MIXTURE = oriented_mixture(PATCH, (1, 1, 1), np.eye(1), 7)
each_noise = pytest.mark.parametrize("correlation", [WHITE, ((1, 0.4), (0.2, 0.1))])


def model_and_patches(correlation):
    model = PatchModel.of(MIXTURE, [NoiseModel(intercept=1, correlation=correlation)], Workers())
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(60, 5, 6)).cumsum(axis=1).cumsum(axis=2).reshape(60, 30)
    patches = walks * rng.uniform(0, 2, (60, 1)) + rng.normal(size=(60, 30))
    return model, patches - patches.mean(axis=1, keepdims=True)


def noisy_covariance(model, node, level):
    signal = LEVELS[level] * MIXTURE.covariances[node] + FREE_MEAN * mean_projector(PATCH)
    return signal + model.noise.correlation[:30, :30]


@each_noise
def test_selection_finds_the_most_probable_pattern_and_its_median_level(correlation):
    model, patches = model_and_patches(correlation)
    scores = np.full((len(patches), 8, 13), -np.inf)
    for node in MIXTURE.leaves:
        for level in range(13):
            density = multivariate_normal(cov=noisy_covariance(model, node, level))
            scores[:, node, level] = density.logpdf(patches)
    nodes, levels = select(model.selector(), padded(patches), Workers())
    chosen = scores[np.arange(len(patches)), nodes]
    np.testing.assert_allclose(chosen.max(axis=1), scores.max(axis=(1, 2)), atol=1e-2)
    medians = (softmax(chosen, axis=1).cumsum(axis=1) < 0.5).sum(axis=1)
    np.testing.assert_array_equal(levels, medians)


@each_noise
def test_one_patch_gets_its_posterior_mean(correlation):
    model, patches = model_and_patches(correlation)
    noise, deviations = model.noise.correlation[:30, :30], np.full((1, 1, 5, 6), 3, np.float32)
    choice = select(model.selector(), padded(patches[:8]), Workers())
    for patch, node, level in zip(patches[:8], *choice, strict=True):
        expected = patch - noise @ np.linalg.solve(noisy_covariance(model, node, level), patch)
        image = (3 * patch + 40).reshape(1, 1, 1, 5, 6).astype(np.float32)
        found = estimate_image(model, image, deviations, (0,) * 4, 2, 1, Workers())
        np.testing.assert_allclose(found.ravel(), 3 * expected + 40, atol=2e-2)

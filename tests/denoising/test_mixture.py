import numpy as np
import pytest
from scipy import optimize

from napari_nonlocal.core.vectors import aligned_zeros
from napari_nonlocal.denoising.bayes_pilot import project_below_one
from napari_nonlocal.denoising.mixture import LEVELS, convex_weights


@pytest.mark.parametrize("seed", range(3))
def test_convex_weights_match_a_general_optimiser(seed):
    random = np.random.default_rng(seed)
    terms = random.normal(size=(4 * LEVELS, 40))
    gram = terms @ terms.T
    target = gram @ random.normal(0.3, 0.4, len(gram))
    expected = optimize.minimize(
        lambda w: w @ gram @ w - 2 * w @ target,
        np.zeros(len(gram)),
        bounds=[(0, 1)] * len(gram),
        constraints={"type": "ineq", "fun": lambda w: 1 - w.reshape(-1, LEVELS).sum(axis=0)},
        tol=1e-10,
    )
    np.testing.assert_allclose(convex_weights(gram, target).ravel(), expected.x, atol=1e-3)


def test_the_pilot_filter_matches_an_eigendecomposition():
    vectors = np.linalg.qr(np.random.default_rng(0).normal(size=(32, 32)))[0]
    values = np.concatenate([np.linspace(0, 0.55, 24), np.geomspace(2, 1e4, 8)])
    system, spare = aligned_zeros(2, 32, 64)
    system[:, :32] = vectors * (1 + values) @ vectors.T
    project_below_one(system, spare)
    np.testing.assert_allclose(vectors.T @ system[:, 32:] @ vectors, np.diag(values < 1), atol=0.03)

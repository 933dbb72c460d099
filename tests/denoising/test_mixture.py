import numpy as np
import pytest
from scipy import optimize

from napari_nonlocal.core.vectors import aligned_zeros
from napari_nonlocal.denoising.base import Block
from napari_nonlocal.denoising.bayes_pilot import project_below_one
from napari_nonlocal.denoising.mixture import LEVELS, convex_weights
from napari_nonlocal.denoising.scales import doubled, halved, halved_noise
from napari_nonlocal.noise.model import NoiseModel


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


@pytest.mark.parametrize("origin", [(0, 0, 0, 0), (0, 0, 3, 8), (0, 0, 1, 1)])
def test_doubling_undoes_halving_on_a_smooth_image(origin):
    rows, columns = np.indices((31, 40))
    block = Block(np.sin(rows / 6 + columns / 9).astype(np.float32)[None, None, None], origin)
    error = doubled(halved(block).values, block) - block.values
    assert np.abs(error[..., 6:-6, 6:-6]).max() < 1e-3


def test_halved_noise_matches_a_simulation():
    white = np.random.default_rng(0).normal(size=(600, 601))
    noise = (white[:, 1:] + white[:, :-1]).astype(np.float32)
    small = halved(Block(noise[None, None, None], (0, 0, 0, 0))).values[0, 0, 0]
    model = halved_noise(NoiseModel(intercept=2, correlation=((1, 0.5),)))
    assert model.deviation == pytest.approx(small.std(), rel=0.01)
    measured = np.mean(small[:, 1:] * small[:, :-1]) / small.var()
    assert model.neighbour_correlation == pytest.approx((0, measured), abs=0.01)

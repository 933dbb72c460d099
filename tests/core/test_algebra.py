import numpy as np
import pytest

from napari_nonlocal.core import algebra
from napari_nonlocal.core import vectors as v
from napari_nonlocal.core.jit import step


def random(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


@pytest.mark.parametrize("size", [16, 48])
def test_products_match_numpy(size):
    samples, out = random(21, size), v.aligned_zeros(size, size)
    algebra.scatter_matrix(samples, 0.5, out)
    np.testing.assert_allclose(out, 0.5 * samples.T @ samples, atol=1e-4)
    left = random(size, 21)
    algebra.multiply(left, samples, out)
    np.testing.assert_allclose(out, left @ samples, atol=1e-4)
    flipped = np.empty_like(out)
    algebra.transposed(out, flipped)
    np.testing.assert_array_equal(flipped, out.T)


@pytest.mark.parametrize("diagonal", [True, False])
def test_solve_matches_numpy(diagonal):
    samples = random(60, 48)
    left = samples.T @ samples + np.eye(48, dtype=np.float32)
    right = np.diag(random(48)) if diagonal else random(48, 32)
    system = np.hstack([left, right])
    algebra.solve(system, diagonal)
    np.testing.assert_allclose(system[:, 48:], np.linalg.solve(left, right), atol=1e-4)


@step
def lanewise(values, out):
    vector = v.load(values, 0)
    v.store(out, (0, 0), v.power_of_half(vector))
    v.store(out, (1, 0), v.running_sum(vector))
    v.store(out, (2, 0), min(vector, 3) / 2 + (vector < 5))
    return v.total(vector), v.least(vector), v.greatest(vector), v.lanes_below(vector, 5)


def test_vectors_match_numpy():
    values, out = np.abs(5 * random(16)), v.aligned_zeros(3, 16)
    *folds, bits = lanewise(values, out)
    expected = [2**-values, values.cumsum(), np.minimum(values, 3) / 2 + (values < 5)]
    np.testing.assert_allclose(out, expected, rtol=2e-4)
    np.testing.assert_allclose(folds, [values.sum(), values.min(), values.max()], rtol=1e-6)
    assert bits == sum(1 << lane for lane in np.flatnonzero(values < 5))

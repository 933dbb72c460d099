import numpy as np
import pytest

from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.patches.pyramid import add_doubled, halved, halved_noise


@pytest.mark.parametrize("origin", [(0, 0), (3, 8), (1, 1)])
def test_doubling_undoes_halving_on_a_smooth_image(origin):
    rows, columns = np.indices((31, 40))
    image = np.sin(rows / 6 + columns / 9).astype(np.float32)
    restored = add_doubled(np.zeros_like(image), halved(image, origin), origin)
    assert np.abs(restored - image)[8:-8, 8:-8].max() < 0.01


def test_halved_noise_matches_a_simulation():
    white = np.random.default_rng(0).normal(size=(600, 601))
    small = halved((white[:, 1:] + white[:, :-1]).astype(np.float32), (0, 0))
    model, share = halved_noise(NoiseModel(intercept=2, correlation=((1, 0.5),)))
    assert 2 * share == pytest.approx(small.var(), rel=0.02)
    measured = np.mean(small[:, 1:] * small[:, :-1]) / small.var()
    assert model.neighbour_correlation == pytest.approx((0, measured), abs=0.01)

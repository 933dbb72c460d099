import numpy as np
import pytest
from scipy import ndimage

from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.patches.pyramid import add_doubled, halved, halved_noise, merged

NOISE = np.random.default_rng(0).normal(size=(400, 401)).astype(np.float32)


@pytest.mark.parametrize("origin", [(0, 0), (7, 10), (3, 5)])
def test_a_part_is_halved_and_merged_like_the_whole(origin):
    part, blank = NOISE[origin[0] :, origin[1] :], np.zeros_like(NOISE)
    whole, small = halved(NOISE, (0, 0)), halved(part, origin)
    np.testing.assert_array_equal(small[3:, 3:], whole[origin[0] // 2 + 3 :, origin[1] // 2 + 3 :])
    expected = merged(blank, whole, (0, 0))[origin[0] :, origin[1] :]
    found = merged(np.zeros_like(part), small, origin)
    np.testing.assert_allclose(found[16:, 16:], expected[16:, 16:], atol=1e-6)


def test_merging_takes_broad_structure_from_the_coarse_image():
    smooth = ndimage.gaussian_filter(NOISE, 12)
    found = merged(np.zeros_like(smooth), halved(smooth, (0, 0)), (0, 0))
    assert (found - smooth).std() < 0.03 * smooth.std()


def test_the_halved_noise_is_as_predicted():
    assert halved_noise(NoiseModel.white(1))[0].is_white
    smeared = (NOISE[:, 1:] + NOISE[:, :-1]) / np.float32(2**0.5)
    model, share = halved_noise(NoiseModel(intercept=1, correlation=((1, 0.5),)))
    small = halved(smeared, (0, 0))
    assert small.var() == pytest.approx(share, rel=0.03)
    along = np.mean(small[:, 1:] * small[:, :-1]) / small.var()
    assert model.neighbour_correlation == pytest.approx((0, along), abs=0.02)


@pytest.mark.parametrize("origin", [(0, 0), (3, 8), (1, 1)])
def test_doubling_undoes_halving_on_a_smooth_image(origin):
    rows, columns = np.indices((31, 40))
    image = np.sin(rows / 6 + columns / 9).astype(np.float32)
    restored = add_doubled(np.zeros_like(image), halved(image, origin), origin)
    assert np.abs(restored - image)[8:-8, 8:-8].max() < 0.01

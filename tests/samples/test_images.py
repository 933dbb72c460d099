import numpy as np
import pytest
from scipy import ndimage

from napari_nonlocal.samples import images

CASES = [
    (make, shape)
    for make in (images.nuclei, images.filaments, images.spots)
    for shape in ((96, 128), (12, 64, 64))
] + [(images.movie, (3, 64, 64))]


@pytest.mark.parametrize(("make", "shape"), CASES)
def test_noise_follows_the_stated_model(make, shape):
    sample = make(shape)
    assert sample.noisy.dtype == np.uint16
    assert len(sample.axes) == len(sample.spacing) == sample.noisy.ndim
    assert np.ptp(sample.truth) > 15
    standard = (sample.noisy - sample.truth) / np.sqrt(sample.noise.variance(sample.truth))
    assert standard.mean() == pytest.approx(0, abs=0.03)
    assert standard.std() == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(("make", "shape"), CASES)
def test_the_seed_decides_the_sample(make, shape):
    assert np.array_equal(make(shape, seed=1).noisy, make(shape, seed=1).noisy)
    assert not np.array_equal(make(shape, seed=1).truth, make(shape, seed=2).truth)


def test_spots_lie_at_their_stated_centres():
    light = images.spots((96, 128), background=0).truth - 100
    labels, count = ndimage.label(light > 0.5)
    found = np.array(ndimage.center_of_mass(light, labels, range(1, count + 1)))
    centres = images.spot_centres((96, 128))
    assert count == len(centres)
    assert np.linalg.norm(found[:, None] - centres, axis=2).min(axis=0).max() < 0.05

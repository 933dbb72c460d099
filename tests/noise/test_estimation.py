import numpy as np
import pytest
from scipy import ndimage
from skimage import data

import napari_nonlocal as nl
from napari_nonlocal.noise.plateaus import plateaus
from napari_nonlocal.noise.whitening import stabilised, whitening_kernel
from napari_nonlocal.samples.images import filaments, nuclei


def noise(shape, deviation, width=0.0):
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), width)
    return deviation / field.std() * field


@pytest.mark.parametrize("specimen", [nuclei, filaments])
@pytest.mark.parametrize("photons", [10, 300, 10_000])
def test_a_camera_is_recovered_at_any_light(specimen, photons):
    sample = specimen(photons=photons, background=photons / 10)
    model = nl.estimate_noise(sample.noisy)
    levels = np.quantile(sample.truth, (0.1, 0.9))
    np.testing.assert_allclose(model.variance(levels), sample.noise.variance(levels), rtol=0.25)
    assert max(model.neighbour_correlation) < 0.05


def test_read_noise_follows_from_the_offset():
    model = nl.estimate_noise(nuclei(photons=40).noisy)
    assert model.slope == pytest.approx(2, rel=0.1)
    assert model.read_noise(offset=100) == pytest.approx(3, rel=0.1)


@pytest.mark.parametrize("scene", [np.zeros((128, 128)), data.camera(), nuclei().truth])
def test_correlated_noise(scene):
    model = nl.estimate_noise(scene + noise(scene.shape, 10, 1))
    assert model.deviation == pytest.approx(10, rel=0.15)
    assert model.neighbour_correlation == pytest.approx((0.78, 0.78), abs=0.06)
    assert "Neighbouring" in model.describe()


@pytest.mark.parametrize("contrast", [0, 2.5])
def test_faint_structure_everywhere_is_not_taken_for_coarse_noise(contrast):
    random = np.random.default_rng(1)
    layers = (ndimage.gaussian_filter(random.normal(size=(512, 512)), w) for w in (3, 6, 12))
    scene, grain = (
        sum(contrast * layer / layer.std() for layer in layers),
        noise((512, 512), 10, 0.7),
    )
    model = nl.estimate_noise(scene + grain)
    assert model.deviation**2 * np.mean(model.spectrum(32)[:2, :2]) == pytest.approx(
        100 * 4 * np.pi * 0.7**2, rel=0.25
    )


def test_photon_counts_on_a_black_background():
    rows, columns = np.indices((256, 256))
    light = 10 * np.exp(-((rows - 100) ** 2 + (columns - 120) ** 2) / (2 * 25**2))
    model = nl.estimate_noise(3 * np.random.default_rng(0).poisson(light))
    assert model.variance(15) == pytest.approx(3 * 15, rel=0.15)


def test_correlation_along_a_scan_line():
    model = nl.estimate_noise(nuclei().truth + noise((512, 512), 10, (0, 0.45)))
    assert model.neighbour_correlation == pytest.approx((0, 0.17), abs=0.04)


@pytest.mark.parametrize("photo", [data.camera, data.brick, data.coins])
def test_structure_is_not_noise(photo):
    model = nl.estimate_noise(photo() + noise(photo().shape, 12))
    assert model.deviation == pytest.approx(12, rel=0.1)
    assert model.spectrum(16).max() < 1.5


def test_padding_saturation_and_nan_are_ignored():
    sample = nuclei()
    image = sample.noisy.astype(np.float32)
    image[:, :170] = 0
    image[300:400, 300:400] = 4095
    image[np.random.default_rng(0).random(image.shape) < 0.01] = np.nan
    model, levels = nl.estimate_noise(image), [105, 125]
    np.testing.assert_allclose(model.variance(levels), sample.noise.variance(levels), rtol=0.1)


def test_planes_share_a_model_only_if_they_agree():
    planes = noise((4, 96, 96), 3)
    assert nl.estimate_noise(planes).deviation == pytest.approx(3, rel=0.05)
    assert len(nl.estimate_noise(planes, axes="CYX")) == 4
    planes[2] *= 10
    assert [m.deviation for m in nl.estimate_noise(planes)] == pytest.approx([3, 3, 30, 3], rel=0.1)


def test_a_huge_stack_is_only_sampled():
    class Endless:
        shape, ndim, dtype, chunks, read = (500, 4000, 4000), 3, np.dtype("f8"), (), 0

        def __getitem__(self, box):
            piece = noise([side.stop - side.start for side in box], 5)
            self.read += piece.size
            return piece

    stack = Endless()
    assert nl.estimate_noise(stack, axes="ZYX").deviation == pytest.approx(5, rel=0.05)
    assert stack.read < 2e6


@pytest.mark.parametrize("seed", range(3))
def test_plateaus_match_an_opening(seed):
    random = np.random.default_rng(seed)
    image, expected = random.normal(size=(60, 70)), np.zeros((60, 70), bool)
    for value, (top, left, height, width) in enumerate(random.integers(1, 34, (8, 4))):
        image[top : top + height, left : left + width] = value
    for value in range(8):
        for window in ((5, 5), (1, 25), (25, 1)):
            expected |= ndimage.binary_opening(image == value, np.ones(window))
    found = plateaus(image)
    assert found[expected].all()
    assert (image[found] % 1 == 0).all()


def test_whitening_gives_unit_white_noise():
    model = nl.NoiseModel.from_camera(2, 100, 3)
    for level in (110, 130, 5000):
        values = (level + noise((200, 200), np.sqrt(model.variance(level)))).astype(np.float32)
        assert stabilised(values, model).std() == pytest.approx(1, abs=0.12)
    field = noise((300, 300), 1, 0.6)
    whitened = ndimage.correlate(field, whitening_kernel(nl.estimate_noise(field)))
    assert whitened.std() == pytest.approx(1, abs=0.05)
    assert np.mean(whitened[1:] * whitened[:-1]) < 0.5 * np.mean(field[1:] * field[:-1])


@pytest.mark.parametrize(
    "options", [{"slope": -1}, {"intercept": -1}, {"floor": np.nan}, {"correlation": ((0.5,),)}]
)
def test_impossible_models_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        nl.NoiseModel(**options)

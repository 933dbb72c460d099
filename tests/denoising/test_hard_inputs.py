"""Inputs that break other denoisers, run through every method."""

import numpy as np
import pytest
from scipy import ndimage

import napari_nonlocal as nl
from napari_nonlocal.denoising.methods import METHODS
from napari_nonlocal.samples.images import filaments, nuclei, spot_centres, spots

every_method = pytest.mark.parametrize("method", METHODS.methods)
main_methods = pytest.mark.parametrize("method", ["auto", "nl_bayes", "nl_means"])
SAMPLE = nuclei((96, 96))


def rms(values):
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape)


@every_method
def test_spots_keep_their_flux_and_height(method):
    shape = (420, 420)
    sample, centres = spots(shape, photons=200, background=20), spot_centres(shape)
    assert len(centres) >= 200
    result = nl.denoise(sample.noisy, method=method)
    distance = np.full(shape, np.inf)
    for centre in centres:
        distance = np.minimum(distance, np.hypot(*(np.indices(shape).T - centre).T))
    background = 100 + 2 * 20
    # A filter that looks at single pixels has its least error only with flatter peaks.
    height = 0.2 if method in ("gaussian", "bilateral") else 0.1
    for region, tolerance in ((distance <= 5, 0.03), (distance <= 0.6, height)):
        ratio = (result[region] - background).sum() / (sample.truth[region] - background).sum()
        assert ratio == pytest.approx(1, abs=tolerance)
    assert result[distance > 7].mean() - 100 == pytest.approx(40, rel=0.01)


@every_method
def test_noise_alone_gains_no_spots_or_grid(method):
    result = nl.denoise(noise(160, 160), method=method)
    assert rms(result) < 0.25
    assert np.abs(result).max() < 1.3
    steps = np.abs(np.diff(result, axis=1)).mean(axis=0)[7:151]
    for period in (2, 3, 4, 6, 8):
        phases = steps.reshape(-1, period).mean(axis=0)
        assert np.ptp(phases) < max(0.35 * phases.mean(), 0.01)


@every_method
def test_padding_and_saturation_keep_their_values(method):
    image = SAMPLE.noisy.copy()
    image[:, :32] = 0
    plateau = np.hypot(*(np.indices(image.shape) - 64)) < 11
    image[plateau] = 4095
    result = nl.denoise(image, method=method)
    assert not result[:, :32].any()
    assert (result[plateau] == 4095).all()
    rest = (image > 0) & ~plateau
    assert rms((result - SAMPLE.truth)[rest]) <= rms((image - SAMPLE.truth)[rest]) * (
        1 if method == "gaussian" else 0.6
    )


@main_methods
@pytest.mark.parametrize("photons", [0.05, 1.0])
def test_zero_counts_are_denoised(method, photons):
    truth = photons * (SAMPLE.truth - 100) / (SAMPLE.truth - 100).mean()
    counts = np.random.default_rng(0).poisson(truth)
    result = nl.denoise(counts, method=method)
    assert rms(result - truth) < 0.6 * rms(counts - truth)
    assert result[counts == 0].mean() > 0.5 * truth[counts == 0].mean()


def test_sparse_spots_counted_on_true_black_are_denoised():
    truth = np.zeros((400, 400))
    truth[30::60, 30::60] = 200
    truth = ndimage.gaussian_filter(truth, 1.5)
    counts = np.random.default_rng(0).poisson(truth)
    assert rms(nl.denoise(counts) - truth) < 0.7 * rms(counts - truth)


@pytest.mark.parametrize("padding", [0, np.nan])
@pytest.mark.parametrize("corner", [(100, 2500), (1500, 700), (2200, 2200), (900, 1900)])
def test_a_small_field_is_found_in_wide_padding(padding, corner):
    image, field = (
        np.full((3000, 3000), padding, np.float32),
        tuple(slice(c, c + 96) for c in corner),
    )
    image[field] = SAMPLE.noisy
    result = nl.denoise(image, method="gaussian")[field]
    assert rms(result - SAMPLE.truth) < 0.9 * rms(SAMPLE.noisy - SAMPLE.truth)


@pytest.mark.parametrize("wild", [2**32 - 1, -3.4e38])
def test_one_wild_value_spoils_only_its_surroundings(wild):
    image = SAMPLE.noisy.astype(np.float32)
    image[3, 3] = wild
    assert nl.estimate_noise(image).variance(110) == pytest.approx(29, rel=0.15)
    result = nl.denoise(image)
    assert rms((result - SAMPLE.truth)[70:]) < 0.5 * rms((image - SAMPLE.truth)[70:])


def test_next_to_no_noise_changes_next_to_nothing():
    np.testing.assert_allclose(nl.denoise(SAMPLE.noisy, noise=1e-12), SAMPLE.noisy, atol=0.5)


@main_methods
def test_pixels_clipped_at_the_top_are_denoised(method):
    image = np.clip(235 + 20 * noise(96, 96), 0, 255).astype(np.uint8)
    assert nl.denoise(image, method=method)[image == 255].mean() < 240


@every_method
def test_values_that_are_not_finite_stay_and_do_not_spread(method):
    image = SAMPLE.noisy.astype(np.float32)
    places = ([0, 20, 50, 95], [0, 30, 51, 40])
    image[places] = np.nan, np.inf, -np.inf, np.nan
    result = nl.denoise(image, method=method)
    np.testing.assert_array_equal(result[places], image[places])
    finite = np.isfinite(image)
    assert np.isfinite(result[finite]).all()
    assert rms((result - SAMPLE.truth)[finite]) < 0.6 * rms(SAMPLE.noisy - SAMPLE.truth)


@every_method
def test_images_without_noise_are_left_alone(method):
    rows, columns = np.indices((80, 90))
    np.testing.assert_array_equal(nl.denoise(np.full((40, 40), 7.5), method=method), 7.5)
    ramp = 0.7 * rows + 2.1 * columns
    shapes = 100.0 * (np.hypot(rows - 40, columns - 30) < 20) + 50 * (columns > rows + 30)
    for image in (ramp, ramp.astype(np.uint8), shapes, shapes + ramp):
        assert np.abs(nl.denoise(image, method=method) - image).max() < 1e-3 * np.ptp(image)


@every_method
@pytest.mark.parametrize(
    ("shape", "axes"),
    [((1, 24, 24), None), ((5, 5), None), ((1, 300), None), ((300, 1), None), ((1, 1), None)]
    + [((depth, 20, 23), "ZYX") for depth in (1, 2, 3, 7)],
)
def test_small_shapes(method, shape, axes):
    image = noise(*shape)
    for given in (None, 1.0):
        result = nl.denoise(image, method=method, axes=axes, noise=given)
        assert (result.shape, result.dtype) == (shape, np.float32)
        assert rms(result) <= rms(image) * (1.001 if image.size < 100 else 0.7)


def test_many_planes_without_axes():
    image = noise(2, 84, 60, 60) * np.reshape([1, 10], (2, 1, 1, 1))
    result = nl.denoise(image)
    assert result.shape == image.shape
    assert rms(result[0]) < 0.2
    assert rms(result[1]) < 2


def read_only(image):
    image = image.copy()
    image.flags.writeable = False
    return image


@main_methods
@pytest.mark.parametrize(
    ("convert", "offset"),
    [(lambda x, dtype=dtype: x.astype(dtype), 0) for dtype in ("i1", "i4", "f2", ">i2", ">f8")]
    + [(read_only, 0), (np.asfortranarray, 0), (lambda x: x + 1e6, 1e6)],
)
def test_storage_does_not_change_the_result(method, convert, offset):
    clean = SAMPLE.noisy.astype(np.float32) - 120
    image = convert(clean)
    before = image.copy()
    difference = nl.denoise(image, method=method) - offset - nl.denoise(clean, method=method)
    # float32 holds a million to 1 part in 16.
    assert rms(difference) < (0.03 if offset else 0.01)
    np.testing.assert_array_equal(image, before)


@every_method
def test_channels_have_their_own_noise_and_no_cross_talk(method):
    image = np.stack([SAMPLE.truth + noise(96, 96), SAMPLE.truth.T + 10 * noise(96, 96, seed=1)])
    result = nl.denoise(image, method=method, axes="CYX")
    for channel, together in zip(image, result, strict=True):
        np.testing.assert_array_equal(nl.denoise(channel, method=method), together)


@main_methods
def test_empty_slices_at_the_ends_are_not_amplified(method):
    focus = np.exp(-(((np.arange(16) - 7.5) / 3) ** 2))[:, None, None]
    truth = 5 + focus * (SAMPLE.truth[:64, :64] - 100)
    image = np.random.default_rng(0).poisson(truth)
    assert isinstance(nl.estimate_noise(image, axes="ZYX"), nl.NoiseModel)
    result = nl.denoise(image, method=method, axes="ZYX")
    for end in (0, -1):
        assert rms(result[end] - truth[end]) < 0.3 * rms(image[end] - truth[end])


@pytest.mark.parametrize("time_radius", [0, 2])
@pytest.mark.parametrize("method", [nl.Auto, nl.NLBayes, nl.NLMeans])
def test_a_flash_stays_in_its_frame(method, time_radius):
    truth = np.full((7, 64, 64), 20.0)
    truth[3, 26:38, 26:38] += 40
    movie = np.random.default_rng(0).poisson(truth)
    result = nl.denoise(movie, method=method(time_radius=time_radius), axes="TYX")
    np.testing.assert_allclose(
        result[:, 28:36, 28:36].mean(axis=(1, 2)), truth[:, 32, 32], rtol=0.06
    )


@main_methods
def test_the_far_corner_is_as_good_as_the_near_one(method):
    tile = filaments((12, 64, 64))
    image = np.tile(tile.noisy, (2, 2, 12))
    error = nl.denoise(image, method=method, axes="ZYX") - np.tile(tile.truth, (2, 2, 12))
    assert rms(error[-12:, -64:, -64:]) == pytest.approx(rms(error[:12, :64, :64]), rel=0.07)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda x: x + 3 * (x - ndimage.gaussian_filter(x, 1)),
        lambda x: np.maximum(x - np.quantile(x, 0.8), 0),
    ],
)
def test_bright_hot_pixels_and_odd_noise_stay_finite(spoil):
    image = spoil(SAMPLE.noisy.astype(np.float32))
    image[10, 10], image[50, 60] = 6e4, 3e38
    assert np.isfinite(nl.denoise(image)).all()


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.zeros((0, 5)), {}, "empty"),
        (np.zeros(9), {}, "1D"),
        (np.zeros((9, 9), complex), {}, "complex"),
        (np.zeros((9, 9), bool), {}, "boolean"),
        (np.full((9, 9), "a"), {}, "text"),
        (np.zeros((9, 9)), {"axes": "ZYX"}, "names 3 axes"),
        (np.zeros((9, 9)), {"axes": "AB"}, "letters"),
        (np.zeros((9, 9, 9)), {"axes": "YXX"}, "twice"),
        (np.zeros((9, 9, 9)), {"axes": "YXS"}, "Use C"),
        (np.zeros((9, 9)), {"noise": -1}, "negative"),
        (np.zeros((9, 9)), {"noise": "low"}, "noise must be"),
        (np.zeros((2, 9, 9)), {"noise": [1, 2, 3], "axes": "CYX"}, "3 entries"),
        (np.zeros((9, 9)), {"strength": -1}, "strength"),
        (np.zeros((9, 9)), {"spacing": (1, 0)}, "spacing"),
        (np.zeros((9, 9)), {"method": "magic"}, "nl_bayes"),
        (np.zeros((9, 9)), {"threads": 0}, "threads"),
        (np.zeros((9, 9)), {"seed": -1}, "seed"),
    ],
)
def test_bad_input_is_named(image, options, cause):
    with pytest.raises(ValueError, match=cause):
        nl.denoise(image, **options)

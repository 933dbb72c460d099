import numpy as np
import pytest
from denoising.averaging import CAMERA, assert_repeats, best_blur_error, error, stripes
from scipy import ndimage

import napari_nonlocal as nl
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Scene
from napari_nonlocal.denoising.risk import NUDGE, Trial, estimated_risk


def camera_noise(truth, random):
    """A draw of `CAMERA`'s noise."""
    white = random.normal(size=truth.shape)
    shared = np.fft.ifft2(np.fft.fft2(white) * np.sqrt(CAMERA.spectrum(truth.shape))).real
    return shared * np.sqrt(CAMERA.variance(truth))


def test_gaussian_is_a_blur_in_physical_units():
    noisy, _ = stripes((9, 20, 24))
    result = nl.denoise(noisy, method=nl.Gaussian(2), noise=1, axes="ZYX", spacing=(0.4, 0.2, 0.2))
    np.testing.assert_allclose(result, ndimage.gaussian_filter(noisy, (1, 2, 2)), atol=0.05)


@pytest.mark.parametrize("feature", [1.5, 6])
def test_gaussian_finds_the_best_width_under_camera_noise(feature):
    random = np.random.default_rng(0)
    truth = ndimage.gaussian_filter(random.normal(size=(256, 256)), feature)
    truth = 200 + 30 * truth / truth.std()
    noisy = truth + camera_noise(truth, random)
    result = nl.denoise(noisy, method="gaussian", noise=CAMERA)
    assert error(result, truth) < 1.05 * best_blur_error(noisy, truth)


def test_bilateral_equals_its_equation():
    noisy, _ = stripes((12, 20))
    padded, sums, total = np.pad(noisy, 3, "symmetric"), 0, 0
    for y, x in np.argwhere(np.hypot(*np.mgrid[-3:4, -3:4]) <= 3.5):
        other = padded[y : y + 12, x : x + 20]
        near, alike = np.hypot(y - 3, x - 3) / 1.2, (other - noisy) / (2 * 20)
        weight = np.exp(-(near**2 + alike**2) / 2)
        sums, total = sums + weight * other, total + weight
    result = nl.denoise(noisy, method=nl.Bilateral(1.2, 2), noise=20)
    np.testing.assert_allclose(result, sums / total, atol=0.02)


@pytest.mark.parametrize(
    ("shape", "axes"), [((64, 64), "YX"), ((8, 28, 28), "ZYX"), ((3, 48, 48), "SYX")]
)
def test_bilateral_chooses_widths_that_beat_any_blur(shape, axes):
    noisy, truth = stripes(shape)
    result = nl.denoise(noisy, method="bilateral", noise=20, axes=axes)
    assert error(result, truth) < 0.5 * best_blur_error(noisy, truth)


@pytest.mark.parametrize("method", [nl.Gaussian(), nl.Bilateral(1.5, 3)])
def test_repeats_for_any_threads_and_chunks(method):
    assert_repeats(method)
    assert_repeats(method, (26, 20, 20), "ZYX", (13, 7, 9))


@pytest.mark.parametrize("method", [nl.Gaussian(1), nl.Bilateral(1.5, 2), nl.NLMeans()])
@pytest.mark.parametrize(
    "model", [nl.NoiseModel.white(1), CAMERA.rescaled(0, 18)], ids=["white", "camera"]
)
def test_the_risk_estimate_is_unbiased(method, model):
    truth = stripes((96, 96))[1]
    scene = Scene((1, 1, 96, 96), (1, 1, 1), (model,), None, (1,))
    fitted, random, gaps, errors = method.fit(scene, Workers()), np.random.default_rng(0), [], []
    for seed in range(30):
        noise = random.normal(0, 18, truth.shape) if model.is_white else camera_noise(truth, random)
        block = Block(((truth + noise) / 18).astype(np.float32)[None, None, None], (0, 0, 0, 0))
        errors.append(error(fitted.apply(block, Workers()), truth / 18))
        gaps.append(
            estimated_risk(fitted, [Trial.of(block, [model], seed)], Workers()) - errors[-1]
        )
    # The probe adds NUDGE² to the noise's variance. Leaving out Stein's term would be off by 0.2.
    assert abs(np.mean(gaps)) < 3 * np.std(gaps) / np.sqrt(30) + 2 * NUDGE**2 * np.mean(errors)

"""Each bar here is set against the best Gaussian blur, picked with the truth in hand."""

import io

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data, restoration

import napari_nonlocal as nl
from napari_nonlocal.samples.images import filaments, nuclei

PHOTO = data.camera()[64:256, 160:352].astype(float)


def decibels(result, truth):
    return -10 * np.log10(np.mean((result - truth) ** 2))


def lead_on_blur(result, noisy, truth, axes=None):
    widths = (0.5, 0.7, 1, 1.4, 2, 2.8)
    blurs = (ndimage.gaussian_filter(noisy.astype(float), width, axes=axes) for width in widths)
    return decibels(result, truth) - max(decibels(blur, truth) for blur in blurs)


def with_noise(truth, deviation, correlation=0.0):
    noise = np.random.default_rng(0).normal(size=truth.shape)
    noise = ndimage.gaussian_filter(noise, correlation, axes=(0, 1))
    return truth + deviation / noise.std() * noise


@pytest.mark.parametrize("method", ["nl_bayes", *map(nl.Auto, ("fast", "balanced", "best"))])
def test_a_photo_with_unknown_noise(method):
    noisy = with_noise(PHOTO, 25)
    assert lead_on_blur(nl.denoise(noisy, method=method), noisy, PHOTO) > 2.5


def test_knowing_the_correlation_matters():
    noisy = with_noise(PHOTO, 20, correlation=0.8)
    result = nl.denoise(noisy, method="nl_bayes")
    assert lead_on_blur(result, noisy, PHOTO) > 2
    as_white = nl.denoise(noisy, method="nl_bayes", noise=20)
    assert decibels(result, PHOTO) > decibels(as_white, PHOTO) + 1


@pytest.mark.parametrize("specimen", [nuclei, filaments])
@pytest.mark.parametrize("photons", [4, 40])
def test_the_default_beats_its_ingredients_and_keeps_means(specimen, photons):
    sample = specimen((256, 256), photons=photons)
    result = nl.denoise(sample.noisy)
    assert lead_on_blur(result, sample.noisy, sample.truth) > 0.2
    plain = nl.denoise(sample.noisy, method="nl_bayes")
    assert decibels(result, sample.truth) > decibels(plain, sample.truth) - 0.05
    means = [
        (image - 100.0).reshape(4, 64, 4, 64).mean(axis=(1, 3)) for image in (result, sample.noisy)
    ]
    np.testing.assert_allclose(*means, rtol=0.02)


def test_depth_helps_on_an_anisotropic_stack():
    sample = filaments((16, 96, 96))
    result = nl.denoise(sample.noisy, method="nl_bayes", axes="ZYX", spacing=sample.spacing)
    slices = nl.denoise(sample.noisy, method="nl_bayes", axes="TYX")
    assert decibels(result, sample.truth) > decibels(slices, sample.truth) + 0.6
    assert lead_on_blur(result, sample.noisy, sample.truth) > 0.5


@pytest.mark.parametrize("method", [nl.NLBayes, nl.Auto])
@pytest.mark.parametrize("axes", ["TYX", "TZYX"])
def test_neighbouring_frames_help(method, axes):
    still = PHOTO[:80, :80] if axes == "TYX" else PHOTO[:120, :48].reshape(3, 40, 48)
    truth = np.stack([still] * 5)
    noisy = with_noise(truth, 25)
    apart, mixed = (nl.denoise(noisy, method=method(time_radius=r), axes=axes) for r in (0, 2))
    assert decibels(mixed, truth) > decibels(apart, truth) + 0.5


def test_colours_help_each_other():
    truth = data.astronaut()[32:160, 160:288].astype(float)
    noisy = with_noise(truth, 25)
    joint, apart = (nl.denoise(noisy, method="nl_bayes", axes=axes) for axes in ("YXS", "YXC"))
    assert decibels(joint, truth) > decibels(apart, truth) + 1
    assert lead_on_blur(joint, noisy, truth, axes=(0, 1)) > 2.5


@pytest.mark.parametrize("tint", [(1, 1, 1), (0, 1, 0), (1, 0.5, 0)])
def test_one_channel_saved_as_rgb_is_denoised_as_well(tint):
    noisy = with_noise(PHOTO, 25)
    result = nl.denoise(np.multiply.outer(noisy, tint), axes="YXS")
    assert decibels(result[..., 1] / tint[1], PHOTO) > decibels(nl.denoise(noisy), PHOTO) - 0.7


def deconvolved(image):
    spread = ndimage.gaussian_filter(np.pad([[1.0]], 5), 1.2)
    padded = np.pad(image - 80, 20, "reflect")
    return restoration.richardson_lucy(padded, spread, 10, clip=False)[20:-20, 20:-20] + 80


def as_jpeg(image):
    file = io.BytesIO()
    Image.fromarray(image.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=60)
    return np.asarray(Image.open(file), float)


def clipped(image):
    return np.maximum(image, np.quantile(image, 0.8))


@pytest.mark.parametrize("process", [deconvolved, as_jpeg, nl.denoise, clipped])
@pytest.mark.parametrize("specimen", [nuclei, filaments])
def test_a_wrong_noise_model_does_no_harm(specimen, process):
    sample = specimen((192, 192))
    processed = process(sample.noisy.astype(float))
    result = nl.denoise(processed)
    assert decibels(result, sample.truth) > decibels(processed, sample.truth) - 0.2

import dask.array as da
import numpy as np
import pytest
from inpainting.scenes import box, texture

import napari_nonlocal as nl
from napari_nonlocal.samples import images


def found(mask):
    return np.argwhere(mask).tolist()


def test_hot_and_dead_pixels_are_found_and_real_spots_are_not():
    image = images.spots((128, 128), photons=3000).noisy
    y, x = np.indices(image.shape)
    image += (900 * np.exp(-((y - 3) ** 2 + (x - 60) ** 2) / (2 * 0.7**2))).astype(np.uint16)
    assert not nl.hot_pixel_mask(image).any()
    image[0, 0], image[1, 30:32], image[126, 50] = 400, 5000, 0
    assert found(nl.hot_pixel_mask(image)) == [[0, 0], [1, 30], [1, 31], [126, 50]]
    assert not nl.hot_pixel_mask(image, dead=False)[126, 50]


def test_single_photons_are_not_hot():
    assert not nl.hot_pixel_mask(np.random.default_rng(0).poisson(0.1, (128, 128))).any()


def test_frames_reveal_faint_faults_and_excuse_a_flash():
    movie = np.random.default_rng(0).normal(100, 5, (30, 2, 64, 64))
    movie[:, 1, 10, 20] += 15
    movie[4, 0, 40, 40] += 500
    assert not nl.hot_pixel_mask(movie[0, 1]).any()
    mask = nl.hot_pixel_mask(da.from_array(movie), axes="TCYX")
    assert mask.shape == movie.shape
    assert found(mask[4]) == [[1, 10, 20]]


def test_saturation_is_found_by_channel_and_only_where_there_is_some():
    image = np.stack([texture(64, 64) * 30, texture(64, 64) * 10, texture(64, 64)]).astype("u2")
    image[0], image[1] = image[0].clip(0, 4095), image[1].clip(0, 1200)
    expected = image == np.reshape([4095, 1200, -1], (3, 1, 1))
    assert expected[:2].any(axis=(1, 2)).all()
    for source in (image, da.from_array(image)):
        assert (nl.saturation_mask(source, axes="CYX") == expected).all()
    assert np.array_equal(nl.saturation_mask(image, 1000), image >= 1000)


def test_nan_and_a_value():
    image = np.float32([[0.1, np.nan], [np.inf, 0]])
    assert found(nl.nan_mask(image)) == [[0, 1], [1, 0]]
    assert found(nl.value_mask(image, 0.1)) == [[0, 0]]
    assert found(nl.value_mask(image, np.nan)) == [[0, 1]]


def test_a_random_sampling_follows_its_seed():
    mask = nl.random_mask((100, 100), 0.3, seed=4)
    assert mask.mean() == pytest.approx(0.7, abs=0.02)
    assert np.array_equal(mask, nl.random_mask((100, 100), 0.3, seed=4))
    assert not np.array_equal(mask, nl.random_mask((100, 100), 0.3, seed=5))


def test_growing_stays_in_the_plane():
    mask = box((3, 9, 9), 1, 4, 4)
    assert np.array_equal(nl.grow_mask(mask), box(mask.shape, 1, slice(3, 6), slice(3, 6)))
    assert nl.grow_mask(mask.T, 2, axes="YXC")[..., 1].sum() == 21
    assert mask.sum() == 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nl.random_mask((4, 4), 20), "share"),
        (lambda: nl.grow_mask(np.eye(4), -1), "whole number"),
        (lambda: nl.hot_pixel_mask(np.eye(4), threshold=0), "above 0"),
        (lambda: nl.value_mask(np.eye(4), "0"), "a number"),
    ],
)
def test_bad_arguments_get_a_message(call, message):
    with pytest.raises(ValueError, match=message):
        call()

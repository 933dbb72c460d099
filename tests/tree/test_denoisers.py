import pickle

import numpy as np
import pytest
from scipy import ndimage
from tree.scenes import best_blur, blobs, coloured, error, noisy, weave

import napari_nonlocal as nl
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.plan import Plan

METHODS = [nl.TreeBayes(), nl.TreePrior(), nl.PLE(patterns=8, iterations=2), nl.EPLL()]
each_method = pytest.mark.parametrize("method", METHODS, ids=lambda method: method.name)


@pytest.mark.parametrize("method", [*METHODS, nl.TreeBayes("local"), nl.TreeBayes("global")])
def test_beats_every_blur(method):
    truth = blobs((96, 96))
    image = noisy(truth)
    assert error(nl.denoise(image, method=method, noise=20), truth) < 0.85 * best_blur(image, truth)


@each_method
def test_stacks_and_colours_beat_every_blur(method):
    for truth, axes, blurred in (
        (blobs((10, 40, 40)), "ZYX", None),
        (coloured((64, 64)), "YXS", (0, 1)),
    ):
        image = noisy(truth)
        result = nl.denoise(image, method=method, noise=20, axes=axes)
        assert error(result, truth) < 0.9 * best_blur(image, truth, blurred)


@each_method
def test_uses_the_whole_noise_model(method):
    truth = blobs((96, 96)) + 5
    model = nl.NoiseModel(slope=4, correlation=((1, 0.5),))
    white = np.random.default_rng(0).normal(size=(96, 97))
    image = truth + np.sqrt(2 * truth) * (white[:, 1:] + white[:, :-1])
    result = nl.denoise(image, method=method, noise=model)
    naive = nl.denoise(image, method=method, noise=float((image - truth).std()))
    assert error(result, truth) < 0.85 * error(naive, truth)
    assert result.mean() == pytest.approx(image.mean(), rel=0.005)


@each_method
def test_units_and_threads_change_nothing(method):
    image = noisy(blobs((70, 90)))
    result = nl.denoise(image, method=method, noise=20, threads=1)
    np.testing.assert_array_equal(nl.denoise(image, method=method, noise=20, threads=3), result)
    scaled = nl.denoise(image.astype(float) * 37 - 5000, method=method, noise=20 * 37)
    assert error((scaled + 5000) / 37, result) < 0.2


@each_method
def test_a_region_matches_the_whole(method):
    stack = Stack.of(noisy(blobs((56, 620))))
    plan = pickle.loads(pickle.dumps(Plan.fit(stack, method, Workers(), noise=20)))
    region = (slice(0, 56), slice(291, 330))
    assert error(plan.apply(stack, Workers(), region), plan.apply(stack, Workers())[region]) < 0.2


@each_method
@pytest.mark.parametrize("shape", [(1, 1), (5, 5), (1, 300), (2, 24, 9)])
def test_patches_shrink_to_fit(method, shape):
    image = noisy(np.zeros(shape))
    result = nl.denoise(image, method=method, noise=20, axes="ZYX"[-len(shape) :])
    assert result.shape == shape
    assert result.std() <= 0.8 * image.std()


@each_method
def test_spots_keep_their_flux_and_height(method):
    impulses = np.zeros((160, 160))
    impulses[8::16, 8::16] = 1
    spots = ndimage.gaussian_filter(impulses, 1.5)
    truth = 20 + 200 * spots / spots.max()
    image = np.random.default_rng(0).poisson(truth) + 100
    result = nl.denoise(image, method=method, noise=nl.NoiseModel.from_camera(1, 100, 0)) - 100
    ours, true = (each.reshape(10, 16, 10, 16).mean(axis=(0, 2)) - 20 for each in (result, truth))
    near = np.hypot(*np.ogrid[-8:8, -8:8]) <= 5
    assert ours[near].sum() == pytest.approx(true[near].sum(), rel=0.03)
    assert ours[8, 8] == pytest.approx(200, rel=0.1)
    assert abs(ours[~near].mean()) < 0.2


@each_method
def test_contrast_far_above_the_noise_is_not_smoothed(method):
    truth = blobs((64, 64)) * 300 + np.random.default_rng(0).normal(0, 200, (64, 64))
    assert error(nl.denoise(noisy(truth, 1), method=method, noise=1), truth) < 1.5


@pytest.mark.parametrize("method", ["tree_prior", "epll"])
def test_a_learned_prior_serves_any_gain_and_offset(method):
    prior = nl.learn_prior(1e-3 * weave((96, 96)) + 7, patterns=4, patches=5000)
    truth = 0.5 * weave((64, 64), seed=2)
    image = noisy(truth, 10)
    learned, general = (nl.denoise(image, method=method, noise=10, prior=p) for p in (prior, None))
    assert error(learned, truth) < 0.7 * error(general, truth)


@pytest.mark.parametrize(
    ("make", "shape", "axes"), [(blobs, (16, 48, 48), "ZYX"), (coloured, (96, 96), "YXS")]
)
def test_priors_of_stacks_and_colours_beat_the_grey_one(make, shape, axes):
    prior = nl.learn_prior(make(shape, seed=5), axes=axes, patterns=16, patches=20_000)
    truth = make(shape)
    image = noisy(truth)
    learned, general = (
        nl.denoise(image, method="tree_prior", noise=20, axes=axes, prior=p) for p in (prior, None)
    )
    assert error(learned, truth) < error(general, truth)


def test_ple_learns_a_texture_from_the_noisy_image():
    truth = weave((96, 96))
    methods = nl.PLE(6, iterations=8), nl.PLE(6, iterations=1), nl.TreePrior()
    full, brief, general = (
        error(nl.denoise(noisy(truth), method=m, noise=20), truth) for m in methods
    )
    assert full < min(0.9 * brief, 0.75 * general)


@each_method
def test_grey_stored_as_rgb_does_as_well_as_grey(method):
    truth = blobs((64, 64))
    image = noisy(truth)
    grey = nl.denoise(image, method=method)
    rgb = nl.denoise(np.dstack([image] * 3), method=method, axes="YXS")
    assert error(rgb[..., 0], truth) < 1.25 * error(grey, truth)

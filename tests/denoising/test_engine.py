"""The rules that hold whatever the method: units, repeatability, regions, progress."""

import pickle
import threading

import numpy as np
import pytest

import napari_nonlocal as nl
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import divided, whole
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.methods import METHODS
from napari_nonlocal.denoising.plan import Plan
from napari_nonlocal.samples.images import filaments, movie, nuclei

every_method = pytest.mark.parametrize("method", METHODS.methods)
SAMPLE = filaments((150, 170))


def rms(values):
    return float(np.sqrt(np.mean(np.square(values, dtype=float))))


DEVIATION = rms(SAMPLE.noisy - SAMPLE.truth)


@every_method
@pytest.mark.parametrize(("gain", "offset"), [(3e-7, 0), (41, -9e4)])
def test_units_survive(method, gain, offset):
    image = SAMPLE.noisy[:96, :96].astype(float)
    rescaled = (nl.denoise(gain * image + offset, method=method).astype(float) - offset) / gain
    assert rms(rescaled - nl.denoise(image, method=method)) < 0.01 * DEVIATION


@every_method
def test_any_number_of_threads_gives_the_same_result(method):
    one, many = (nl.denoise(SAMPLE.noisy, method=method, threads=count) for count in (1, 5))
    np.testing.assert_array_equal(one, many)


@pytest.mark.parametrize(
    ("method", "sample", "counts"),
    [(name, SAMPLE, (2, 3)) for name in METHODS.methods]
    + [(name, nuclei((30, 90, 100)), (2, 2, 2)) for name in ("auto", "nl_bayes", "nl_means")]
    + [(nl.Auto(time_radius=1), movie((8, 64, 64)), (4, 2, 1, 1))],
)
def test_regions_make_up_the_whole(method, sample, counts):
    stack = Stack.of(sample.noisy, sample.axes)
    plan = Plan.fit(stack, METHODS.resolve(method), Workers())
    copy, pieced = pickle.loads(pickle.dumps(plan)), np.zeros(sample.noisy.shape)
    for region in divided(whole(pieced.shape), counts):
        pieced[region] = copy.apply(stack, Workers(), region)
    assert rms(pieced - plan.apply(stack, Workers())) < 0.01 * rms(sample.noisy - sample.truth)


def test_axes_may_come_in_any_order():
    stack = np.stack([nuclei((6, 40, 50), seed=seed).noisy for seed in (0, 1)])
    expected = nl.denoise(stack, axes="CZYX", spacing=(4, 1, 1))
    result = nl.denoise(stack.transpose(3, 1, 0, 2), axes="xzcy", spacing=(1, 4, 1))
    np.testing.assert_array_equal(result, expected.transpose(3, 1, 0, 2))


@pytest.mark.parametrize("preset", ["fast", "balanced", "best"])
def test_small_frames_taken_together_are_not_mixed(preset):
    stack = Stack.of(movie((6, 48, 48)).noisy[:, 0], "TYX")
    plan = Plan.fit(stack, nl.Auto(preset), Workers())
    alone = plan.apply(stack, Workers(), (slice(3, 4), *whole((48, 48))))
    np.testing.assert_allclose(plan.apply(stack, Workers())[3:4], alone, atol=0.01)


def test_alpha_passes_through():
    image = np.random.default_rng(0).integers(0, 256, (40, 40, 4), np.uint8)
    result = nl.denoise(image)
    np.testing.assert_array_equal(result[..., 3], image[..., 3])
    np.testing.assert_array_equal(result[..., :3], nl.denoise(image[..., :3]))
    assert result[..., :3].std() < 0.3 * image.std()


def test_unnamed_planes_are_never_mixed_and_an_odd_one_has_its_own_noise():
    planes = np.random.default_rng(0).normal(size=(12, 64, 64))
    planes[5] *= 10
    result = nl.denoise(planes, method="nl_bayes")
    np.testing.assert_array_equal(result[5], nl.denoise(planes[5], method="nl_bayes"))
    assert rms(result[4]) < 0.2


def test_given_noise_is_used_for_each_channel():
    image = np.random.default_rng(0).normal(size=(2, 64, 64))
    result = nl.denoise(image, axes="CYX", noise=[0, nl.NoiseModel.white(1)])
    np.testing.assert_array_equal(result[0], image[0].astype(np.float32))
    assert rms(result[1]) < 0.2


def test_strength_multiplies_the_deviation():
    stronger = nl.denoise(SAMPLE.noisy, noise=4, strength=2)
    np.testing.assert_array_equal(stronger, nl.denoise(SAMPLE.noisy, noise=8))
    np.testing.assert_array_equal(nl.denoise(SAMPLE.noisy, strength=0), SAMPLE.noisy)


@every_method
def test_progress_rises_to_one_and_cancelling_leaves_no_thread(method):
    seen, threads = [], threading.active_count()
    nl.denoise(SAMPLE.noisy[:64], method=method, progress=seen.append)
    assert seen == sorted(seen)
    assert seen[-2] > 0.75
    assert seen[-1] == 1

    def cancel(fraction):
        if fraction > 0.3:
            raise nl.Cancelled

    with pytest.raises(nl.Cancelled):
        nl.denoise(SAMPLE.noisy[:64], method=method, progress=cancel, threads=3)
    assert threading.active_count() == threads

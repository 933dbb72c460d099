import numpy as np
import pytest
from inpainting.scenes import NAMES, box, error, interpolated, texture, waves
from scipy import ndimage
from skimage import data

import napari_nonlocal as nl
from napari_nonlocal.patches.conditioning import (
    UNSEEN,
    condition,
    draw,
    new_covariance,
    new_posterior,
)
from napari_nonlocal.samples import damaged, images

HOLE = box((128, 128), slice(44, 84), slice(44, 84))


def roughness(image, mask=HOLE):
    return np.hypot(*np.gradient(image))[mask].mean()


@pytest.mark.parametrize("size", [20, 48, 64])
def test_conditioning_and_draws_agree_with_the_formula(size):
    random, columns = np.random.default_rng(size), -(-size // 16) * 16
    factor = random.normal(size=(size, 2 * size))
    exact, seen = factor @ factor.T / size, random.random(size) < 0.4
    covariance, posterior = new_covariance(columns), new_posterior(columns)
    covariance[:size, :size], posterior.variance[:size] = exact, exact.diagonal()
    values, normals = random.normal(size=(2, columns)).astype(np.float32)
    noise = np.resize(np.where(seen, np.float32(0.1), UNSEEN), columns)
    gain = exact[:, seen] @ np.linalg.inv(exact[np.ix_(seen, seen)] + 0.1 * np.eye(seen.sum()))
    mean, rest = gain @ values[:size][seen], exact - gain @ exact[seen]
    assert condition(covariance, values, noise, size, posterior) == seen.sum()
    np.testing.assert_allclose(posterior.mean[:size], mean, atol=1e-4)
    np.testing.assert_allclose(posterior.variance[:size], rest.diagonal(), atol=1e-4)
    draw(covariance, normals, noise, size, int(seen.sum()), posterior)
    drawn = mean[~seen] + np.linalg.cholesky(rest[np.ix_(~seen, ~seen)]) @ normals[:size][~seen]
    np.testing.assert_allclose(posterior.mean[:size][~seen], drawn, atol=1e-3)


@pytest.mark.parametrize(
    ("method", "share"),
    [("auto", 0.7), ("nl_bayes", 0.7), ("tree_prior", 0.9), ("ple", 0.9), ("epll", 0.9)],
)
def test_sparse_samples_beat_interpolation(method, share):
    image = data.brick()[:96, :96].astype(np.float32)
    mask = nl.random_mask(image.shape)
    smooth = error(interpolated(image, mask), image, mask)
    assert error(nl.inpaint(image, mask, method=method), image, mask) < share * smooth


@pytest.mark.parametrize("method", NAMES)
def test_edges_continue_across_a_scratch(method):
    image = data.brick()[:96, :96].astype(np.float32)
    mask = box(image.shape, slice(44, 51))
    smooth = error(interpolated(image, mask), image, mask)
    assert error(nl.inpaint(image, mask, method=method), image, mask) < 0.8 * smooth


@pytest.mark.parametrize("method", ["auto", "exemplar"])
def test_a_hole_gets_texture_and_no_seam_on_a_sloping_background(method):
    slope = 2.0 * np.arange(128)
    image = texture(128, 128) + slope
    result = nl.inpaint(image, HOLE, method=method)
    rim = ndimage.binary_dilation(HOLE) & ~ndimage.binary_erosion(HOLE)
    assert roughness(result) == pytest.approx(roughness(image), rel=0.2)
    assert roughness(result, rim) == pytest.approx(roughness(image, rim), rel=0.2)
    assert (result - slope)[HOLE].mean() == pytest.approx(100, abs=8)


def test_exemplar_tells_a_fine_texture_from_a_flat_area_of_its_brightness():
    image = 100 + np.random.default_rng(0).normal(0, 10, HOLE.shape) * (np.arange(128) < 64)
    result = nl.inpaint(image, HOLE, method="exemplar")
    assert result[50:78, 46:56].std() > 7
    assert result[50:78, 72:82].std() < 2


@pytest.mark.parametrize("seed", range(4))
def test_no_object_sprouts_in_an_empty_background(seed):
    rows, columns = np.indices((192, 192))
    nuclei = sum(np.hypot(rows - y, columns - x) < 14 for y in (30, 162) for x in (30, 96, 162))
    nuclei = nuclei + (np.hypot(rows - 96, columns - 49) < 14)
    image = np.random.default_rng(seed).poisson(5 + 60 * ndimage.gaussian_filter(nuclei / 1, 1))
    hole = box(image.shape, slice(64, 128), slice(68, 132))
    assert ndimage.uniform_filter(nl.inpaint(image, hole, seed=seed), 5)[hole].max() < 12


@pytest.mark.parametrize("method", ["nl_bayes", "tree_prior", "ple", "epll"])
@pytest.mark.parametrize("seed", range(2))
def test_noise_on_the_rim_neither_tilts_a_hole_nor_leaves_a_ring(method, seed):
    image = np.random.default_rng(seed).normal(100, 10, HOLE.shape)
    disc = np.hypot(*(np.indices(HOLE.shape) - 61)) < 28
    result, inner = nl.inpaint(image, disc, method=method), ndimage.binary_erosion(disc, None, 4)
    assert error(result, 100, inner) < 2.5


def test_a_line_just_inside_the_rim_runs_straight_on():
    image = np.random.default_rng(0).normal(100, 3, (192, 192)) + 80 * (np.arange(192) % 31 < 4)
    hole = box(image.shape, slice(64, 128), slice(64, 128))
    assert error(nl.inpaint(image, hole, method="exemplar"), image, hole) < 10


def test_variational_tends_to_exemplar():
    image = texture(128, 128)
    copied = nl.inpaint(image, HOLE, method="exemplar")
    cold, hot = (nl.inpaint(image, HOLE, method=nl.Variational(t)) for t in (0, 5))
    np.testing.assert_allclose(cold, copied, atol=0.01)
    assert roughness(nl.inpaint(image, HOLE, method="variational")) < 0.97 * roughness(cold)
    assert roughness(hot) < 0.9 * roughness(cold)


@pytest.mark.parametrize("method", [nl.InpaintNLBayes, nl.InpaintTreePrior])
def test_the_mean_is_smooth_and_a_draw_has_texture_that_follows_the_seed(method):
    image = texture(128, 128)
    mean, probable, drawn = (
        nl.inpaint(image, HOLE, method=method(estimate=kind, iterations=2))
        for kind in ("mean", "most_probable", "draw")
    )
    assert roughness(mean) < 0.5 * roughness(image) < roughness(probable)
    assert roughness(drawn) == pytest.approx(roughness(image), rel=0.35)
    assert np.array_equal(nl.inpaint(image, HOLE, method=method("draw")), drawn)
    assert error(nl.inpaint(image, HOLE, method=method("draw"), seed=1), drawn, HOLE) > 5


def test_a_prior_from_like_images_beats_the_general_one():
    prior = nl.learn_prior([waves(96, 96)])
    image = waves(48, 48)
    mask = nl.random_mask(image.shape, 0.25)
    own, general = (nl.inpaint(image, mask, method="tree_prior", prior=p) for p in (prior, None))
    assert error(own, image, mask) < 0.7 * error(general, image, mask)


def test_the_default_method_starts_from_a_prior_that_it_is_given():
    scenes = [images.filaments((128, 128), photons=400, seed=seed) for seed in range(4)]
    prior = nl.learn_prior([each.truth for each in scenes[1:]], patterns=32)
    mask = np.indices((128, 128))[0] % 32 < 6
    own, alone = (nl.inpaint(scenes[0].noisy, mask, prior=each) for each in (prior, None))
    assert error(own, scenes[0].truth, mask) < error(alone, scenes[0].truth, mask)


def test_a_lost_frame_follows_the_motion():
    scene = texture(32, 60)
    movie = np.stack([scene[:, 2 * frame : 2 * frame + 32] for frame in range(9)])
    mask = box(movie.shape, 4)
    blend = np.broadcast_to((movie[3] + movie[5]) / 2, movie.shape)
    assert error(nl.inpaint(movie, mask, axes="TYX"), movie, mask) < 0.6 * error(blend, movie, mask)


def test_a_time_radius_lets_frames_share_their_samples():
    movie = np.broadcast_to(texture(32, 32), (6, 32, 32))
    mask = nl.random_mask(movie.shape, 0.15)
    apart, mixed = (nl.inpaint(movie, mask, method=nl.InpaintAuto(r), axes="TYX") for r in (0, 2))
    assert error(mixed, movie, mask) < 0.7 * error(apart, movie, mask)


@pytest.mark.parametrize(("method", "known"), [("auto", 0.3), ("exemplar", 0.5), ("auto", 0.999)])
def test_known_pixels_are_denoised_on_request(method, known):
    sample = images.nuclei((96, 96), photons=20)
    mask = nl.random_mask((96, 96), known)
    result = nl.inpaint(np.where(mask, 0, sample.noisy), mask, method=method, denoise=True)
    assert error(result, sample.truth, ~mask) < 0.55 * error(sample.noisy, sample.truth, ~mask)
    assert result.mean() - 100 == pytest.approx(sample.truth.mean() - 100, rel=0.04)


@pytest.mark.parametrize("method", ["auto", "nl_bayes", "tree_prior", "ple", "exemplar"])
@pytest.mark.parametrize("make", [damaged.hole, damaged.sparse_scan])
def test_the_uncertainty_foretells_the_error(method, make):
    sample, mask = make((160, 160) if make is damaged.hole else (80, 80))
    result, deviations = nl.inpaint(sample.noisy, mask, method=method, return_uncertainty=True)
    assert not deviations[~mask].any()
    errors, foretold = np.abs(result - sample.truth)[mask], deviations[mask]
    assert 0.4 < np.linalg.norm(errors) / np.linalg.norm(foretold) < 2
    unsure = foretold > np.median(foretold)
    assert errors[unsure].mean() > 1.5 * errors[~unsure].mean()

import numpy as np
import pytest
from denoising.averaging import assert_repeats, best_blur_error, error, stripes
from scipy import stats

import napari_nonlocal as nl
from napari_nonlocal.core.vectors import aligned_zeros
from napari_nonlocal.denoising.langevin import Sampler, new_chains, posterior_mean
from napari_nonlocal.denoising.pac_bayes_kernel import weigh_singly


def sampled_mean(quadratic, slope, sampler):
    size, chains, (padded, mean) = len(slope), new_chains(16), aligned_zeros(2, 16)
    chains.system[:size, :size], padded[:size] = quadratic, slope
    posterior_mean(chains, 0, padded, sampler, 1, mean)
    return mean[:size]


@pytest.mark.parametrize(
    ("shape", "axes", "search"), [((30, 30), "YX", 9), ((12, 12, 12), "ZYX", 5)]
)
def test_the_discrete_prior_gives_nl_means(shape, axes, search):
    noisy, _ = stripes(shape)
    shared = {"patch_size": 3, "search_size": search, "temperature": 12}
    ours, classic = (
        nl.inspect_weights(noisy, np.array(shape) // 2, method=method, noise=20, axes=axes)
        for method in (
            nl.PACBayes("discrete", preselected=128, **shared),
            nl.NLMeans(form="classic", central_weight="stein", **shared),
        )
    )
    assert ours.effective_patches > 3
    np.testing.assert_allclose(ours.weights, classic.weights, rtol=1e-3, atol=1e-7)


@pytest.mark.parametrize("student", [True, False], ids=["student", "mixture"])
@pytest.mark.parametrize("size", [2, 3])
def test_the_sampler_agrees_with_direct_integration(student, size):
    random, scale = np.random.default_rng(size), 0.15
    patches = random.normal(size=(size, 9)) + random.normal(size=9)
    quadratic, slope = patches @ patches.T / 2, random.normal(size=size)
    line, nodes = np.linspace(-2, 2.5, 91), np.indices([91] * size).reshape(size, -1).T
    theta = line[nodes]
    away = theta - np.eye(size)[0]
    prior = stats.t.pdf(line, 3, scale=scale / np.sqrt(3))
    if not student:
        prior = stats.norm.pdf(line[:, None], 0, scale * np.sqrt([0.4, 6.4])) @ [0.9, 0.1]
    density = np.exp(-(away @ quadratic * away).sum(axis=1) / 2 - theta @ slope) * prior[
        nodes
    ].prod(axis=1)
    exact = density @ theta / density.sum()
    assert np.abs(exact).max() > 0.1
    sampled = sampled_mean(quadratic, slope, Sampler(student, scale, 20_000))
    np.testing.assert_allclose(sampled, exact, atol=0.015)


def test_the_step_is_stable_at_any_contrast():
    patches = np.random.default_rng(0).normal(size=(12, 30))
    for contrast in (1e2, 1e4, 1e8):
        mean = sampled_mean(contrast**2 * patches @ patches.T, np.ones(12), Sampler(True, 0.08, 48))
        np.testing.assert_allclose(mean, np.eye(12)[0], atol=0.01)


@pytest.mark.parametrize("spread", [0.1, 0.5, 2])
def test_the_oracle_inequality_holds_at_four_variances(spread):
    """E‖f - aggregate‖² ≤ min ‖f - P‖² + β log M, for estimators P independent of the noise."""
    random, count, pixels = np.random.default_rng(0), 15, 64
    truth, rows, weights = random.normal(0, 3, pixels), aligned_zeros(16, pixels), aligned_zeros(16)
    deviations = spread * np.geomspace(1, 20, count)[:, None]
    rows[:count] = truth + deviations * random.normal(size=(count, pixels))
    errors = []
    for _ in range(300):
        # The observation is the last row, and an endless distance keeps it out of the aggregate.
        rows[count] = truth + random.normal(size=pixels)
        weigh_singly(rows, count + 1, count, 1e30, 4.0, weights)
        errors.append(np.sum((weights @ rows - truth) ** 2))
    bound = ((rows[:count] - truth) ** 2).sum(axis=1).min() + 4 * np.log(count)
    assert (
        np.mean(errors)
        <= bound
        < np.sum((rows[:count].mean(axis=0) - truth) ** 2) + 4 * np.log(count)
    )


@pytest.mark.parametrize("prior", ["student", "mixture", "discrete"])
@pytest.mark.parametrize(
    ("shape", "axes"), [((48, 48), "YX"), ((8, 24, 24), "ZYX"), ((3, 32, 32), "SYX")]
)
def test_beats_any_blur(prior, shape, axes):
    noisy, truth = stripes(shape)
    result = nl.denoise(noisy, method=nl.PACBayes(prior), noise=20, axes=axes)
    assert error(result, truth) < 0.4 * best_blur_error(noisy, truth)


def test_repeats_for_any_threads_and_chunks():
    assert_repeats(nl.PACBayes(steps=4, preselected=16))


def test_the_seed_matters_by_about_the_sampling_error_which_more_steps_lower():
    noisy, _ = stripes((40, 40))
    short, long = nl.PACBayes(steps=8), nl.PACBayes(steps=128)
    first, second = (nl.denoise(noisy, method=short, noise=20, seed=seed) for seed in (0, 1))
    figure = nl.sampling_error(noisy, method=short, noise=20)
    assert 0.3 * figure < np.sqrt(error(first, second)) / 20 < 2 * figure
    assert nl.sampling_error(noisy, method=long, noise=20) < figure / 2
    assert nl.sampling_error(noisy, method=nl.PACBayes("discrete"), noise=20) == 0


def test_a_bright_neighbour_does_not_leak_into_the_dark():
    noisy = np.random.default_rng(0).normal(0, 1, (40, 60))
    noisy[:, 40:] += 6e4
    noisy[20, 10] += 6e4
    result = nl.denoise(noisy, method="pac_bayes", noise=1)
    assert np.abs(result - noisy).max() < 6
    assert result[:10, :30].std() < 0.4


def test_long_chains_stay_put_where_noise_is_clipped_away():
    clipped = np.random.default_rng(0).normal(-1, 1, (32, 32)).clip(0)
    assert nl.sampling_error(clipped, method=nl.PACBayes(steps=200), noise=1) < 0.03

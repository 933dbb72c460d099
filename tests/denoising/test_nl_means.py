import itertools

import numpy as np
import pytest
from denoising.averaging import assert_repeats, best_blur_error, error, stripes

import napari_nonlocal as nl

VARIATIONS = [
    {},
    {"form": "classic"},
    {"central_weight": "stein"},
    {"search_zone": "adaptive"},
    {"regression": "linear"},
    {"components": 8},
    {"tune_temperature": True},
]


def brute_force(image, method):
    """NL-means of (Z, Y, X, S) under unit noise, straight from its equations."""
    deep, classic = np.array([len(image) > 1, 1, 1]), method.form == "classic"
    half, radius = deep * (method.patch_size // 2), deep * (method.search_size // 2)
    margin = 2 * half + radius
    padded = np.pad(image.astype(float), [*zip(margin, margin, strict=True), (0, 0)], "symmetric")
    moves = np.array(list(itertools.product(*(range(-r, r + 1) for r in radius))))
    if not classic:
        moves = moves[((moves / (radius + 0.5)) ** 2).sum(axis=1) <= 1]
    own, written = ~moves.any(axis=1), half * (not classic)
    taper = np.einsum("i,j,k", *(np.kaiser(2 * h + 1, 2.3) for h in written))[..., None]
    spacing = np.round((2 * written + 1) * 2 / 3).astype(int)

    def around(centre, reach):
        return tuple(map(slice, centre + margin - reach, centre + margin + reach + 1))

    sums, cover = np.zeros_like(padded), np.zeros_like(padded)
    grid = zip(written, spacing, image.shape, strict=False)
    for centre in itertools.product(*(range(-(h // s) * s, n + h, s) for h, s, n in grid)):
        patches = np.array([padded[around(centre + move, half)] for move in moves])
        distances = ((patches - patches[own]) ** 2).sum(axis=(1, 2, 3, 4))
        distances[own] = 2 * patches[0].size
        if not classic:
            distances = np.maximum(distances - 2 * patches[0].size, 0)
        weights = np.exp(-distances / method.temperature)
        if not classic:
            weights *= 2 ** (-5 * ((moves / np.maximum(radius, 1)) ** 2).sum(axis=1))
        if method.central_weight == "best_match":
            weights[own] = max(weights[~own].max(), 0 if classic else 0.04)
        if method.search_zone == "adaptive":
            weights = within_agreeing_zone(weights, moves, patches[:, *half, 0])
        weights /= weights.sum()
        if method.regression == "linear":
            design = np.column_stack([np.ones(len(moves)), moves])
            normal = design.T * weights @ design + np.diag([0, 0.5, 0.5, 0.5])
            weights = np.linalg.solve(normal, design.T * weights)[0]
        mean = np.tensordot(weights, patches, 1)
        sums[around(centre, written)] += taper * (mean[*half] if classic else mean)
        cover[around(centre, written)] += taper
    inside = tuple(map(slice, margin, margin + image.shape[:3]))
    return sums[inside] / cover[inside]


def within_agreeing_zone(weights, moves, pixels):
    low, high, accepted = -np.inf, np.inf, None
    for reach in (1, 2, 4, 8):
        zone = weights * (np.abs(moves).max(axis=1) <= reach)
        mean, margin = zone @ pixels / zone.sum(), 3 * np.linalg.norm(zone) / zone.sum()
        if not low < mean < high:
            break
        low, high, accepted = max(low, mean - margin), min(high, mean + margin), zone
    return accepted


@pytest.mark.parametrize(
    ("shape", "patch", "search", "options"),
    [
        ((1, 13, 90, 1), 7, 11, {}),
        ((1, 14, 15, 1), 11, 5, {"central_weight": "stein"}),
        ((1, 11, 12, 3), 3, 7, {}),
        ((5, 7, 8, 1), 3, 5, {"regression": "linear"}),
        ((1, 9, 19, 1), 5, 9, {"form": "classic"}),
        (
            (1, 9, 9, 1),
            3,
            5,
            {"form": "classic", "central_weight": "stein", "regression": "linear"},
        ),
        ((1, 9, 19, 1), 1, 11, {"form": "classic", "search_zone": "adaptive"}),
    ],
)
def test_equals_its_equations(shape, patch, search, options):
    noisy = stripes(shape[:3])[0][..., None] / 30 + np.random.default_rng(1).normal(0, 0.7, shape)
    method = nl.NLMeans(patch, search, temperature=25, **options)
    image, axes = (noisy, "ZYXS") if shape[3] > 1 else (noisy[..., 0], "ZYX")
    result = nl.denoise(image, method=method, noise=1, axes=axes).reshape(shape)
    np.testing.assert_allclose(result, brute_force(noisy, method), atol=2e-3)


def test_a_full_basis_measures_the_distances_of_pixels():
    noisy, _ = stripes((30, 40))
    plain, rotated = (
        nl.denoise(noisy, method=nl.NLMeans(5, components=count), noise=20) for count in (0, 25)
    )
    np.testing.assert_allclose(rotated, plain, atol=0.05)


@pytest.mark.parametrize("options", VARIATIONS, ids=str)
@pytest.mark.parametrize(
    ("shape", "axes"), [((64, 64), "YX"), ((8, 28, 28), "ZYX"), ((3, 48, 48), "SYX")]
)
def test_beats_any_blur(options, shape, axes):
    noisy, truth = stripes(shape)
    result = nl.denoise(noisy, method=nl.NLMeans(**options), noise=20, axes=axes)
    assert error(result, truth) < (0.85 if options else 0.55) * best_blur_error(noisy, truth)


def test_the_risk_estimate_mends_a_bad_temperature():
    noisy, truth = stripes((96, 96))

    def error_at(temperature, tuned=False):
        method = nl.NLMeans(5, 9, temperature, tuned, "classic")
        return error(nl.denoise(noisy, method=method, noise=20), truth)

    assert error_at(2, tuned=True) < 1.2 * min(map(error_at, (2, 8, 16, 32, 64))) < error_at(2)


@pytest.mark.parametrize("options", [{}, {"components": 6, "search_zone": "adaptive"}], ids=str)
def test_repeats_for_any_threads_and_chunks(options):
    assert_repeats(nl.NLMeans(**options))
    assert_repeats(nl.NLMeans(**options), (26, 20, 20), "ZYX", (13, 7, 9))


@pytest.mark.parametrize("options", VARIATIONS, ids=str)
def test_tiny_images(options):
    for shape in [(1, 1), (1, 2), (2, 2), (5, 5), (1, 300), (40, 1), (2, 1, 3), (3, 4, 4)]:
        noisy = np.random.default_rng(0).normal(50, 1, shape)
        result = nl.denoise(noisy, method=nl.NLMeans(**options), noise=1, axes="ZYX"[-len(shape) :])
        assert result.shape == shape
        assert np.abs(result - 50).max() <= np.abs(noisy - 50).max() + 1e-4


@pytest.mark.parametrize("options", VARIATIONS[:5], ids=str)
def test_a_bright_neighbour_does_not_leak_into_the_dark(options):
    noisy = np.random.default_rng(0).normal(0, 1, (60, 90))
    noisy[:, 60:] += 1e6
    dark = nl.denoise(noisy, method=nl.NLMeans(**options), noise=1)[:, :60]
    assert np.abs(dark).max() < 4
    assert dark[:, :50].std() < 0.4


def test_neighbouring_frames_help_and_a_flash_stays_in_its_own():
    truth = np.tile(np.random.default_rng(0).normal(0, 5, (40, 40)), (5, 1, 1))
    truth[2, 10:20, 10:20] += 30
    noisy = truth + np.random.default_rng(1).normal(0, 1, truth.shape)
    apart, together = (
        nl.denoise(noisy, method=nl.NLMeans(time_radius=radius), noise=1, axes="TYX")
        for radius in (0, 2)
    )
    assert error(together, truth) < 0.5 * error(apart, truth)
    assert error(together[[0, -1]], truth[[0, -1]]) < 0.5
    assert np.abs((together - truth)[:, 10:20, 10:20].mean(axis=(1, 2))).max() < 0.3


def test_refuses_a_basis_of_huge_patches():
    with pytest.raises(ValueError, match="Lower patch_size"):
        nl.denoise(
            stripes((16, 16, 16))[0], method=nl.NLMeans(11, components=4), axes="ZYX", noise=1
        )

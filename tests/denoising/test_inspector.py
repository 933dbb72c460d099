import numpy as np
import pytest
from denoising.averaging import stripes

import napari_nonlocal as nl

PIXELWISE = [
    nl.Gaussian(1.3),
    nl.Bilateral(1.5, 2),
    nl.NLMeans(form="classic", search_zone="adaptive", regression="linear"),
]


@pytest.mark.parametrize("method", PIXELWISE, ids=lambda method: method.name)
@pytest.mark.parametrize(
    ("shape", "axes", "pixel"),
    [
        ((70, 70), "YX", (40, 33)),
        ((30, 30), "YX", (0, 29)),
        ((20, 2, 6, 22), "XCZY", (9, 1, 4, 12)),
        ((24, 24, 3), "YXS", (11, 5)),
    ],
)
def test_the_weights_give_the_denoised_pixel(method, shape, axes, pixel):
    noisy, options = stripes(shape)[0], {"method": method, "noise": 20, "axes": axes}
    found = nl.inspect_weights(noisy, pixel, **options)
    mean = np.tensordot(found.weights, noisy[found.region], len(pixel))
    np.testing.assert_allclose(mean, nl.denoise(noisy, **options)[pixel], rtol=1e-4)
    assert not found.weights[~found.zone].any()


@pytest.mark.parametrize("method", ["nl_means", "pac_bayes"])
def test_the_weights_follow_an_edge(method):
    noisy = np.random.default_rng(0).normal(0, 1, (60, 60)) + 20 * (np.arange(60) >= 30)
    found = nl.inspect_weights(noisy, (25, 30), method=method, noise=1)
    assert found.region == (slice(15, 36), slice(20, 41))
    assert found.patch[7:14, 7:14].all()
    assert found.patch.sum() == 49
    assert found.weights[:, 10].sum() == pytest.approx(1, abs=0.05)
    assert found.own_weight == found.weights[10, 10]
    assert 4 < found.effective_patches < 22


def test_an_adaptive_zone_stops_short_of_other_content():
    noisy = np.random.default_rng(0).normal(0, 1, (60, 60))
    noisy[14:17, 14:17] += 4
    method = nl.NLMeans(1, temperature=100, form="classic", search_zone="adaptive")
    spot, flat = (nl.inspect_weights(noisy, (at, at), method=method, noise=1) for at in (15, 45))
    assert (spot.zone.sum(), flat.zone.sum()) == (3**2, 21**2)


@pytest.mark.parametrize(
    ("pixel", "options", "message"),
    [
        ((5, 20), {}, "2 indices within"),
        ((5,), {}, "2 indices within"),
        ((5, np.nan), {}, "2 indices within"),
        ((5, 5), {"method": "nl_bayes"}, "Give one of nl_means"),
        ((5, 5), {"noise": 0}, "no noise"),
    ],
)
def test_refusals_name_the_cause(pixel, options, message):
    with pytest.raises(ValueError, match=message):
        nl.inspect_weights(stripes((20, 20))[0], pixel, **options)

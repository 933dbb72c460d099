import numpy as np
import pytest
from scipy import ndimage

from napari_nonlocal.core.stack import Stack
from napari_nonlocal.noise.fitting import fit_noise
from napari_nonlocal.noise.report import named_channels, report_noise
from napari_nonlocal.noise.residual import CHANCE, structure_share
from napari_nonlocal.samples import images

SAMPLE = images.nuclei((256, 256), photons=60)
RAW = SAMPLE.noisy
PATTERN = np.random.default_rng(0).normal(0, 3, 256).round()


def report(image, **options):
    return report_noise([image], fit_noise([image[None]])[0], **options)


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        (RAW, set()),
        (images.filaments((256, 256), photons=40).noisy, set()),
        (np.pad(RAW, ((0, 90), (0, 0))), set()),
        (np.random.default_rng(0).poisson((SAMPLE.truth - 100) / 100), set()),
        (RAW[:5, :5], set()),
        (RAW.clip(0, 220), {"saturated"}),
        (RAW.clip(102), {"clipped"}),
        (RAW + PATTERN, {"stripes"}),
        (RAW + PATTERN[:, None], {"stripes"}),
        (ndimage.gaussian_filter(RAW, 0.7), {"correlated"}),
        (RAW / 3, {"processed"}),
        (np.full((40, 40), 7), {"processed"}),
    ],
)
def test_findings(image, expected):
    assert set(report(image).findings) == expected


def test_stripes_are_named_and_sized():
    noise = np.random.default_rng(1).normal(0, 10, (256, 256)).round()
    text = report(noise + PATTERN).findings["stripes"]
    assert "rows" not in text
    assert int(text.partition("columns (")[2].partition("%")[0]) == pytest.approx(30, abs=5)


def test_the_curves_show_the_true_noise():
    found = report(RAW, hot_pixels=3)
    truth = SAMPLE.noise.variance(found.variance.places)
    assert np.median(found.variance.measured / truth) == pytest.approx(1, abs=0.1)
    assert found.spectrum.measured[2:] == pytest.approx(1, abs=0.2)
    assert found.findings["hot pixels"].startswith("3 pixels")


def test_planes_are_reported_apart_only_where_their_noise_differs():
    alike = np.stack([RAW, RAW.T])
    assert list(named_channels(Stack.of(alike))) == [""]
    assert list(named_channels(Stack.of(alike, "CYX"))) == ["Channel 0", "Channel 1"]
    assert list(named_channels(Stack.of(np.stack([RAW, 5 * RAW])))) == ["Image 0", "Image 1"]


def test_the_residual_shows_a_blur_but_not_the_truth():
    sample = images.spots((256, 256), photons=100)

    def share(result):
        volumes = (Stack.of(image).volumes()[0] for image in (sample.noisy, result))
        return structure_share(*volumes, (sample.noise,))

    assert share(sample.truth) < 1.5 * CHANCE
    assert share(ndimage.gaussian_filter(sample.noisy.astype(np.float32), 2)) > 10 * CHANCE

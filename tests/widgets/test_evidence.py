import numpy as np
import pytest
from skimage.metrics import peak_signal_noise_ratio

import napari_nonlocal as nl
from napari_nonlocal.samples import images
from napari_nonlocal.widgets.compare import ComparePanel
from napari_nonlocal.widgets.noise_report import NoiseReportPanel

SAMPLE = images.nuclei((128, 128), photons=40)


def test_the_noise_report_covers_each_channel(viewer, open_panel, press_run):
    channels = np.stack([SAMPLE.noisy, SAMPLE.noisy.clip(0, 170)])
    channels[1, 3, 3] = 170
    viewer.add_image(channels, axis_labels=("c", "y", "x"))
    panel = open_panel(NoiseReportPanel)
    press_run(panel)
    assert "looks raw" in panel.text.text()
    intensity, variance = panel.plot.figure.axes[0].lines[0].get_data()
    assert np.median(variance / SAMPLE.noise.variance(intensity)) == pytest.approx(1, abs=0.15)
    panel.channel.value = "Channel 1"
    assert "Saturated" in panel.text.text()
    assert "Hot pixels. 1 pixel" in panel.text.text()


@pytest.fixture
def compare(viewer, open_panel):
    viewer.add_image(SAMPLE.truth, name="truth")
    viewer.add_image(SAMPLE.noisy)
    panel = open_panel(ComparePanel)
    for name, box in panel.boxes.items():
        box.value = name in ("nl_means", "nl_bayes")
    return panel


def test_methods_are_scored_against_a_truth(compare, viewer, press_run):
    compare.truth.value = viewer.layers["truth"]
    press_run(compare)
    trials = {trial.title: trial for trial in compare.trials}
    assert list(trials) == ["Noisy", "NL-means", "NL-Bayes", "Truth"]
    result = nl.denoise(SAMPLE.noisy, method="nl_means")
    psnr = peak_signal_noise_ratio(SAMPLE.truth, result, data_range=np.ptp(SAMPLE.truth))
    assert trials["NL-means"].scores[0] == pytest.approx(psnr, abs=0.01)
    assert sum(len(axes.images) for axes in compare.gallery.canvas.figure.axes) == 4
    assert len(viewer.layers) == 2


def test_without_a_truth_the_error_is_estimated(compare, press_run):
    press_run(compare)
    noise = np.sqrt(np.mean((SAMPLE.noisy - SAMPLE.truth) ** 2))
    for trial in compare.trials[1:]:
        actual = np.sqrt(np.mean((trial.values - SAMPLE.truth) ** 2))
        assert trial.error == pytest.approx(actual, abs=0.12 * float(noise))
    assert "least error" in compare.status.text()

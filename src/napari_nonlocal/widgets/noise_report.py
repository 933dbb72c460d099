"""The "Noise report" widget."""

from __future__ import annotations

from typing import Any

import numpy as np
from magicgui.widgets import ComboBox
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.figure import Figure
from napari.utils.theme import get_theme
from numpy.typing import NDArray

from napari_nonlocal.core.stack import Stack, Volume
from napari_nonlocal.core.tiles import whole
from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.inpainting.hot_pixels import hot_pixel_map
from napari_nonlocal.noise.estimation import read_sample
from napari_nonlocal.noise.fitting import fit_noise
from napari_nonlocal.noise.report import NoiseReport, named_channels, report_noise
from napari_nonlocal.widgets.form import Note
from napari_nonlocal.widgets.image_choice import ImageChoice
from napari_nonlocal.widgets.panel import Panel, Task

_HOT_DEVIATIONS = 6.0
_ALL_CLEAR = "No saturation, hot pixels or stripes found, and the data looks raw."
_PLOT_HELP = (
    "Dots are measured in flat parts of the image, and the line is the model that denoising uses. "
    "Shot noise gives a straight line above, and independent pixels a flat one below, "
    "where dots above the line on the left are the specimen's own structure."
)


class NoiseReportPanel(Panel):
    """Plots an image's noise beside its model, and names what is wrong with the data."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Measure", "Measure the noise over the whole image.")
        self.image = self.form.add(ImageChoice(self, "The image to examine.", z_step=False))
        self.channel = self.form.add(ComboBox(tooltip="The channel to report on."), "Channel")
        self.text = self.form.add(Note())
        self.plot = self.form.add(FigureCanvasQTAgg(Figure(layout="constrained")))
        self.plot.setFixedHeight(340)
        self.plot.setToolTip(_PLOT_HELP)
        self.reports: dict[str, NoiseReport] = {}
        self.image.changed.connect(self._clear)
        self.channel.changed.connect(self._show_channel)
        self._clear()

    def prepare(self) -> Task:
        stack = self.image.stack()
        return Task(lambda progress: _measure(stack, progress), self._show, [self.image.layer])

    def _clear(self) -> None:
        self.cancel()
        self._show({})
        self.refresh()

    def _show(self, reports: dict[str, NoiseReport]) -> None:
        self.reports = reports
        with self.channel.changed.blocked():
            self.channel.choices = list(reports)
        self.form.show_row(self.channel, len(reports) > 1)
        self._show_channel()

    def _show_channel(self) -> None:
        report = self.reports.get(self.channel.value)
        self.plot.setVisible(report is not None and report.model.deviation > 0)
        if report is None:
            self.text.say("")
            return
        findings = [f"⚠ {kind.capitalize()}. {text}" for kind, text in report.findings.items()]
        self.text.say("\n\n".join([report.model.describe(), *(findings or [_ALL_CLEAR])]))
        _draw(self.plot.figure, report, get_theme(self.viewer.theme))
        self.plot.draw_idle()


def _measure(stack: Stack, progress: Progress) -> dict[str, NoiseReport]:
    channels = named_channels(stack)
    with start_workers(progress) as workers:
        hot = hot_pixel_map(stack, _HOT_DEVIATIONS, False, workers.part(0.7))
        reports = workers.part(0.3).map(lambda each: _reports(each, hot), channels.values())
    return {
        f"{name} {colour}".strip(): report
        for name, each in zip(channels, reports, strict=True)
        for colour, report in zip(
            ("Red", "Green", "Blue") if len(each) > 1 else ("",), each, strict=False
        )
    }


def _reports(volume: Volume, hot: NDArray[np.bool_]) -> list[NoiseReport]:
    # The map has one plane for all frames, slices and separate images.
    hot = np.broadcast_to(hot, volume.stack.data.shape)[
        volume.index(whole((1, 1, *volume.shape[2:])))
    ]
    counts = volume.arranged(hot).sum(axis=(1, 2, 3, 4))
    crops = read_sample(volume)
    return [
        report_noise([crop[colour] for crop in crops], model, counts[colour])
        for colour, model in enumerate(fit_noise(crops))
    ]


def _draw(figure: Figure, report: NoiseReport, theme: Any) -> None:
    ink, paper = theme.text.as_hex(), theme.background.as_hex()
    figure.clear()
    figure.set_facecolor(paper)
    labels = (("Intensity", "Noise variance"), ("Cycles per pixel", "Noise power"))
    for axes, curve, (across, up) in zip(
        figure.subplots(2), (report.variance, report.spectrum), labels, strict=True
    ):
        axes.plot(curve.places, curve.measured, "o", color="#4fa3e0", ms=3.5, label="measured")
        axes.plot(curve.places, curve.fitted, color="#f0a030", lw=1.5, label="model")
        axes.set_facecolor(paper)
        axes.set_xlabel(across, color=ink, size=8)
        axes.set_ylabel(up, color=ink, size=8)
        axes.tick_params(which="both", colors=ink, labelsize=7)
        axes.spines[:].set_color(ink)
        axes.spines[["top", "right"]].set_visible(False)
    upper, lower = figure.axes
    upper.set_ylim(bottom=0)
    lower.set_yscale("log")
    lower.update_datalim([(0, 0.1), (0.5, 10)])
    lower.autoscale_view()
    upper.legend(frameon=False, fontsize=8, labelcolor=ink)

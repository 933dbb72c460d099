"""What the Gaussian methods share: condition each patch on its known pixels, average, repeat."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import ndimage

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.vectors import LANES, load, store, whole_vectors
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.base import Fill, Gap, Values
from napari_nonlocal.inpainting.exemplar import Exemplar
from napari_nonlocal.inpainting.smooth import smooth_fill
from napari_nonlocal.patches.canvas import Canvas, Flat
from napari_nonlocal.patches.conditioning import (
    UNSEEN,
    Posterior,
    condition,
    draw,
    new_covariance,
    new_posterior,
)
from napari_nonlocal.patches.grouping import Indices
from napari_nonlocal.patches.groups import Sums, gather, patch_matrix, scatter
from napari_nonlocal.patches.layout import Layout, layout_on

MEAN, MOST_PROBABLE, DRAW = range(3)
_KINDS = {"mean": MEAN, "most_probable": MOST_PROBABLE, "draw": DRAW}
# Each pass moves only part of the way, since its models come from the pass before.
_OVERSHOOT = np.float32(1.6)
_FIRST_SLACK, _LAST_SLACK = 1.0, 0.1
# No estimate counts as surer than this variance.
_SUREST = np.float32(0.5)


ESTIMATE_HELP = (
    "The mean has the least error, and is smooth where it is unsure. The most probable patch "
    "is sharper. A draw adds plausible texture, which changes with the seed."
)


def iterations_setting(default: int) -> Any:
    help = "Rounds of refitting the models to the result. More take longer, and gain a little."
    return setting(default, help, low=1, high=40)


def grid_origin(turn: int, spacing: Sequence[int]) -> list[int]:
    """Each pass takes another grid of patches, so that none leaves its mark."""
    phases = (0.5, 0.37, 0.618, 0.41)
    return [round(turn * p * every) % every for p, every in zip(phases, spacing, strict=True)]


class Pass(NamedTuple):
    """The input of one pass, and its sums, all on one canvas."""

    guide: Flat
    """The current estimate."""
    observed: Flat
    noise: Flat
    """The variance of each observation, or `UNSEEN`."""
    normals: Flat
    smooth: Matrix
    """The covariance of a smooth field, to stand in for what a model has not seen."""
    slack: float
    """The variance by which pixels may miss their model. It falls from pass to pass."""
    kind: int
    with_variance: bool
    values: Sums
    weights: Sums
    variances: Sums


class Room(NamedTuple):
    """One thread's room. Fill `mean`, `adopt_model`, then `estimate_patch`."""

    covariance: Matrix
    mean: Flat
    diagonal: Flat
    posterior: Posterior
    values: Matrix
    noise: Matrix
    extra: Matrix


def new_room(layout: Layout) -> Room:
    mean, diagonal = np.zeros((2, layout.columns), np.float32)
    rows = (patch_matrix(1, layout) for _ in range(3))
    covariance, posterior = new_covariance(layout.columns), new_posterior(layout.columns)
    return Room(covariance, mean, diagonal, posterior, *rows)


@step
def adopt_model(covariance: Matrix, level: float, work: Pass, room: Room) -> None:
    """Make `level` times the covariance, with some slack, the room's."""
    for row in range(len(room.mean)):
        for lane in range(0, len(room.mean), LANES):
            at = (row, lane)
            widened = load(covariance, at) * level + load(work.smooth, at) * work.slack
            store(room.covariance, at, widened)
        room.diagonal[row] = room.covariance[row, row]


@step
def estimate_patch(place: Indices, layout: Layout, work: Pass, room: Room) -> None:
    """Add the estimate of one patch to the sums, each pixel weighted by its precision."""
    posterior, size = room.posterior, len(layout.pixels)
    gather(work.observed, layout, place, room.values)
    gather(work.noise, layout, place, room.noise)
    for lane in range(0, len(room.mean), LANES):
        store(posterior.mean, lane, load(room.mean, lane))
        store(posterior.variance, lane, load(room.diagonal, lane))
        store(room.noise, (0, lane), load(room.noise, (0, lane)) + work.slack)
    seen = condition(room.covariance, room.values[0], room.noise[0], size, posterior)
    for lane in range(0, len(room.mean), LANES):
        store(room.extra, (0, lane), max(load(posterior.variance, lane), 0))
    if work.kind == DRAW:
        gather(work.normals, layout, place, room.values)
        draw(room.covariance, room.values[0], room.noise[0], size, seen, posterior)
    if work.kind == MOST_PROBABLE:
        for pixel in range(size):
            at, variance = place[0] + layout.pixels[pixel], room.extra[0, pixel]
            weight = 1 / (variance + _SUREST)
            if weight > work.weights.values[at]:
                work.weights.values[at] = weight
                work.values.values[at] = weight * posterior.mean[pixel]
                work.variances.values[at] = weight * variance
        return
    for lane in range(0, len(room.mean), LANES):
        weights = 1 / (load(room.extra, (0, lane)) + _SUREST)
        store(room.noise, (0, lane), weights)
        store(room.values, (0, lane), weights * load(posterior.mean, lane))
        store(room.extra, (0, lane), weights * load(room.extra, (0, lane)))
    scatter(room.values, layout, place, 1.0, work.values)
    scatter(room.noise, layout, place, 1.0, work.weights)
    if work.with_variance:
        scatter(room.extra, layout, place, 1.0, work.variances)


@dataclass(frozen=True)
class Passes:
    """A gap on a canvas, with patches of one shape."""

    gap: Gap
    canvas: Canvas
    patch: tuple[int, ...]
    layout: Layout
    estimate: str
    slacks: Sequence[float]

    @classmethod
    def of(
        cls, gap: Gap, patch: Sequence[int], estimate: str, iterations: int, workers: Workers
    ) -> Passes:
        # Deep in a hole a smooth start gives no texture to model, and more passes would smooth it.
        if estimate != "mean" and Exemplar().suits(gap):
            gap, iterations = replace(gap, values=Exemplar().fill(gap, workers.part(0)).values), 1
        canvas, slacks = (
            Canvas(gap.values.shape),
            np.geomspace(_LAST_SLACK, _FIRST_SLACK, iterations),
        )
        layout = layout_on(canvas, patch)
        return cls(gap, canvas, tuple(patch), layout, estimate, slacks[::-1].tolist())

    def run(self, visit: Callable[[Pass, int, Workers], None], workers: Workers) -> Fill:
        """`visit` is given each pass and its number, and estimates the patches that are wanted."""
        gap, canvas, estimate, iterations = self.gap, self.canvas, self.estimate, len(self.slacks)
        smooth = smooth_covariance(len(gap.values), self.patch, gap.steps)
        guide, observed = canvas.filled(gap.values), canvas.filled(gap.values)
        variances = noise_variances(gap)
        noise = canvas.filled(np.where(gap.missing, UNSEEN, variances))
        # All that follows touches the wanted pixels alone, which may be few.
        places = np.flatnonzero(canvas.filled(np.broadcast_to(gap.wanted, gap.values.shape)))
        known = noise[places] < UNSEEN
        spare, normals, variance = canvas.zeros(1), observed, canvas.zeros()
        if estimate == "draw":
            normals = canvas.filled(gap.random().standard_normal(gap.values.shape, np.float32))
        for turn, slack in enumerate(self.slacks):
            last = turn == iterations - 1
            sums = (Sums(values, spare) for values in (canvas.zeros(), canvas.zeros(), variance))
            kind = _KINDS[estimate] if last else MEAN
            work = Pass(guide, observed, noise, normals, smooth, slack, kind, last, *sums)
            visit(work, turn, workers.part(1 / iterations))
            weights = work.weights.values[places]
            reached, weights = weights > 0, np.maximum(weights, 1e-30)
            change = (work.values.values[places] / weights - guide[places]) * reached
            guide[places] += change if last else change * np.where(known, 1, _OVERSHOOT)
        variance[places] /= weights
        values = canvas.view(guide)
        if gap.is_hole and estimate == "mean" and not reached.all():
            # Else the start would stay in the middle, with a step where the patches end.
            beyond = canvas.zeros()
            beyond[places] = ~reached & ~known
            values = smooth_fill(values, canvas.view(beyond)[0] > 0, gap.steps, workers.part(0))
        return Fill(values, canvas.view(variance))


def noise_variances(gap: Gap) -> Values:
    """At each pixel, judged from the intensity around it."""
    out = np.empty_like(gap.values)
    for colour, values, model in zip(out, gap.values, gap.noise, strict=True):
        colour[...] = model.variance(
            ndimage.uniform_filter(values, (1, 1, 5, 5)) if model.slope else 0
        )
    return out


def smooth_covariance(colours: int, patch: Sequence[int], steps: Sequence[float]) -> Matrix:
    """Of patches of a smooth random field with unit variance, and colours that vary together."""
    places = np.indices(patch).reshape(4, -1).T * np.asarray(steps) / 3
    apart = np.linalg.norm(places[:, None] - places, axis=-1)
    spatial = 0.97 * (1 + apart) * np.exp(-apart) + 0.03 * np.exp(-3 * apart)
    matrix = np.kron(0.9 + 0.1 * np.eye(colours), spatial)
    padded = new_covariance(whole_vectors(len(matrix)))
    padded[: len(matrix), : len(matrix)] = matrix
    return padded

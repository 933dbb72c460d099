"""Inpainting under a mixture of Gaussians: what tree_prior, ple and epll share.

Each patch of the current estimate picks its Gaussian, which is conditioned on its known pixels.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import LANES, aligned_zeros, load, splat, store
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.colour import mixed
from napari_nonlocal.inpainting.base import Fill, Gap, patch_shares
from napari_nonlocal.inpainting.passes import (
    Pass,
    Passes,
    Room,
    adopt_model,
    estimate_patch,
    grid_origin,
    new_room,
)
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.patches.canvas import Flat
from napari_nonlocal.patches.grouping import Indices
from napari_nonlocal.patches.layout import Layout
from napari_nonlocal.patches.sweep import sweep
from napari_nonlocal.tree.estimation import Patches, cut_patches
from napari_nonlocal.tree.mixture import LEVELS, Matrices, Mixture, mean_projector
from napari_nonlocal.tree.patch_model import PatchModel
from napari_nonlocal.tree.selection import select

_LEARNING_PATCHES = 6000
# The variance that ties a missing pixel to its estimate, for each squared unit of slack.
_TIE = 100.0


@dataclass(frozen=True)
class MixtureFill:
    mixture: Mixture
    estimate: str
    iterations: int
    stride: int
    relearns: bool = False
    """Whether the patterns are refitted to the current estimate before each pass."""
    tied: bool = False
    """Whether missing pixels are held ever closer to the current estimate."""

    def fill(self, gap: Gap, workers: Workers) -> Fill:
        colours = len(gap.values)
        if self.mixture.patch[0] == colours:
            return self._fill(gap, workers)
        # Grey patterns serve each of the colours' principal components.
        basis = np.linalg.eigh(hues(gap))[1].T
        noise = (NoiseModel(intercept=np.mean([model.variance(0) for model in gap.noise])),)
        fills = [
            self._fill(
                replace(gap, values=mixed(row, gap.values), noise=noise), workers.part(1 / colours)
            )
            for row in basis[:, None]
        ]
        values = mixed(basis.T, np.concatenate([fill.values for fill in fills]))
        variances = [fill.variance for fill in fills if fill.variance is not None]
        return Fill(values, mixed(basis.T**2, np.concatenate(variances)) if variances else None)

    def _fill(self, gap: Gap, workers: Workers) -> Fill:
        mixture = self.mixture.cropped(gap.missing.shape[1:])
        patch = (1, *mixture.patch[1:])
        passes = Passes.of(gap, patch, self.estimate, self.iterations, workers)
        canvas, layout = passes.canvas, passes.layout
        # A patch with nothing known would only blur the start, unless it is to invent texture.
        useful = (patch_shares(~gap.missing, patch) > 0) | (gap.is_hole and self.estimate == "draw")
        wanted = canvas.filled((patch_shares(gap.wanted, patch) * useful)[None]) > 0
        model = PatchModel.of(mixture, (NoiseModel.white(1),) * len(gap.values), Workers())
        spacing = np.minimum(patch, self.stride).tolist()
        if self.relearns:
            corners = gap.random().integers(0, np.add(layout.last, 1), (_LEARNING_PATCHES, 4))
            sample = np.unique(corners @ layout.strides)
        if self.tied:
            unseen = np.flatnonzero(canvas.filled(np.broadcast_to(gap.missing, gap.values.shape)))
        noise = np.mean([each.variance(0) for each in gap.noise])
        selector, covariances = model.selector(), _with_free_means(mixture, layout)

        def visit(work: Pass, turn: int, share: Workers) -> None:
            nonlocal model, selector, covariances
            doubt = np.float32(work.slack + noise)

            def cut(places: Indices) -> Patches:
                deviations = np.full(len(places), np.sqrt(doubt))
                return cut_patches(work.guide, layout, places, deviations, Workers())

            def estimate(places: Indices) -> None:
                if len(places := places[wanted[places]]):
                    patches = cut(places)
                    nodes, levels = select(selector, patches.rows, Workers())
                    models = _Models(covariances, nodes, LEVELS[levels] * doubt)
                    means = patches.means, patches.colours
                    _estimate_patches(places, models, *means, layout, work, new_room(layout))

            if self.relearns:
                model = model.relearned(cut(sample).rows, share.part(0))
                selector, covariances = model.selector(), _with_free_means(model.mixture, layout)
            if self.tied:
                work.observed[unseen], work.noise[unseen] = work.guide[unseen], _TIE * work.slack**2
            sweep(estimate, canvas, grid_origin(turn, spacing), patch, spacing, (0,) * 4, share)

        fill = passes.run(visit, workers)
        # Tied to a guess, a patch's variance no longer tells its error.
        return Fill(fill.values) if self.tied else fill


def hues(gap: Gap) -> np.ndarray:
    """The covariance between the colours of a gap's detail, with a trace of 1."""
    slopes = np.diff(gap.values).reshape(len(gap.values), -1)
    covariance = slopes @ slopes.T + 1e-6 * np.eye(len(slopes))
    return covariance / np.trace(covariance)


def _with_free_means(mixture: Mixture, layout: Layout) -> Matrices:
    """The patterns' covariances, padded. A patch's mean is a guess too, and may move."""
    size = len(layout.pixels)
    padded = aligned_zeros(len(mixture.covariances), layout.columns, layout.columns)
    padded[:, :size, :size] = mixture.covariances
    padded[:, :size, :size] += (size * mean_projector(mixture.patch)).astype(np.float32)
    return padded


class _Models(NamedTuple):
    covariances: Matrices
    nodes: Indices
    levels: Flat


@step
def _estimate_patches(
    places: Indices,
    models: _Models,
    means: Matrix,
    colours: Matrix,
    layout: Layout,
    work: Pass,
    room: Room,
) -> None:
    for patch in range(len(places)):
        for lane in range(0, len(room.mean), LANES):
            mean = splat(0)
            for colour in range(len(colours)):
                mean += load(colours, (colour, lane)) * means[patch, colour]
            store(room.mean, lane, mean)
        adopt_model(models.covariances[models.nodes[patch]], models.levels[patch], work, room)
        estimate_patch(places[patch : patch + 1], layout, work, room)

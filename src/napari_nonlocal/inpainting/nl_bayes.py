"""Local Gaussian models of similar patches, conditioned on the known pixels and iterated."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from napari_nonlocal.core.algebra import Matrix, symmetric_product
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.vectors import load, store
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.base import Fill, Gap, Inpainter, patch_shares, time_radius_setting
from napari_nonlocal.inpainting.passes import (
    ESTIMATE_HELP,
    Pass,
    Passes,
    Room,
    adopt_model,
    estimate_patch,
    grid_origin,
    iterations_setting,
    new_room,
)
from napari_nonlocal.patches.canvas import Flat
from napari_nonlocal.patches.grouping import Indices
from napari_nonlocal.patches.groups import centre, gather, patch_matrix
from napari_nonlocal.patches.layout import WIDEST, Layout, shrunk
from napari_nonlocal.patches.matching import (
    Search,
    add_distances,
    new_search,
    open_window,
    select_nearest,
)
from napari_nonlocal.patches.sweep import sweep

# How much further away a patch counts if all of it is missing.
_MISSING_PENALTY = np.float32(4)


@dataclass(frozen=True)
class InpaintNLBayes(Inpainter):
    """Predicts missing pixels from a Gaussian model of the similar patches nearby.

    Good for sparse scans, scratches and lost slices.
    """

    name = "nl_bayes"
    title = "NL-Bayes"

    estimate: Literal["mean", "most_probable", "draw"] = setting("mean", ESTIMATE_HELP)
    patch_size: int | None = setting(
        None, "The width of a patch in pixels. Larger ones bridge wider gaps.", low=3, high=WIDEST
    )
    search_size: int | None = setting(
        None,
        "The width of the window in which similar patches are sought. Larger ones take longer.",
        low=7,
        high=63,
        odd=True,
    )
    iterations: int = iterations_setting(8)
    time_radius: int = time_radius_setting()

    def fill(self, gap: Gap, workers: Workers) -> Fill:
        patch, radius = self._shapes(gap)
        passes = Passes.of(gap, patch, self.estimate, self.iterations, workers)
        canvas, layout = passes.canvas, passes.layout
        missing, wanted = (patch_shares(mask, patch) for mask in (gap.missing, gap.wanted))
        # Where most of each patch is missing, estimates are cheap beside models, so all share one.
        shared = bool(missing[wanted > 0].mean() > 0.5)
        spacing = [max(round(side / 2.4), 1) for side in patch]
        if shared:
            spacing = [*(max(side - 1, 1) for side in patch[:2]), *patch[2:]]
        penalties = canvas.filled(1 + _MISSING_PENALTY * missing[None])
        models = _Models(penalties, canvas.filled(wanted[None]), shared)
        size = 64 if layout.columns <= 64 else 96

        def visit(work: Pass, turn: int, share: Workers) -> None:
            def estimate(references: Indices) -> None:
                if len(references := references[models.wanted[references] > 0]):
                    members = np.zeros(size, np.intp)
                    group = _Group(new_search(radius), members, patch_matrix(size, layout))
                    _estimate_groups(references, models, layout, work, group, new_room(layout))

            reach = radius if shared else (0, 0, 0, 0)
            sweep(estimate, canvas, grid_origin(turn, spacing), patch, spacing, reach, share)

        return passes.run(visit, workers)

    def _shapes(self, gap: Gap) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """A patch of some 64 to 100 values, and the search's radius, along (T, Z, Y, X)."""
        colours, frames, slices = gap.values.shape[:3]
        duration = min(frames, 3)
        depth = min(slices, 2 if frames > 1 else 3)
        values = 64 if colours * duration * depth == 1 else 108 if colours > 1 else 80
        width = self.patch_size or max(math.isqrt(values // (colours * duration * depth)), 3)
        reach = self.search_size // 2 if self.search_size else 15 if duration * depth == 1 else 7
        radius = ((self.time_radius or 3) * (frames > 1), (3 - (frames > 1) * 2) * (slices > 1))
        return shrunk((duration, depth, width, width), gap.missing.shape), (*radius, reach, reach)


class _Models(NamedTuple):
    """How the models are made."""

    penalties: Flat
    """A factor on the distance to each patch, so that models rest on pixels that were seen."""
    wanted: Flat
    """Above 0 for each patch with a pixel to estimate."""
    shared: bool
    """Whether a model serves its whole group, or its reference alone."""


class _Group(NamedTuple):
    search: Search
    members: Indices
    patches: Matrix


@step
def _estimate_groups(
    references: Indices, models: _Models, layout: Layout, work: Pass, group: _Group, room: Room
) -> None:
    search, members = group.search, group.members
    for number in range(len(references)):
        reference = references[number]
        runs, candidates = open_window(layout, search, reference)
        add_distances(work.guide, layout, reference, search.starts, search.distances, runs)
        for run in range(runs):
            penalties = max(load(models.penalties, search.starts[run]), 1)
            store(search.distances, (run, 0), load(search.distances, (run, 0)) * penalties)
        count = min(len(members), candidates)
        select_nearest(search.starts, search.distances, runs, members, count)
        gather(work.guide, layout, members[:count], group.patches)
        centre(group.patches, count, room.mean)
        symmetric_product(group.patches[:count], group.patches, 1 / count, 0.0, room.covariance)
        adopt_model(room.covariance, 1.0, work, room)
        served = members[:count] if models.shared else references[number : number + 1]
        for member in range(len(served)):
            if models.wanted[served[member]] > 0:
                estimate_patch(served[member : member + 1], layout, work, room)

"""PAC-Bayesian aggregation of patches (Salmon and Le Pennec 2009)."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.vectors import aligned_zeros, whole_vectors
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Denoiser, Scene, Values
from napari_nonlocal.denoising.langevin import Sampler
from napari_nonlocal.denoising.means_filter import MeansFilter, guide_of, is_skewed
from napari_nonlocal.denoising.nl_means import (
    NLMeans,
    patch_shape,
    patch_size_setting,
    search_radius,
    search_size_setting,
)
from napari_nonlocal.denoising.pac_bayes_kernel import Images, Posterior, aggregate, new_room
from napari_nonlocal.denoising.scales import keep_means
from napari_nonlocal.denoising.weights import Candidates
from napari_nonlocal.patches.canvas import Canvas
from napari_nonlocal.patches.grouping import Group, Grouping, Indices
from napari_nonlocal.patches.groups import Sums, average, new_sums, patch_matrix
from napari_nonlocal.patches.layout import Layout, layout_on
from napari_nonlocal.patches.matching import new_search

# Small enough to cancel promptly.
_WORK_A_CALL = 200_000_000
# Odd multipliers, which spread a seed and a place over all the bits of a stream's first state.
_MIXERS = np.random.SeedSequence(0).generate_state(5, np.uint64).view(np.int64) | 1


@dataclass(frozen=True)
class PACBayes(Denoiser):
    """Averages all combinations of similar patches, weighted by their estimated error."""

    name = "pac_bayes"
    title = "PAC-Bayes"

    weight_prior: Literal["student", "mixture", "discrete"] = setting(
        "student",
        "The prior on the patches' weights. Student and the Gaussian mixture favour combinations "
        "of few patches. Discrete allows only single ones, which gives NL-means.",
    )
    patch_size: int | None = patch_size_setting(3, 7)
    search_size: int | None = search_size_setting()
    preselected: int = setting(
        32, "How many of the window's most similar patches are combined.", low=2, high=128
    )
    temperature: float | None = setting(
        None,
        "β in the weight exp(-error / β), in multiples of the noise's variance. Higher is "
        "smoother. By default it is 4, and follows the patch size for the discrete prior.",
        low=0.01,
        high=1e5,
    )
    prior_scale: float = setting(
        0.08,
        "How far the prior lets a patch's weight stray. Larger keeps more detail and more noise.",
        low=0.001,
        high=1,
    )
    steps: int = setting(
        48,
        "The length of each Langevin chain. More take longer, and lower the sampling error.",
        low=4,
        high=10_000,
    )

    def fit(self, scene: Scene, workers: Workers) -> AggregateFilter:
        patch, discrete = patch_shape(self.patch_size, scene), self.weight_prior == "discrete"
        spacing = tuple(max(length // 2, min(length, 2)) for length in patch)
        radius = (0, *search_radius(self.search_size, scene))
        grouping = Grouping(patch, spacing, radius, self.preselected, 0.02).fitted_to(scene.shape)
        pixels = len(scene.noise) * math.prod(grouping.patch)
        posterior = Posterior(
            self.temperature or 4 * math.sqrt(pixels if discrete else 1),
            discrete,
            Sampler(self.weight_prior == "student", self.prior_scale, self.steps),
        )
        return AggregateFilter(grouping, posterior, NLMeans().fit(scene, workers), scene.seed)


@dataclass(frozen=True)
class AggregateFilter:
    grouping: Grouping
    posterior: Posterior
    pilot: MeansFilter
    """Preselecting on the noisy image would pick the patches whose noise is most alike."""
    seed: int

    @property
    def halo(self) -> tuple[int, ...]:
        sides = zip(self.grouping.radius, self.grouping.patch, self.pilot.halo, strict=True)
        return tuple(reach + size - 1 + more for reach, size, more in sides)

    def apply(self, block: Block, workers: Workers) -> Values:
        canvas = Canvas(block.values.shape)
        images = self._images(block, canvas, workers.part(0.05))
        at_once = _WORK_A_CALL // (self.posterior.sampler.steps * self.grouping.members**2) + 1

        def visit(references: Indices, layout: Layout, group: Group, sums: Sums) -> None:
            room = new_room(group)
            for first in range(0, len(references), at_once):
                batch = references[first : first + at_once]
                streams = self._streams(batch, canvas, block.origin)
                aggregate(images, layout, batch, streams, self.posterior, group, room, sums)
                workers.advance(0)

        sums, layout = self.grouping.run(visit, canvas, block.origin, workers.part(0.95))
        out = canvas.view(average(sums, canvas, layout))
        return keep_means(out, block) if is_skewed(self.pilot.models) else out

    def candidates(self, block: Block, voxel: tuple[int, ...]) -> Candidates:
        canvas, patch = Canvas(block.values.shape), self.grouping.patch
        layout, half = layout_on(canvas, patch), np.array(patch) // 2
        corner = np.clip(np.array(voxel) - half, 0, layout.last)
        reference, members = np.array([corner @ layout.strides]), self.grouping.members
        search = new_search(self.grouping.radius, self.grouping.locality)
        guide, noisy = (patch_matrix(whole_vectors(members), layout) for _ in range(2))
        group = Group(
            search, np.zeros(members, np.intp), guide, noisy, aligned_zeros(layout.columns)
        )
        room, streams = new_room(group), self._streams(reference, canvas, block.origin)
        images = self._images(block, canvas, Workers())
        count = aggregate(
            images, layout, reference, streams, self.posterior, group, room, new_sums(canvas)
        )
        radius = np.array(self.grouping.radius)
        corners = np.argwhere(np.ones(2 * radius + 1)) - radius + corner
        corners = corners[((corners >= 0) & (corners <= layout.last)).all(axis=1)]
        weights = np.zeros(len(corners), np.float32)
        chosen = np.searchsorted(corners @ layout.strides, group.members[:count])
        weights[chosen] = room.weights[:count]
        return Candidates(corners + half, weights, patch, tuple(corner + half))

    def _images(self, block: Block, canvas: Canvas, workers: Workers) -> Images:
        guide = guide_of(block.values, self.pilot.models, workers)
        pilot = self.pilot.averaged(Block(guide, block.origin), guide, workers)
        return Images._make(map(canvas.filled, (block.values, guide, pilot)))

    def _streams(self, references: Indices, canvas: Canvas, origin: Sequence[int]) -> Indices:
        """Each reference's random stream follows from its place in the image, not in the block."""
        places = np.transpose(np.unravel_index(references, canvas.padded_shape[1:])) + origin
        return np.insert(places, 0, self.seed % 2**63, axis=1) @ _MIXERS

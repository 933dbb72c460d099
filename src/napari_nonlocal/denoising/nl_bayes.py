"""NL-Bayes (Lebrun, Buades and Morel 2013), under the full noise model and at two scales."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from napari_nonlocal.core.settings import setting
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Denoiser, Scene, Values, time_radius_setting
from napari_nonlocal.denoising.bayes_estimate import second_pass
from napari_nonlocal.denoising.bayes_pilot import first_pass
from napari_nonlocal.denoising.colour import colour_basis, mixed
from napari_nonlocal.denoising.scales import keep_means
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.noise.whitening import is_plain, whiten
from napari_nonlocal.patches.canvas import Canvas, Flat
from napari_nonlocal.patches.gaussian import PatchNoise, patch_noise
from napari_nonlocal.patches.grouping import Grouping
from napari_nonlocal.patches.layout import WIDEST, depth_ratio
from napari_nonlocal.patches.pyramid import halved, halved_noise, halved_origin, merged, scales_of


@dataclass(frozen=True)
class NLBayes(Denoiser):
    """Fits a Gaussian model to each group of similar patches, and estimates the patches from it."""

    name = "nl_bayes"
    title = "NL-Bayes"

    patch_size: int | None = setting(
        None, "The width of a patch in pixels. Larger ones smooth more.", low=2, high=WIDEST
    )
    search_size: int | None = setting(
        None,
        "The width of the window in which similar patches are sought. Larger ones take longer.",
        low=3,
        high=63,
        odd=True,
    )
    group_size: int | None = setting(
        None, "How many similar patches a model is fitted to.", low=8, high=128
    )
    overlap: float = setting(
        1.0,
        "How densely groups are laid. Twice as dense takes four times as long, and gains a little.",
        low=1,
        high=4,
    )
    time_radius: int = time_radius_setting()

    def fit(self, scene: Scene, workers: Workers) -> BayesFilter:
        basis = colour_basis(scene)
        first, second = self._groupings(scene)
        fine = BayesScale.of(first, second, scene.shape, scene.noise, basis)
        workers.advance()
        if scales_of(scene.shape) == 1:
            return BayesFilter(fine, None)
        # The same window, in the image's pixels.
        radius = (*first.radius[:2], *[max(first.radius[3] // 2, 1)] * 2)
        coarse = BayesScale.of(
            replace(first, radius=radius),
            replace(second, radius=radius),
            (*scene.shape[:2], *(length // 2 for length in scene.shape[2:])),
            tuple(model.amplified(share**0.5) for model, share in map(halved_noise, scene.noise)),
            basis,
        )
        return BayesFilter(fine, coarse)

    def _groupings(self, scene: Scene) -> tuple[Grouping, Grouping]:
        """The second pass's patches fill whole vectors: 32 values in 2D, and otherwise 48."""
        colour, ratio = len(scene.noise) > 1, depth_ratio(scene.spacing)
        if scene.shape[1] == 1:
            wide, radius, members = (1, 8, 8), (0, 11, 15), 32
            patch, spacing = ((1, 4, 4),) * 2 if colour else ((1, 5, 6), (1, 6, 7))
        else:
            near = ratio > 0.3
            wide, radius, members = (3 if near else 2, 6, 6), (1 + near, 7, 7), 64
            patch = spacing = (2, 3, 3) if colour else (3, 4, 4) if near else (2, 4, 6)
        if width := self.patch_size:
            wide, patch = (wide[0], width, width), (patch[0], width, width)
            spacing = patch
        if self.search_size:
            radius = (radius[0], self.search_size // 2, self.search_size // 2)

        def grouping(
            patch: Sequence[int], spacing: Sequence[int], members: int, locality: float
        ) -> Grouping:
            steps = (1, *(max(round(every / self.overlap), 1) for every in spacing))
            reach = (self.time_radius, *radius)
            return Grouping((1, *patch), steps, reach, self.group_size or members, locality)

        return grouping(wide, wide, members, 0.2), grouping(
            patch, spacing, 64 if colour else members, 0.02
        )


@dataclass(frozen=True)
class BayesScale:
    """Both passes, at one resolution."""

    first: Grouping
    second: Grouping
    models: tuple[NoiseModel, ...]
    noise: PatchNoise
    basis: Values | None
    """For RGB, the colours in which the first pass runs, each by itself."""

    @classmethod
    def of(
        cls,
        first: Grouping,
        second: Grouping,
        shape: Sequence[int],
        models: tuple[NoiseModel, ...],
        basis: Values | None,
    ) -> BayesScale:
        first, second = first.fitted_to(shape), second.fitted_to(shape)
        return cls(first, second, models, patch_noise(models, second.patch), basis)

    def estimates(self, block: Block, workers: Workers) -> tuple[Values, Values]:
        """The results of the first pass and of the second."""
        canvas = Canvas(block.values.shape)
        noisy = canvas.filled(block.values)
        pilot = self._pilot(noisy, canvas, block.origin, workers.part(0.5))
        final = second_pass(
            noisy, pilot, canvas, block.origin, self.second, self.noise, workers.part(0.5)
        )
        return canvas.view(pilot), canvas.view(final)

    def _pilot(self, noisy: Flat, canvas: Canvas, origin: Sequence[int], workers: Workers) -> Flat:
        whitened, threshold = noisy, 0.98 if self.first.patch[1] == 1 else 0.92
        if is_plain(self.models):
            threshold *= self.models[0].deviation ** 2
        else:
            whitened = canvas.zeros()
            whiten(canvas.view(noisy), self.models, canvas.view(whitened), workers.part(0))
        if self.basis is None:
            return first_pass(noisy, whitened, canvas, origin, self.first, threshold, workers)
        grey, share = Canvas((1, *canvas.shape[1:])), workers.part(1 / len(self.basis))
        components = []
        for row in self.basis[:, None]:
            pair = (grey.filled(mixed(row, canvas.view(each))) for each in (noisy, whitened))
            pilot = first_pass(next(pair), next(pair), grey, origin, self.first, threshold, share)
            components.append(grey.view(pilot))
        return canvas.filled(mixed(np.linalg.inv(self.basis), np.concatenate(components)))


@dataclass(frozen=True)
class BayesFilter:
    """Patches leave blotches of noise wider than themselves, which the coarse scale removes."""

    fine: BayesScale
    coarse: BayesScale | None
    takes_frames = True

    @property
    def halo(self) -> tuple[int, ...]:
        first = self.fine.first
        frames, slices, *lateral = (
            r + p - 1 for r, p in zip(first.radius, first.patch, strict=True)
        )
        # Short of the passes' full reach, whose far end moves results by under 1% of the noise.
        if slices:
            return (2 * frames, 2 * slices, *(reach + 8 for reach in lateral))
        return (2 * frames, 0, *(2 * reach + 4 for reach in lateral))

    def apply(self, block: Block, workers: Workers) -> Values:
        if self.coarse is None:
            return keep_means(self.fine.estimates(block, workers)[1], block)
        fine, coarse = self.estimates(block, workers)
        return merged(fine[1], coarse[1], block.origin)

    def estimates(self, block: Block, workers: Workers) -> list[tuple[Values, Values]]:
        """Each scale's two passes. The scales run side by side, to fill each other's waits."""

        def run(scale: BayesScale) -> tuple[Values, Values]:
            if scale is self.fine:
                return scale.estimates(block, workers.part(0.8 if self.coarse else 1))
            small = Block(halved(block.values, block.origin), halved_origin(block.origin))
            pilot, final = scale.estimates(small, workers.part(0.2))
            return pilot, keep_means(final, small, halvings=3)

        return workers.part(0).map(run, filter(None, (self.fine, self.coarse)))

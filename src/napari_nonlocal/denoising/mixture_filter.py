"""Denoising with a mixture of Gaussians, coarse to fine: what tree_prior, ple and epll share."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Block, Scene, Values
from napari_nonlocal.denoising.colour import colour_basis, mixed
from napari_nonlocal.noise.model import NoiseModel
from napari_nonlocal.patches import pyramid
from napari_nonlocal.patches.canvas import Canvas
from napari_nonlocal.patches.layout import layout_on
from napari_nonlocal.tree.estimation import cut_patches, estimate_image
from napari_nonlocal.tree.mixture import Mixture
from napari_nonlocal.tree.patch_model import PatchModel
from napari_nonlocal.tree.prior import resolve_prior

Adapt = Callable[[PatchModel, Matrix, Workers], PatchModel]
"""One step that brings a model closer to a sample of noisy patches."""

_SAMPLE_VOXELS = 2**19


@dataclass(frozen=True)
class Part:
    """The colours that are filtered together: all of them, or one decorrelated channel."""

    mixing: NDArray[np.float32]
    """(its colours, the image's colours)"""
    noise: tuple[NoiseModel, ...]
    """Of the image's colours."""
    patch: tuple[int, ...]
    variance_shares: tuple[float, ...]
    """For each scale, how much of the noise's variance is left at it."""

    def scales(self, block: Block) -> Iterator[tuple[Values, Values, tuple[int, ...]]]:
        """From fine to coarse: the values, the noise's deviation in each patch, and the origin."""
        values, origin = mixed(self.mixing, block.values), block.origin
        shares = (self.mixing**2).sum(axis=0) / (self.mixing**2).sum()
        slopes = shares * [model.slope for model in self.noise]
        intercept = float(shares @ [model.intercept for model in self.noise])
        floor = float(shares @ [model.floor for model in self.noise])
        # The line is averaged over a patch before its floor applies, as single pixels are noisy.
        line = mixed(slopes[None], block.values)[0] if slopes.any() else np.zeros(1, np.float32)
        size = (1, *self.patch[1:])
        for scale, share in enumerate(self.variance_shares):
            if scale:
                values = pyramid.halved(values, origin)
                line = pyramid.halved(line, origin) if slopes.any() else line
                origin = pyramid.halved_origin(origin)
            mean = line
            if slopes.any():
                mean = ndimage.uniform_filter(line, size, origin=[-(side // 2) for side in size])
            deviations = np.sqrt(share * np.maximum(mean + intercept, floor))
            yield values, np.broadcast_to(deviations, values.shape[1:]), origin


@dataclass(frozen=True)
class MixtureFilter:
    parts: tuple[Part, ...]
    models: tuple[tuple[PatchModel, ...], ...]
    """By part and scale."""
    stride: int
    couplings: tuple[float, ...]
    """The β of each step of half-quadratic splitting. One step at 1 is the plain estimate."""

    @property
    def halo(self) -> tuple[int, ...]:
        # The influence of a pixel fades long before the full reach of all steps and scales.
        steps = min(len(self.couplings), 3)
        return 0, (self.parts[0].patch[1] - 1) * steps, 48, 48

    def apply(self, block: Block, workers: Workers) -> Values:
        each = workers.part(1 / len(self.parts))
        results = [
            self._coarse_to_fine(part, models, block, each)
            for part, models in zip(self.parts, self.models, strict=True)
        ]
        mixing = np.concatenate([part.mixing for part in self.parts])
        return mixed(np.linalg.inv(mixing), np.concatenate(results))

    def _coarse_to_fine(
        self, part: Part, models: Sequence[PatchModel], block: Block, workers: Workers
    ) -> Values:
        costs = np.array([len(self.couplings), *0.25 ** np.arange(1, len(models))])
        scales, result = list(part.scales(block)), None
        for scale in range(len(models) - 1, -1, -1):
            noisy, deviations, origin = scales.pop()
            # Further steps would only flatten the broad structure that coarse scales are to keep.
            couplings = self.couplings[: 1 if scale else None]
            share = workers.part(costs[scale] / costs.sum() / len(couplings))
            current = noisy
            for turn, coupling in enumerate(couplings):
                # Each step takes another grid of patches, so that none leaves its mark.
                moved = np.add(origin, (0, turn, turn + turn // 2, turn)).tolist()
                clean = estimate_image(
                    models[scale], current, deviations, moved, self.stride, 1 / coupling, share
                )
                if turn + 1 < len(couplings):
                    current = clean + (noisy - clean) * np.float32(1 / (1 + coupling))
            result = clean if result is None else pyramid.merged(clean, result, origin)
        assert result is not None
        return result


def fit_prior(
    scene: Scene, stride: int, couplings: Sequence[float], workers: Workers
) -> MixtureFilter:
    """The filter of the scene's prior, with its patterns as frequent as they are in this image."""
    prior = resolve_prior(scene.prior)
    prior.check_suits(len(scene.noise), scene.shape[1], scene.spacing)
    mixture = prior.mixture.cropped(scene.shape[1:])
    if prior.channels > 1:
        mixture = mixture.recoloured([1 / unit for unit in scene.units])
    parts, models = fit_mixture(scene, mixture, [PatchModel.reweighted] * 2, 8000, workers)
    return MixtureFilter(parts, models, stride, tuple(couplings))


def fit_mixture(
    scene: Scene, mixture: Mixture, steps: Sequence[Adapt], patches: int, workers: Workers
) -> tuple[tuple[Part, ...], tuple[tuple[PatchModel, ...], ...]]:
    """A model for each part and scale, adapted in `steps` to about that many of its patches."""
    blocks, joint = scene.sample(_SAMPLE_VOXELS, 1), mixture.patch[0] == len(scene.noise)
    middle = replace(scene.noise[len(scene.noise) // 2], colour_correlation=())
    noises, shares = [scene.noise if joint else (middle,)], [1.0]
    for _ in range(1, pyramid.scales_of(scene.shape)):
        coarser, kept = zip(*map(pyramid.halved_noise, noises[-1]), strict=True)
        noises.append(coarser)
        shares.append(shares[-1] * float(np.mean(kept)))
    starts = [PatchModel.of(mixture, noise, workers.part(0.2 / len(noises))) for noise in noises]
    basis = None if joint else colour_basis(scene)
    mixings = [np.eye(len(scene.noise))] if basis is None else list(basis[:, None])
    parts = tuple(
        Part(mixing.astype(np.float32), scene.noise, mixture.patch, tuple(shares))
        for mixing in mixings
    )

    def adapt(task: tuple[PatchModel, Matrix], share: Workers) -> PatchModel:
        model, rows = task
        for adapted in steps:
            model = adapted(model, rows, share.part(1 / len(steps)))
        return model

    models = []
    for part in parts:
        tasks = zip(starts, _sample(part, blocks, patches), strict=True)
        models.append(tuple(workers.part(0.8 / len(parts)).share_out(adapt, tasks)))
    return parts, tuple(models)


def _sample(part: Part, blocks: Sequence[Block], count: int) -> list[Matrix]:
    """For each scale, patches in units of their noise: `count` at the finest, and then fewer."""
    rng, total = np.random.default_rng(0), sum(block.values.size for block in blocks)
    found: list[list[Matrix]] = [[] for _ in part.variance_shares]
    for block in blocks:
        for scale, (values, deviations, _) in enumerate(part.scales(block)):
            canvas = Canvas(values.shape)
            layout = layout_on(canvas, (1, *part.patch[1:]))
            room = np.add(layout.last, 1)
            wanted = min(-(-(count >> scale) * block.values.size // total), room.prod())
            corners = np.unravel_index(np.sort(rng.choice(room.prod(), wanted, False)), room)
            places = np.dot(layout.strides, corners)
            cut = cut_patches(canvas.filled(values), layout, places, deviations[corners], Workers())
            found[scale].append(cut.rows)
    return [np.concatenate(rows) for rows in found]

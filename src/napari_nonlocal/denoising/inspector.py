"""The search zone of one pixel, and the weight that a method gives each patch in it."""

from __future__ import annotations

import numbers
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.boxed import finest_level
from napari_nonlocal.core.settings import Registry
from napari_nonlocal.core.stack import Stack, Volume
from napari_nonlocal.core.tiles import Box, box_origin, box_shape, grown, within
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.denoising.base import Denoiser, Values
from napari_nonlocal.denoising.bilateral import Bilateral
from napari_nonlocal.denoising.channel import as_block
from napari_nonlocal.denoising.gaussian import Gaussian
from napari_nonlocal.denoising.nl_means import NLMeans
from napari_nonlocal.denoising.pac_bayes import PACBayes
from napari_nonlocal.denoising.plan import Noise, Plan
from napari_nonlocal.denoising.weights import Inspectable

WEIGHTED_MEANS: Registry[Denoiser] = Registry(
    "the weights inspector", NLMeans, PACBayes, Bilateral, Gaussian
)


@dataclass(frozen=True)
class PatchWeights:
    """The arrays cover ``image[region]``, and have the image's axes but for the colours of RGB."""

    region: Box
    weights: Values
    """Each patch's weight, at its central pixel. They add up to 1, and some methods' can be < 0."""
    zone: NDArray[np.bool_]
    """The centres of the patches that were searched."""
    patch: NDArray[np.bool_]
    """The pixels of the patch that is being estimated."""
    own_weight: float
    """That patch's own."""

    @property
    def effective_patches(self) -> float:
        """How many patches of equal weight would remove as much noise."""
        return float(1 / np.sum(self.weights**2))

    def describe(self) -> str:
        return (
            f"{self.zone.sum():,} patches searched, which count as {self.effective_patches:.1f} "
            f"of equal weight. The patch itself has {self.own_weight:.1%} of the weight."
        )


def inspect_weights(
    image: Any,
    pixel: Sequence[int],
    *,
    method: str | Denoiser = "nl_means",
    noise: Noise = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    strength: float = 1.0,
    seed: int = 0,
    progress: Progress | None = None,
    threads: int | None = None,
) -> PatchWeights:
    """Find which patches a method averages for the patch around one pixel, and with what weights.

    Parameters
    ----------
    image, noise, axes, spacing, strength, seed, progress, threads
        As for `denoise`. Only a sample and the pixel's surroundings are read.
    pixel
        An index along each axis of the image, but for the colours of RGB.
    method
        ``"nl_means"``, ``"pac_bayes"``, ``"bilateral"`` or ``"gaussian"``, or its settings.

    Returns
    -------
    PatchWeights
    """
    stack, settings = Stack.of(finest_level(image), axes, spacing), WEIGHTED_MEANS.resolve(method)
    places = _checked_pixel(pixel, stack)
    with start_workers(progress, threads) as workers:
        plan = Plan.fit(stack, settings, workers, noise=noise, strength=strength, seed=seed)
        return weights_at(plan, stack, places, workers.part(0))


def weights_at(plan: Plan, stack: Stack, pixel: Sequence[int], workers: Workers) -> PatchWeights:
    """`inspect_weights`, for a method that is already fitted."""
    roles = stack.axes.replace("S", "")
    volume = Volume(stack, tuple(at for at, role in zip(pixel, roles, strict=True) if role in "CQ"))
    channel = plan.channel(volume, workers)
    if not isinstance(channel.filter, Inspectable):
        raise ValueError("This image has no noise, so nothing is averaged. Give the noise by hand.")
    voxel = np.array([pixel[roles.index(role)] if role in roles else 0 for role in "TZYX"])
    outer = grown(_around(voxel[None]), channel.halo, volume.shape)
    origin, shape = np.array(box_origin(outer)), np.array(box_shape(outer))
    block = as_block(volume.read(outer), box_origin(outer), channel.units)
    found = channel.filter.candidates(block, tuple((voxel - origin).tolist()))

    # Patches beyond the image's edge are mirror images, and count for their originals.
    folded = found.places % (2 * shape)
    places = np.minimum(folded, 2 * shape - 1 - folded) + origin
    first = origin + found.centre - np.array(found.patch) // 2
    ends = np.clip([first, first + found.patch - 1], 0, np.array(volume.shape) - 1)
    box = _around(np.vstack([places, ends]))
    layers, index = np.zeros((3, *box_shape(box)), np.float32), tuple((places - box_origin(box)).T)
    np.add.at(layers[0], index, found.weights)
    layers[1][index] = layers[2][within(_around(ends), box)] = 1
    own_weight = float(layers[0][tuple(origin + found.centre - box_origin(box))])

    region = tuple(s for s, role in zip(volume.index(box), stack.axes, strict=True) if role != "S")
    order = sorted(range(4), key=lambda axis: roles.find("TZYX"[axis]))
    weights, zone, patch = (each.transpose(order).reshape(box_shape(region)) for each in layers)
    return PatchWeights(region, weights, zone > 0, patch > 0, own_weight)


def _around(places: NDArray[np.intp]) -> Box:
    return tuple(map(slice, places.min(axis=0).tolist(), (places.max(axis=0) + 1).tolist()))


def _checked_pixel(pixel: Any, stack: Stack) -> tuple[int, ...]:
    shape = tuple(n for n, role in zip(stack.data.shape, stack.axes, strict=True) if role != "S")
    if np.shape(pixel) != (len(shape),) or not all(
        isinstance(at, numbers.Real) and -0.5 <= float(at) < length - 0.5
        for at, length in zip(pixel, shape, strict=True)
    ):
        raise ValueError(f"pixel must be {len(shape)} indices within {shape}, not {pixel!r}.")
    return tuple(round(float(at)) for at in pixel)

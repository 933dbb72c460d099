"""The engine: fills the sites of a mask that reach into any region of an image."""

from __future__ import annotations

import math
import numbers
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.boxed import BoxedArray, Window
from napari_nonlocal.core.stack import COLOURS, Stack, Volume
from napari_nonlocal.core.tiles import Box, box_shape, grown, sample_boxes, whole, within
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising import plan as denoising
from napari_nonlocal.denoising.auto import Auto
from napari_nonlocal.inpainting.base import Inpainter
from napari_nonlocal.inpainting.filler import MOST_VALUES, Filler
from napari_nonlocal.inpainting.fitted_mask import FittedMask
from napari_nonlocal.inpainting.sites import Site, find_sites, missing_in, overlap
from napari_nonlocal.tree.prior import resolve_prior

Array = NDArray[Any]
_SAMPLE_VOXELS = 2**20
WORKING_VALUES = MOST_VALUES // 8
# Beyond this, too few whole squares are left to measure the noise as a denoiser does.
_MOST_SPOILT_SQUARES = 0.7


class Repair(NamedTuple):
    """A site of one channel, and the part of its core that is asked for."""

    volume: Volume
    mask: Volume
    site: Site
    part: Box


@dataclass(frozen=True)
class Plan:
    """A method fitted to one image. It holds none of the image or the mask, and can be pickled.

    `stack.data` and the mask may be lazy. They are sliced around the region that is asked for:
    by up to 536 pixels, and further to take in the whole of a large hole that touches it.
    """

    filler: Filler
    denoiser: denoising.Plan | None
    """Runs on the filled image. Where few pixels are known, `filler` denoises them instead."""

    @classmethod
    def fit(
        cls,
        stack: Stack,
        mask: Any,
        method: Inpainter,
        workers: Workers,
        *,
        prior: Any = None,
        seed: int = 0,
        denoise: bool = False,
    ) -> Plan:
        if not isinstance(seed, numbers.Integral) or seed < 0:
            raise ValueError(f"seed must be a whole number of 0 or more, not {seed!r}.")
        mask, first = FittedMask(mask, stack), stack.volumes()[0]
        prior = prior if method.uses_prior else None
        if method.needs_prior or prior is not None:
            prior = resolve_prior(prior)
            prior.check_suits(first.colours, first.shape[1], stack.spacing)
        denoiser = None
        if denoise and not _is_sparse(replace(first, stack=replace(stack, data=mask))):
            holed = replace(stack, data=_Holed(stack.data, mask))
            denoiser = denoising.Plan.fit(holed, Auto(), workers, seed=seed)
            workers.part(0).share_out(denoiser.channel, holed.volumes())
        else:
            workers.advance()
        return cls(Filler(method, prior, int(seed), bool(denoise) and not denoiser), denoiser)

    def apply(self, stack: Stack, mask: Any, workers: Workers, region: Box | None = None) -> Array:
        """The filled `stack.data[region]`, as `result_type` of the image's."""
        return self._apply(stack, mask, workers, region, False)[0]

    def apply_with_uncertainty(
        self, stack: Stack, mask: Any, workers: Workers, region: Box | None = None
    ) -> tuple[Array, Array]:
        """The result, and the deviation to expect of each filled pixel: 0 at known ones."""
        return self._apply(stack, mask, workers, region, True)

    def repairs(
        self, stack: Stack, mask: FittedMask, region: Box, workers: Workers
    ) -> list[Repair]:
        """All that is to be filled in a region."""
        sides = dict(zip(stack.axes, region, strict=True))
        box = tuple(sides.get(role, slice(0, 1)) for role in "TZYX")
        wanted = [range(region[axis].start, region[axis].stop) for axis in stack.separate_axes]
        volumes = [v for v in stack.volumes() if all(map(range.__contains__, wanted, v.key))]
        if "S" in sides and sides["S"].stop > COLOURS:
            volumes += [_Alpha(stack, volume.key) for volume in volumes]
        time_radius = getattr(self.filler.method, "time_radius", 0)
        repairs = []
        for volume in volumes:
            masked = replace(volume, stack=replace(stack, data=mask))
            for site in find_sites(masked, box, time_radius, self.filler.denoise):
                workers.advance(0)
                if part := overlap(site.core, box):
                    self.filler.check_size(volume, site)
                    repairs.append(Repair(volume, masked, site, part))
        return repairs

    def _apply(
        self, stack: Stack, mask: Any, workers: Workers, region: Box | None, uncertain: bool
    ) -> tuple[Array, Array]:
        shape = stack.data.shape
        region = region or whole(shape)
        halos = [each.halo for each in self.denoiser.channels.values()] if self.denoiser else []
        reach = dict(zip("TZYX", np.max([(0,) * 4, *halos], axis=0).tolist(), strict=True), S=4)
        outer = grown(region, [reach.get(role, 0) for role in stack.axes], shape)
        share = workers.part(0.5 if self.denoiser else 1)
        filled, deviations = self._fill(stack, FittedMask(mask, stack), outer, uncertain, share)
        inner = within(region, outer)
        if self.denoiser:
            window = replace(stack, data=Window(filled, outer, shape))
            result = self.denoiser.apply(window, share, region).astype(filled.dtype, copy=False)
        else:
            result = filled[inner]
        return result, deviations[inner] if uncertain else deviations

    def _fill(
        self, stack: Stack, mask: FittedMask, region: Box, uncertain: bool, workers: Workers
    ) -> tuple[Array, Array]:
        out = np.array(stack.data[region], result_type(stack.data.dtype), order="C")
        deviations = np.zeros(out.shape if uncertain else 0, np.float32)
        repairs = self.repairs(stack, mask, region, workers)

        def run(repair: Repair, share: Workers) -> None:
            volume, masked, site, part = repair
            filler = (
                replace(self.filler, method=None) if isinstance(volume, _Alpha) else self.filler
            )
            values, spread = filler.fill(volume, masked, site, part, uncertain, share)
            index, missing = within(volume.index(part), region), masked.read(part)
            changed = site.owns(part) & (missing | (filler.denoise & np.isfinite(values)))
            np.copyto(volume.arranged(out[index]), values, where=changed)
            if spread is not None:
                np.copyto(volume.arranged(deviations[index]), spread, where=changed & missing)

        largest = max((math.prod(box_shape(each.site.context)) for each in repairs), default=1)
        workers.share_out(run, repairs, max(WORKING_VALUES // largest, 1))
        return out, deviations


def result_type(dtype: Any) -> np.dtype[Any]:
    """float32, or float64 for an image whose values would not all fit into that."""
    return np.promote_types(dtype, np.float32).newbyteorder("=")


def _is_sparse(mask: Volume) -> bool:
    spoilt = []
    for box in sample_boxes(mask.shape, _SAMPLE_VOXELS):
        missing = missing_in(mask, box)
        for axis in (2, 3):
            missing = np.logical_or.reduceat(missing, range(0, missing.shape[axis], 16), axis)
        spoilt.append(missing.mean())
    return bool(np.mean(spoilt) > _MOST_SPOILT_SQUARES)


class _Alpha(Volume):
    """The fourth colour, which is filled smoothly."""

    @property
    def colours(self) -> int:
        return 1

    def index(self, box: Box) -> tuple[slice, ...]:
        pairs = zip(super().index(box), self.stack.axes, strict=True)
        return tuple(slice(COLOURS, COLOURS + 1) if role == "S" else side for side, role in pairs)


class _Holed(BoxedArray):
    """An image with NaN under its mask."""

    def __init__(self, data: Any, mask: FittedMask) -> None:
        super().__init__(data.shape, result_type(data.dtype))
        self.data, self.mask = data, mask

    def read(self, box: Box) -> Array:
        return np.where(self.mask.read(box), np.nan, np.asarray(self.data[box], self.dtype))

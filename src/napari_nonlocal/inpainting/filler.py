"""One site's way through a method: into the units of a gap, and back."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.stack import Volume
from napari_nonlocal.core.tiles import Box, box_origin, box_shape, grown, within
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.base import Fill, Gap, Inpainter, Mask, Values
from napari_nonlocal.inpainting.nl_bayes import InpaintNLBayes
from napari_nonlocal.inpainting.sites import Site, missing_in, overlap
from napari_nonlocal.inpainting.smooth import smooth_fill
from napari_nonlocal.inpainting.uncertainty import deviations
from napari_nonlocal.inpainting.variogram import contrast, sparse_noise

MOST_VALUES = 2**26
"""In one hole with its surroundings. A method takes some 100 bytes for each."""


@dataclass(frozen=True)
class Filler:
    method: Inpainter | None
    """None leaves the smooth fill."""
    prior: Any
    seed: int
    denoise: bool

    def check_size(self, volume: Volume, site: Site) -> None:
        if math.prod(box_shape(site.context)) * volume.colours > MOST_VALUES:
            size = " × ".join(str(length) for length in box_shape(site.core) if length > 1)
            raise ValueError(
                f"One hole in the mask spans {size} pixels, and the most that can be filled is "
                f"{MOST_VALUES / 1e6:.0f} million with their surroundings. Fill planes one by one "
                "(axis Q, or a time_radius of 0), or mask less."
            )

    def fill(
        self, volume: Volume, mask: Volume, site: Site, part: Box, uncertain: bool, workers: Workers
    ) -> tuple[NDArray[Any], Values | None]:
        """The estimates in a part of the site's core, and if asked their deviations."""
        context, raw, masked, finite = self._read(volume, mask, site)
        missing, keep = masked | ~finite, (slice(None), *within(part, context))
        known = raw.reshape(len(raw), -1).compress(~missing.ravel(), axis=1)
        low, high = (
            np.float64(each(known, axis=1)).reshape(-1, 1, 1, 1, 1) for each in (np.min, np.max)
        )
        if (low == high).all():
            workers.advance()
            flat = np.where(finite[keep[1:]] | masked[keep[1:]], low, np.nan)
            return flat, np.zeros(flat.shape, np.float32) if uncertain else None
        offset, span = known.mean(axis=1, dtype=float).reshape(low.shape), (high - low).max()
        values = np.zeros(raw.shape, np.float32)
        with np.errstate(invalid="ignore", over="ignore"):
            np.divide(raw - offset, span, out=values, where=~missing, casting="same_kind")
        z, y, x = volume.stack.spacing
        steps = (1.0, z / x, y / x, 1.0)
        values = smooth_fill(values, missing, steps, workers.part(0))
        unit = contrast(values)
        values /= np.float32(unit)
        noise = tuple(sparse_noise(colour, missing) for colour in values)
        wanted = (masked | (self.denoise & finite)) & site.owns(context)
        seed = (self.seed, *volume.key, *box_origin(site.core))
        gap = Gap(values, missing, wanted, site.is_hole, steps, noise, self.prior, seed)
        fill = self._estimate(gap, workers)
        # What is filled in never outshines what was seen around it.
        result = np.clip(fill.values[keep] * (unit * span) + offset, low, high)
        result[:, ~(finite | masked)[keep[1:]]] = np.nan
        if not uncertain:
            return result, None
        return result, (deviations(gap, fill, workers.part(0))[keep] * (unit * span)).astype(
            np.float32
        )

    def _estimate(self, gap: Gap, workers: Workers) -> Fill:
        if self.method is None or not gap.wanted.any():
            workers.advance()
            return Fill(gap.values)
        if self.denoise and not self.method.denoises:
            workers = workers.part(0.5)
            gap = replace(gap, values=InpaintNLBayes().fill(gap, workers).values)
            if not (gap.wanted & gap.missing).any():
                return Fill(gap.values)
        return self.method.fill(gap, workers)

    def _read(self, volume: Volume, mask: Volume, site: Site) -> tuple[Box, Any, Mask, Mask]:
        """The context, grown until it has a known pixel: its values, mask and finite pixels."""
        context = site.context
        while True:
            raw, masked = volume.read(context), missing_in(mask, context)
            finite = np.isfinite(raw).all(axis=0)
            if (finite & ~masked).any():
                return context, raw, masked, finite
            wider = overlap(grown(context, box_shape(context), volume.shape), site.bounds)
            if wider is None or wider == context:
                raise ValueError(_nothing_known(volume))
            context = wider
            self.check_size(volume, replace(site, core=context, context=context))


def _nothing_known(volume: Volume) -> str:
    if len(volume.stack.volumes()) == 1:
        return "The mask leaves no known pixel. Make it True only where pixels are missing."
    place = ", ".join(map(str, volume.key))
    return (
        f"The mask leaves no known pixel in plane or channel {place}. To fill it from its "
        "neighbours, name that axis Z (depth) or T (time)."
    )

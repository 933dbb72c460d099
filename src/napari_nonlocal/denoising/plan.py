"""The engine: fits a method once a channel, and applies it to any region, block by block."""

from __future__ import annotations

import math
import numbers
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from napari_nonlocal.core.stack import COLOURS, Stack, Volume
from napari_nonlocal.core.tiles import (
    Box,
    blocks,
    box_origin,
    box_shape,
    divided,
    frames_together,
    grown,
    whole,
    within,
)
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Denoiser, Values
from napari_nonlocal.denoising.channel import Channel, Units, scene_of
from napari_nonlocal.noise.estimation import Models, agree, common_noise, read_sample
from napari_nonlocal.noise.fitting import fit_noise
from napari_nonlocal.noise.model import NoiseModel

Noise = float | NoiseModel | Sequence[float | NoiseModel] | None
Key = tuple[int, ...]

# Values in the blocks that are worked on at one time. A filter takes about 36 bytes for each.
WORKING_VALUES = 12_000_000
# Planes are cut smaller than that, so that one's serial steps overlap another's kernels.
_PLANE_VALUES = 1_400_000


@dataclass
class Plan:
    """A method fitted to one image. It holds none of the image, and can be pickled.

    Fitting reads a bounded sample. Planes along `Q` axes are the exception: each is compared with
    its siblings' noise when it is first needed, and fitted by itself if it differs.
    """

    method: Denoiser
    given_noise: tuple[NoiseModel, ...] | None
    strength: float
    prior: Any
    seed: int
    channels: dict[Key, Channel] = field(default_factory=dict)
    """By `Volume.key`."""
    families: dict[Key, Channel] = field(default_factory=dict)
    """What sibling planes share, by the key of `Volume.with_siblings`."""

    @classmethod
    def fit(
        cls,
        stack: Stack,
        method: Denoiser,
        workers: Workers,
        *,
        noise: Noise = None,
        strength: float = 1.0,
        prior: Any = None,
        seed: int = 0,
    ) -> Plan:
        if not isinstance(strength, numbers.Real) or not 0 <= strength < math.inf:
            raise ValueError(f"strength must be a finite number of 0 or more, not {strength!r}.")
        if not isinstance(seed, numbers.Integral) or seed < 0:
            raise ValueError(f"seed must be a whole number of 0 or more, not {seed!r}.")
        plan = cls(method, _checked_noise(noise, stack), float(strength), prior, seed)
        volumes = stack.volumes()
        one_each = len(plan.given_noise or ()) == len(volumes) * volumes[0].colours
        # A method that searches neighbouring frames would take sibling planes for frames.
        if volumes[0].with_siblings() is None or one_each or getattr(method, "time_radius", 0):
            workers.share_out(plan.channel, volumes)
        else:
            firsts = {f.key: (f, v) for v in volumes[::-1] if (f := v.with_siblings()) is not None}
            workers.share_out(plan._fit_family, firsts.values())
        return plan

    @property
    def noise(self) -> tuple[NoiseModel, ...]:
        """The models in use so far: one a channel and colour, or a plane where planes differ."""
        shared = {id(channel) for channel in self.families.values()}
        all_shared = all(id(channel) in shared for channel in self.channels.values())
        fitted = self.families if all_shared else self.channels
        return tuple(model for key in sorted(fitted) for model in fitted[key].noise)

    def channel(self, volume: Volume, workers: Workers) -> Channel:
        """What is fitted to a volume."""
        if volume.key not in self.channels:
            crops = read_sample(volume)
            noise = self._given_for(volume) or fit_noise(crops)
            family = volume.with_siblings()
            shared = self.families.get(family.key) if family else None
            if shared is None or not (self.given_noise or agree(shared.noise, noise)):
                shared = self._fit_volume(volume, crops, noise, workers)
            self.channels[volume.key] = shared
        return self.channels[volume.key]

    def apply(self, stack: Stack, workers: Workers, region: Box | None = None) -> Values:
        """The denoised `stack.data[region]`, reading only that and a halo around it."""
        region = region or whole(stack.data.shape)
        if "S" in stack.axes:
            return self._apply_in_colour(stack, workers, region)
        return self._apply(stack, workers, region)

    def _apply_in_colour(self, stack: Stack, workers: Workers, region: Box) -> Values:
        """Colours are filtered together, whichever are asked for, and alpha passes through."""
        axis = stack.axes.index("S")

        def with_colours(box: Box, colours: slice) -> Box:
            return (*box[:axis], colours, *box[axis + 1 :])

        out = self._apply(stack, workers, with_colours(region, slice(0, stack.data.shape[axis])))
        everywhere, alpha = whole(out.shape), slice(COLOURS, None)
        if out.shape[axis] > COLOURS:
            out[with_colours(everywhere, alpha)] = stack.data[with_colours(region, alpha)]
        return out[with_colours(everywhere, region[axis])]

    def _apply(self, stack: Stack, workers: Workers, region: Box) -> Values:
        out = np.empty(box_shape(region), np.float32)
        sides = dict(zip(stack.axes, region, strict=True))
        box = tuple(sides.get(role, slice(0, 1)) for role in "TZYX")
        wanted = [range(region[axis].start, region[axis].stop) for axis in stack.separate_axes]
        volumes = [v for v in stack.volumes() if all(map(range.__contains__, wanted, v.key))]
        colours = volumes[0].colours
        fitting = 0.2 * any(volume.key not in self.channels for volume in volumes)
        channels = workers.part(fitting).share_out(self.channel, volumes)
        tasks = [
            (volume, channel, core, grown(core, channel.halo, volume.shape))
            for volume, channel in zip(volumes, channels, strict=True)
            for core in _blocks(box, channel, volume)
        ]

        def run(task: tuple[Volume, Channel, Box, Box], share: Workers) -> None:
            volume, channel, core, outer = task
            target = volume.arranged(out[within(volume.index(core), region)])
            channel.apply(volume.read(outer), box_origin(outer), within(core, outer), target, share)

        largest = max(math.prod(box_shape(task[3])) for task in tasks) * colours
        workers.part(1 - fitting).share_out(run, tasks, max(WORKING_VALUES // largest, 1))
        return out

    def _fit_family(self, members: tuple[Volume, Volume], workers: Workers) -> None:
        family, first = members
        if noise := self._given_for(first) or common_noise(family):
            self.families[family.key] = self._fit_volume(
                family, read_sample(family), noise, workers
            )

    def _fit_volume(
        self, volume: Volume, crops: Sequence[Any], noise: Models, workers: Workers
    ) -> Channel:
        assumed = tuple(model.amplified(self.strength) for model in noise)
        units = tuple(
            Units.measure([crop[colour] for crop in crops], model)
            for colour, model in enumerate(assumed)
        )
        if not any(each.scale for each in units):
            return Channel(noise, units, None)
        scene = scene_of(volume, assumed, units, self.prior, self.seed)
        return Channel(noise, units, self.method.fit(scene, workers))

    def _given_for(self, volume: Volume) -> Models | None:
        if self.given_noise is None:
            return None
        if len(self.given_noise) == 1:
            return self.given_noise * volume.colours
        stack = volume.stack
        places = _noise_places(stack)[len(self.given_noise)]
        lengths = [stack.data.shape[stack.separate_axes[place]] for place in places]
        number = 0
        for place, length in zip(places, lengths, strict=True):
            number = number * length + volume.key[place]
        return self.given_noise[number * volume.colours :][: volume.colours]


def _blocks(box: Box, channel: Channel, volume: Volume) -> list[Box]:
    together = frames_together(volume.shape)
    if together > 1 and not channel.halo[0] and getattr(channel.filter, "takes_frames", False):
        return divided(box, (-(-box_shape(box)[0] // together), 1, 1, 1))
    values = WORKING_VALUES if any(channel.halo[:2]) else _PLANE_VALUES
    return blocks(box, channel.halo, values // volume.colours)


def _noise_places(stack: Stack) -> dict[int, list[int]]:
    """For each number of models that fits, the places in a volume's key that they run along."""
    axes, first = stack.separate_axes, Volume(stack, (0,) * len(stack.separate_axes))
    every = list(range(len(axes)))
    choices = [[place for place in every if stack.axes[axes[place]] == "C"], every]
    if (family := first.with_siblings()) is not None:
        choices.append([place for place in every if axes[place] in family.stack.separate_axes])
    return {
        first.colours * math.prod(stack.data.shape[axes[place]] for place in places): places
        for places in choices[::-1]
    }


def _checked_noise(noise: Noise, stack: Stack) -> tuple[NoiseModel, ...] | None:
    if noise is None:
        return None
    listed: Any = noise if np.ndim(noise) == 1 else [noise]  # type: ignore[arg-type]
    if not all(isinstance(each, numbers.Real | NoiseModel) for each in listed):
        raise ValueError(
            f"noise must be a deviation, a NoiseModel or one a channel, not {noise!r}."
        )
    if len(listed) != 1 and len(listed) not in (fitting := _noise_places(stack)):
        raise ValueError(
            f"noise has {len(listed)} entries, but axes {stack.axes!r} call for "
            f"{' or '.join(map(str, sorted({1, *fitting})))}."
        )
    return tuple(e if isinstance(e, NoiseModel) else NoiseModel.white(e) for e in listed)

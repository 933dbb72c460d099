"""The exponentially weighted aggregate of each reference's preselected patches.

With P the whitened patches, y the reference among them and d its pixels, the weights w have the
estimated risk ‖y - P w‖² + 2 d w[y] - d. The second term pays for using the reference's own noise.
"""

from typing import NamedTuple

import numpy as np

from napari_nonlocal.core.algebra import Matrix, symmetric_product, transposed
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import LANES, aligned_zeros, load, splat, store, total
from napari_nonlocal.denoising.langevin import Chains, Sampler, new_chains, posterior_mean
from napari_nonlocal.patches.canvas import Flat
from napari_nonlocal.patches.grouping import Group, Indices
from napari_nonlocal.patches.groups import Sums, gather, scatter, subtract
from napari_nonlocal.patches.layout import Layout
from napari_nonlocal.patches.matching import match

# For each pixel of a patch.
_BASE_TEMPERATURE = 0.8


class Images(NamedTuple):
    noisy: Flat
    whitened: Flat
    pilot: Flat
    """A first estimate of `whitened`, on which patches are preselected."""


class Posterior(NamedTuple):
    temperature: float
    discrete: bool
    """Whether the prior is uniform over the single patches, which needs no sampler."""
    sampler: Sampler


class Room(NamedTuple):
    chains: Chains
    columns: Matrix
    slope: Flat
    base: Flat
    """The weights on which the prior is centred: NL-means's, on the pilot."""
    weights: Flat


def new_room(group: Group) -> Room:
    rows, columns = group.guide.shape
    return Room(new_chains(rows), aligned_zeros(columns, rows), *aligned_zeros(3, rows))


@step
def aggregate(
    images: Images,
    layout: Layout,
    references: Indices,
    streams: Indices,
    posterior: Posterior,
    group: Group,
    room: Room,
    sums: Sums,
) -> int:
    """Add each reference's estimate to `sums`, and return how many patches the last one had.

    Those patches are left in `group.members`, and their weights in `room.weights`.
    """
    count, weights, pixels = 0, room.weights, len(layout.pixels)
    for number in range(len(references)):
        count = match(images.pilot, layout, group.search, references[number], group.members)
        members, own = group.members[:count], 0
        for member in range(count):
            own = member if members[member] == references[number] else own
        gather(images.whitened, layout, members, group.guide)
        if posterior.discrete:
            weigh_singly(group.guide, count, own, 2.0 * pixels, posterior.temperature, weights)
        else:
            gather(images.pilot, layout, members, group.noisy)
            weigh_singly(group.noisy, count, own, 0.0, _BASE_TEMPERATURE * pixels, room.base)
            _weigh_jointly(group, count, own, pixels, posterior, streams[number], room)
        gather(images.noisy, layout, members, group.noisy)
        _combine(group.noisy, weights, count, group.noisy[0])
        scatter(group.noisy, layout, members[own : own + 1], 1.0, sums)
    return count


@step
def _combine(patches: Matrix, weights: Flat, count: int, out: Flat) -> None:
    for column in range(0, patches.shape[1], LANES):
        mean = splat(0)
        for member in range(count):
            mean += load(patches, (member, column)) * weights[member]
        store(out, column, mean)


@step
def weigh_singly(
    patches: Matrix, count: int, own: int, own_distance: float, temperature: float, out: Flat
) -> None:
    """Weights exp(-squared distance / temperature) that add up to 1."""
    least = own_distance
    for member in range(count):
        squares = splat(0)
        for column in range(0, patches.shape[1], LANES):
            difference = load(patches, (member, column)) - load(patches, (own, column))
            squares += difference * difference
        out[member] = own_distance if member == own else total(squares)
        least = min(least, out[member])
    whole = 0.0
    for member in range(count):
        out[member] = np.exp((least - out[member]) / temperature)
        whole += out[member]
    for member in range(count):
        out[member] /= whole


@step
def _weigh_jointly(
    group: Group, count: int, own: int, pixels: int, posterior: Posterior, stream: int, room: Room
) -> None:
    """The prior is on θ, for w = θ + (1 - Σθ) base: weights that add up to 1 keep the units."""
    rate, size = 2 / posterior.temperature, len(room.weights)
    _combine(group.guide, room.base, count, group.mean)
    subtract(group.guide, count, group.mean)
    transposed(group.guide, room.columns)
    symmetric_product(room.columns, room.columns, rate, 0.0, room.chains.system[:, :size])
    # A patch holds no more noise than sets it apart from the others. Where it is clipped it holds
    # less than the model says, and the full charge would drive its weight far below 0.
    apart = room.chains.system[own, own] / max(1 - room.base[own], 1e-3) ** 2
    for member in range(size):
        room.slope[member] = min(rate * pixels, apart) * ((member == own) - room.base[own])
    posterior_mean(room.chains, own, room.slope, posterior.sampler, stream, room.weights)
    rest = 1.0
    for member in range(count):
        rest -= room.weights[member]
    for member in range(count):
        room.weights[member] += rest * room.base[member]

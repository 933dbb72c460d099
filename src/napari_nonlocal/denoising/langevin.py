"""The mean of exp(-quadratic) under a sparsifying prior, by Langevin Monte Carlo.

Sixteen chains run at once, one in each lane. Their step is scaled by H⁻¹, where H bounds the
curvature from above, so it is stable however strong the image's contrast is. Each step adds the
mean of two successive draws (Leimkuhler and Matthews 2013), which leaves no bias for a Gaussian.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from napari_nonlocal.core.algebra import Matrix, affine, multiply, trace, transposed
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import (
    LANES,
    ROWS,
    aligned_zeros,
    bundle,
    load,
    load_rows,
    power_of_half,
    splat_along,
    store,
    total,
)
from napari_nonlocal.patches.canvas import Flat
from napari_nonlocal.patches.gaussian import RIDGE

_STEP = 0.7
_KICK = math.sqrt(_STEP / 2)
_DRAWS = 4096
# The variances of the mixture's components, in τ², and the ratio of their densities at 0.
_NARROW, _WIDE = 0.4, 6.4
_ODDS = 0.1 / 0.9 * math.sqrt(_NARROW / _WIDE)


class Sampler(NamedTuple):
    """The prior of each coordinate θ, and how long the chains run."""

    student: bool
    """Whether its density is (τ² + θ²)⁻², or else 0.9 N(0, 0.4 τ²) + 0.1 N(0, 6.4 τ²)."""
    scale: float
    """τ, the deviation of either."""
    steps: int
    """The first quarter is discarded."""


class Chains(NamedTuple):
    """One thread's room. Matrices of 16 columns hold a coordinate in each row."""

    system: Matrix
    """[Q | anything], and later [anything | R] with R' R = H⁻¹."""
    factor: Matrix
    """R'."""
    state: Matrix
    force: Matrix
    mean_force: Matrix
    work: Matrix
    draws: Matrix


def new_chains(size: int) -> Chains:
    """`size` is a multiple of 16."""
    widths = (2 * size, size, LANES, LANES, LANES, LANES)
    return Chains._make([*(aligned_zeros(size, width) for width in widths), _draws()])


@cache
def _draws() -> Matrix:
    """Normal numbers, which each step reads from a random row on: drawing anew is far slower."""
    half = np.random.default_rng(0).standard_normal((_DRAWS // 2, LANES))
    table = aligned_zeros(2 * _DRAWS, LANES)
    table[...] = np.tile(np.vstack([half, -half]) / np.sqrt(np.mean(half**2, axis=0)), (2, 1))
    return table


@step
def posterior_mean(
    chains: Chains, pivot: int, slope: Flat, sampler: Sampler, stream: int, out: Flat
) -> None:
    """The mean of θ under exp(-(θ - e)' Q (θ - e) / 2 - slope' θ) times the prior.

    e is 1 at `pivot` and 0 elsewhere, and Q is the left half of `chains.system`.
    """
    system, factor, state, force, mean_force, work, draws = chains
    size = len(system)
    left, right = system[:, :size], system[:, size:]
    stiffness = (4 if sampler.student else 1 / _NARROW) / sampler.scale**2
    stiffness += float(RIDGE) * trace(left)
    affine(left, 1.0, stiffness, left)
    affine(left, 0.0, 1.0, right)
    _invert_root(system, stiffness)
    transposed(right, factor)

    for row in range(0, size, ROWS):
        store(state, (row, 0), bundle(0))
        store(mean_force, (row, 0), bundle(0))
    burn_in, draw = sampler.steps // 4, 0
    for count in range(sampler.steps):
        _force(state, slope, sampler, stiffness, force)
        store(force, (pivot, 0), load(force, (pivot, 0)) - stiffness)
        multiply(right, force, work)
        stream = stream * 6364136223846793005 + 1442695040888963407
        before, draw = draw, (stream >> 40) & (_DRAWS - 1)
        for row in range(0, size, ROWS):
            at = (row, 0)
            noise = load_rows(draws, (before + row, 0)) + load_rows(draws, (draw + row, 0))
            store(work, at, load_rows(work, at) * _STEP + noise * _KICK)
            if count >= burn_in:
                store(mean_force, at, load_rows(mean_force, at) + load_rows(force, at))
        multiply(factor, work, force)
        for row in range(0, size, ROWS):
            at = (row, 0)
            store(state, at, load_rows(state, at) * (1 - _STEP) + load_rows(force, at))
        store(state, (pivot, 0), load(state, (pivot, 0)) + _STEP)

    # The gradient has mean 0, so e + H⁻¹ force has the mean of θ, with less noise.
    multiply(right, mean_force, work)
    multiply(factor, work, force)
    for row in range(size):
        out[row] = total(load(force, (row, 0))) / (LANES * (sampler.steps - burn_in))
    out[pivot] += 1


@step
def _force(state: Matrix, slope: Flat, sampler: Sampler, stiffness: float, out: Matrix) -> None:
    """With `stiffness` less at the pivot, this is H (θ - e) - gradient, in which Q cancels."""
    square = sampler.scale**2
    wide, extra = 1 / (_WIDE * square), (1 / _NARROW - 1 / _WIDE) / square
    halvings = extra * (math.log2(math.e) / 2)
    for row in range(0, len(state), ROWS):
        theta = load_rows(state, (row, 0))
        if sampler.student:
            pull = 4 / (theta * theta + square)
        else:
            narrow = power_of_half(theta * theta * halvings)
            pull = narrow / (narrow + _ODDS) * extra + wide
        store(out, (row, 0), theta * (stiffness - pull) - splat_along(slope, row))


@step
def _invert_root(system: Matrix, least: float) -> None:
    """Turn [H | I] into [anything | L⁻¹], for H = L L' with no eigenvalue under `least`."""
    size = len(system)
    for pivot in range(size):
        columns = range(pivot // LANES * LANES, size + pivot + 1, LANES)
        scale = 1 / np.sqrt(max(system[pivot, pivot], least))
        for column in columns:
            store(system, (pivot, column), load(system, (pivot, column)) * scale)
        for row in range(pivot + 1, size):
            share = system[pivot, row]
            for column in columns:
                at = (row, column)
                store(system, at, load(system, at) - load(system, (pivot, column)) * share)

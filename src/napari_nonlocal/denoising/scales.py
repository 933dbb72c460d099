"""Halving a block along Y and X, and giving an estimate better coarse scales."""

from dataclasses import replace

import numpy as np

from napari_nonlocal.core.blur import gaussian_blur
from napari_nonlocal.denoising.base import Block, Values
from napari_nonlocal.noise.model import NoiseModel


def halved(block: Block) -> Block:
    """Means of 2 × 2 pixels, on a grid that is anchored to the image."""
    values = block.values
    edges = [
        (start % 2, (start + length) % 2)
        for start, length in zip(block.origin[2:], values.shape[3:], strict=True)
    ]
    if np.any(edges):
        values = np.pad(values, [(0, 0)] * 3 + edges, "reflect")
    rows = values[..., ::2, :] + values[..., 1::2, :]
    means = (rows[..., ::2] + rows[..., 1::2]) * np.float32(0.25)
    return Block(means, (*block.origin[:2], *(start // 2 for start in block.origin[2:])))


def halved_noise(model: NoiseModel) -> NoiseModel:
    """The noise of `halved`."""
    table = np.asarray(model.correlation)
    for axis in (0, 1):
        lags = np.arange(0, table.shape[axis] + 1, 2)
        table = np.pad(table, (0, 2))
        table = np.mean([table.take(np.abs(lags + shift), axis) for shift in (-1, 0, 0, 1)], axis=0)
        table = np.delete(table, [-2, -1], 1 - axis)
    if table[0, 0] <= 1e-3:
        return replace(model, correlation=((1.0,),)).amplified(0.03)
    correlation = tuple(map(tuple, np.clip(table / table[0, 0], -1, 1)))
    return replace(model, correlation=correlation).amplified(np.sqrt(table[0, 0]))


def doubled(values: Values, like: Block) -> Values:
    """The inverse of `halved` for smooth images, in the shape of the block that was halved."""
    for axis in (4, 3):
        padded = np.pad(values, [(2, 2) if each == axis else (0, 0) for each in range(5)], "edge")
        out = np.empty(
            [length * (1 + (each == axis)) for each, length in enumerate(values.shape)], np.float32
        )
        lines, centre, halves = (np.moveaxis(array, axis, 0) for array in (padded, values, out))
        # The slope of the quartic that has these five means.
        slope = (lines[3:-1] - lines[1:-3]) * (22 / 128) - (lines[4:] - lines[:-4]) * (3 / 128)
        np.subtract(centre, slope, out=halves[::2])
        np.add(centre, slope, out=halves[1::2])
        start = like.origin[axis - 1] % 2
        values = np.moveaxis(halves[start : start + like.values.shape[axis]], 0, axis)
    return values


def with_coarse_scales(fine: Values, coarse: Values, block: Block) -> Values:
    """An estimate of a block, with its low frequencies from an estimate of the halved block."""
    difference = coarse - halved(Block(fine, block.origin)).values
    return fine + doubled(gaussian_blur(difference, (0.7, 0.7)), block)


def keep_means(estimate: Values, block: Block, halvings: int = 2) -> Values:
    """An estimate with the block's own means, over regions of some 3 × 2 ** halvings pixels.

    Matching and weighting favour the darker patches of skewed noise, which would bias measurements.
    """
    pyramid = [Block(block.values - estimate, block.origin)]
    while len(pyramid) <= halvings and min(pyramid[-1].values.shape[3:]) > 1:
        pyramid.append(halved(pyramid[-1]))
    if len(pyramid) <= halvings:
        return estimate + pyramid[0].values.mean(axis=(3, 4), keepdims=True)
    correction = gaussian_blur(pyramid.pop().values, (1.0, 1.0))
    while pyramid:
        correction = doubled(correction, pyramid.pop())
    return estimate + correction

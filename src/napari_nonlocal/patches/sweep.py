"""Visiting a grid of reference patches on many threads, with the same sums for any number."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.patches.canvas import Canvas
from napari_nonlocal.patches.layout import WIDEST

# Small enough to cancel promptly, large enough to hide Python's overhead.
_MOST_A_BATCH = 4096
_LEAST_A_BATCH = 128


def sweep(
    visit: Callable[[NDArray[np.intp]], None],
    canvas: Canvas,
    origin: Sequence[int],
    patch: Sequence[int],
    spacing: Sequence[int],
    radius: Sequence[int],
    workers: Workers,
) -> None:
    """Call `visit` with batches of references, which together cover every pixel.

    The grid has `spacing` along (T, Z, Y, X), and is anchored to the image, in which the canvas
    starts at `origin`. `visit` may write to any patch within `radius` of a reference: the canvas is
    tiled like a chessboard, and only tiles of one colour, which are out of each other's reach, run
    at the same time.
    """
    phases = tuple(
        start % (2 * every * (2 * reach + size))
        for start, every, reach, size in zip(origin, spacing, radius, _written(patch), strict=True)
    )
    rounds = _rounds(canvas, phases, tuple(patch), tuple(spacing), tuple(radius), workers.threads)
    for share, batches in rounds:
        workers.part(share).map(visit, batches)


def _written(patch: Sequence[int]) -> tuple[int, ...]:
    return (*patch[:-1], WIDEST)


@lru_cache(maxsize=8)
def _rounds(
    canvas: Canvas,
    origin: tuple[int, ...],
    patch: tuple[int, ...],
    spacing: tuple[int, ...],
    radius: tuple[int, ...],
    threads: int,
) -> list[tuple[float, list[NDArray[np.intp]]]]:
    """Each colour's share of the references, and its batches. A movie's frames all share them."""
    places, tiles, rounds = [], [], []
    for axis, length in enumerate(canvas.shape[1:]):
        last, every = length - patch[axis], spacing[axis]
        places.append(np.union1d(np.arange(-origin[axis] % every, last, every), (0, last)))
        side = 2 * radius[axis] + _written(patch)[axis]
        tile = (places[-1] + origin[axis]) // side
        # Short axes stay whole, since each one that is tiled doubles the rounds.
        tiles.append(tile - tile[0] // 2 * 2 if length > 3 * side else 0 * tile)
    for parity in np.ndindex(2, 2, 2, 2):
        chosen = [tile % 2 == odd for tile, odd in zip(tiles, parity, strict=True)]
        if not all(each.any() for each in chosen):
            continue
        references = canvas.offsets(*(p[c] for p, c in zip(places, chosen, strict=True)))
        numbers = reduce(
            lambda outer, inner: np.add.outer(outer * (inner[-1] + 1), inner).ravel(),
            (tile[each] for tile, each in zip(tiles, chosen, strict=True)),
        )
        share = len(references) / math.prod(map(len, places))
        rounds.append((share, _batches(references, numbers, threads)))
    return rounds


def _batches(
    references: NDArray[np.intp], tiles: NDArray[np.intp], threads: int
) -> list[NDArray[np.intp]]:
    """Whole tiles, in batches that shrink towards the end so that the threads finish together."""
    order = np.argsort(tiles, kind="stable")
    references, tiles = references[order], tiles[order]
    batches, start = [], 0
    while start < len(tiles):
        size = min(max((len(tiles) - start) // (2 * threads), _LEAST_A_BATCH), _MOST_A_BATCH)
        stop = int(np.searchsorted(tiles, tiles[min(start + size, len(tiles)) - 1], "right"))
        batches.append(references[start:stop])
        start = stop
    return batches

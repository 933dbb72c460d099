"""Reading the patches of clean examples, piece by piece and at several scales."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.stack import Volume
from napari_nonlocal.core.tiles import Box, blocks, box_shape, grown, sample_boxes, whole
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.patches.canvas import Canvas, Flat
from napari_nonlocal.patches.layout import layout_on
from napari_nonlocal.patches.pyramid import halved, scales_of
from napari_nonlocal.tree.estimation import cut_patches
from napari_nonlocal.tree.hierarchical_em import CONTRAST

_PIECE = 2**18
# A patch's own neighbours add little, so a sample is read this many times larger than it needs.
_SPREAD = 8
_LEAST_READ = 2**16
# Patches count by their contrast up to this quantile, so that empty background does not prevail.
_FULL_WEIGHT = 0.9


def example_patches(
    volume: Volume, patch: Sequence[int], count: float, rng: np.random.Generator, workers: Workers
) -> Iterator[tuple[Matrix, Flat]]:
    """About `count` patches of shape (S, Z, Y, X) scaled to `CONTRAST`, and a weight for each."""
    boxes = _pieces(volume, patch, max(int(_SPREAD * count), _LEAST_READ))
    density = count / sum(math.prod(box_shape(box)) for box in boxes)
    # Pieces come in random order, so the first few show how strong the volume's contrast gets.
    order = rng.permutation(len(boxes))
    pieces = (_read(volume, boxes[index], patch, density, rng, workers.part(0)) for index in order)
    opening = list(itertools.islice(pieces, 4 if density > 0.1 else 32))
    seen = np.concatenate([contrasts for _, contrasts in opening])
    full = np.quantile(seen, _FULL_WEIGHT) if seen.size else np.finfo(float).tiny
    for rows, contrasts in itertools.chain(opening, pieces):
        yield rows, (np.minimum(contrasts, full) / full).astype(np.float32)
        workers.advance(1 / len(boxes))


def _pieces(volume: Volume, patch: Sequence[int], voxels: int) -> list[Box]:
    shape, reach = volume.shape, (0, *(length - 1 for length in patch[1:]))
    if math.prod(shape) <= voxels:
        boxes = blocks(whole(shape), reach, _PIECE)
    else:
        boxes = sample_boxes(shape, voxels)
    return [grown(box, [(length + 1) // 2 for length in reach], shape) for box in boxes]


def _read(
    volume: Volume,
    box: Box,
    patch: Sequence[int],
    density: float,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[Matrix, NDArray[np.float64]]:
    """Random patches of one piece that are finite and not flat, and the deviation of each."""
    values, unit = _normalised(volume.read(box))
    wanted, found = density * values[0].size, []
    scales = scales_of(values.shape)
    for scale in range(scales):
        values = halved(values, (0, 0)) if scale else values
        canvas = Canvas(values.shape)
        layout = layout_on(canvas, (1, *patch[1:]))
        places = canvas.offsets(*(range(last + 1) for last in layout.last))
        count = min(math.ceil(wanted * 2.0 ** -(scale + 1) / (1 - 2.0**-scales)), len(places))
        places = places[np.sort(rng.choice(len(places), count, replace=False))]
        ones = np.ones(count, np.float32)
        found.append(cut_patches(canvas.filled(values), layout, places, ones, workers).rows)
    rows = np.concatenate(found)
    contrasts = np.sqrt(np.einsum("ij,ij->i", rows, rows) / np.float32(math.prod(patch)))
    # Rounding leaves a flat patch a trace of contrast.
    useful = np.flatnonzero(np.isfinite(contrasts) & (contrasts > 1e-6))
    rows, contrasts = rows[useful], contrasts[useful]
    rows *= (math.sqrt(CONTRAST) / contrasts)[:, None]
    _reorient(rows, patch, volume.stack.spacing)
    return rows, contrasts * np.float64(unit)


def _normalised(values: NDArray) -> tuple[NDArray[np.float32], float]:
    """Values near -1 to 1 with NaN for what is not finite, and their unit."""
    values = np.where(np.isfinite(values), values, np.nan).astype(float, copy=False)
    low, high = np.fmin.reduce(values, axis=None), np.fmax.reduce(values, axis=None)
    unit = float(high - low) if high > low else 1.0
    return ((values - low) / unit).astype(np.float32), unit


def _reorient(rows: Matrix, patch: Sequence[int], spacing: Sequence[float]) -> None:
    """Flip and turn the rows in Y and X by turns, as a specimen may lie any way round."""
    pixels = np.arange(math.prod(patch)).reshape(patch)
    views = [pixels[..., ::down, ::right] for down in (1, -1) for right in (1, -1)]
    if math.isclose(spacing[1], spacing[2], rel_tol=0.1):
        views += [view.swapaxes(-1, -2) for view in views]
    for turn, view in enumerate(views[1:], 1):
        some = rows[turn :: len(views)]
        some[:, : pixels.size] = some.take(view.ravel(), axis=1)

"""Simulated fluorescence images: nuclei, filaments and spots.

Each function takes a `shape` of (Y, X) or (Z, Y, X), the `photons` a pixel that a bright object
gives and that the `background` gives, and a `seed`. Objects keep their size in pixels and their
density, whatever the shape.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from napari_nonlocal.samples.camera import Sample, record, voxel_steps

Floats = NDArray[np.floating[Any]]
Shape = tuple[int, ...]

SPOT_WIDTH = 1.5
"""The deviation of the Gaussian that a point of light becomes, in pixels."""
_NUCLEUS_RADIUS = 22.0


def nuclei(
    shape: Shape = (512, 512), *, photons: float = 15, background: float = 2, seed: int = 0
) -> Sample:
    """Oval nuclei with chromatin and nucleoli, which do not touch."""
    random = np.random.default_rng(seed)
    return record(background + photons * _nuclei(shape, random), _axes(shape), random)


def filaments(
    shape: Shape = (512, 512), *, photons: float = 20, background: float = 2, seed: int = 0
) -> Sample:
    """Thin curved fibres that cross, like microtubules."""
    random = np.random.default_rng(seed)
    return record(background + photons * _filaments(shape, random), _axes(shape), random)


def spots(
    shape: Shape = (512, 512), *, photons: float = 30, background: float = 5, seed: int = 0
) -> Sample:
    """Points of light at `spot_centres(shape, seed)`, each peaking at `photons`."""
    scene = _spots(shape, spot_centres(shape, seed))
    return record(background + photons * scene, _axes(shape), np.random.default_rng([seed, 1]))


def spot_centres(shape: Shape, seed: int = 0) -> Floats:
    """Positions in pixels that are at least 14 pixels apart, and 7 from the border."""
    return _scattered(shape, 14, 7, 0.4, np.random.default_rng(seed))


def movie(
    shape: Shape = (20, 256, 256), *, photons: float = 12, background: float = 2, seed: int = 0
) -> Sample:
    """For a `shape` of (T, Y, X), a TCYX movie of drifting nuclei and diffusing spots."""
    random = np.random.default_rng(seed)
    frames, plane = shape[0], shape[1:]
    still = _nuclei(plane, random)
    tracks = spot_centres(plane, seed)
    scene = np.empty((frames, 2, *plane))
    for frame in range(frames):
        scene[frame, 0] = ndimage.shift(still, (0.15 * frame, 0.3 * frame), order=1, mode="mirror")
        scene[frame, 1] = 2 * _spots(plane, tracks)
        tracks = tracks + random.normal(0, 0.7, tracks.shape)
    return record(background + photons * scene, "TCYX", random)


def _axes(shape: Shape) -> str:
    if len(shape) not in (2, 3):
        raise ValueError(f"shape must be (Y, X) or (Z, Y, X), not {shape!r}.")
    return "ZYX"[-len(shape) :]


def _steps(shape: Shape) -> Floats:
    """The size of a voxel, in pixels."""
    steps = np.array(voxel_steps(_axes(shape)))
    return steps / steps[-1]


def _scattered(
    shape: Shape, gap: float, margin: float, tries: float, random: np.random.Generator
) -> Floats:
    """Random points that keep a gap and a margin, from `tries` for each cube of the gap's size."""
    steps = _steps(shape)
    sides = (np.array(shape) - 1) * steps
    low = np.minimum(margin, sides / 2)
    count = math.ceil(tries * np.maximum(sides / gap, 1).prod())
    points = random.uniform(low, sides - low, (count, len(shape)))
    kept = np.ones(count, bool)
    for first, second in sorted(KDTree(points).query_pairs(gap)):
        kept[second] &= not kept[first]
    return points[kept] / steps


def _around(
    centre: Floats, reach: Floats | float, shape: Shape
) -> tuple[tuple[slice, ...], Floats]:
    """The voxels near a point, and their offsets from it along the last axis."""
    low = np.clip(np.floor(centre - reach), 0, shape).astype(int)
    high = np.clip(np.ceil(centre + reach) + 1, 0, shape).astype(int)
    box = tuple(map(slice, low, high))
    return box, np.moveaxis(np.mgrid[box], 0, -1) - centre


def _nuclei(shape: Shape, random: np.random.Generator) -> Floats:
    steps = _steps(shape)

    def grain(width: float) -> Floats:
        field = ndimage.gaussian_filter(random.standard_normal(shape, np.float32), width / steps)
        return field / field.std()

    outline, chromatin = 1 + 0.03 * grain(6), 1 + 0.16 * grain(2) + 0.1 * grain(5)
    scene = np.zeros(shape)
    for centre in _scattered(shape, 2.25 * _NUCLEUS_RADIUS, _NUCLEUS_RADIUS, 2, random):
        box, offsets = _around(centre, 1.3 * _NUCLEUS_RADIUS / steps, shape)
        turn = np.linalg.qr(random.standard_normal((len(shape),) * 2))[0]
        radii = _NUCLEUS_RADIUS * random.uniform(0.62, 1, len(shape))
        position = (offsets * steps) @ turn / radii
        body = (np.linalg.norm(position, axis=-1) < outline[box]) * chromatin[box]
        for nucleolus in random.uniform(-0.45, 0.45, (2, len(shape))):
            body *= np.where(np.linalg.norm(position - nucleolus, axis=-1) < 0.2, 0.35, 1)
        scene[box] += random.uniform(0.6, 1) * body.clip(0)
    return ndimage.gaussian_filter(scene, 1)


def _filaments(shape: Shape, random: np.random.Generator) -> Floats:
    length, stride, width = 300, 0.25, 1.2
    count = max(round(math.prod(shape) / (3500 if len(shape) == 2 else 25_000)), 3)
    scene = np.zeros(shape)
    for _ in range(count):
        bends = random.normal(0, 0.04, (round(length / stride), 2))
        turns = ndimage.gaussian_filter1d(bends.cumsum(axis=0), 60, axis=0) * (0.6, 0.15)
        heading, slope = (turns + np.array([random.uniform(0, 2 * np.pi), 0])).T
        path = np.column_stack([np.sin(slope), np.sin(heading), np.cos(heading)])
        path = stride * path[:, -len(shape) :].cumsum(axis=0) / _steps(shape)
        path += random.uniform(0, shape) - path[len(path) // 2]
        # Each point is shared between the voxels around it, so that lines show no steps.
        brightness = stride * random.uniform(0.5, 1)
        for corner in np.ndindex((2,) * len(shape)):
            voxels = np.floor(path).astype(int) + corner
            inside = ((voxels >= 0) & (voxels < shape)).all(axis=1)
            shares = (1 - np.abs(path - voxels)).prod(axis=1)
            np.add.at(scene, tuple(voxels[inside].T), brightness * shares[inside])
    return ndimage.gaussian_filter(scene, width) * (width * math.sqrt(math.tau)) ** (len(shape) - 1)


def _spots(shape: Shape, centres: Floats) -> Floats:
    scene = np.zeros(shape)
    for centre in centres:
        box, offsets = _around(centre, 5 * SPOT_WIDTH, shape)
        scene[box] += np.exp(-(offsets**2).sum(axis=-1) / (2 * SPOT_WIDTH**2))
    return scene

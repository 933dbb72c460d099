"""The edges, areas and connected parts of a triangle mesh."""

from typing import NamedTuple

import numpy as np

from napari_nonlocal.surfaces.graphs import components, means_by
from napari_nonlocal.surfaces.triples import Floats, Integers, dots


def edges_of(faces: Integers) -> tuple[Integers, Integers]:
    """The start and end of each face's three edges in turn."""
    return faces.ravel(), faces[:, [1, 2, 0]].ravel()


def rim_edges(faces: Integers) -> Integers:
    """The positions, among `edges_of(faces)`, of the edges that belong to one face only."""
    starts, ends = edges_of(faces)
    # Around an inner vertex each neighbour is left once and entered once, so these sums cancel.
    tags = np.random.default_rng(0).integers(1 << 40, size=faces.max(initial=0) + 1).astype(float)
    on_rim = np.bincount(starts, tags[ends]) != np.bincount(ends, tags[starts])
    maybe = np.flatnonzero(on_rim[starts] & on_rim[ends])
    starts, ends = starts[maybe].astype(np.int64), ends[maybe].astype(np.int64)
    return maybe[~np.isin(starts << 32 | ends, ends << 32 | starts)]


def area_vectors(vertices: Floats, faces: Integers) -> Floats:
    """Each face's normal times its area."""
    a, b, c = (vertices.take(corner, axis=0) for corner in faces.T)
    return np.cross(b - a, c - a) / 2


def compact(count: int, faces: Integers) -> tuple[np.ndarray, Integers]:
    """Which of `count` vertices the faces use, and the faces renumbered for those alone."""
    used = np.zeros(count, bool)
    used[faces] = True
    return used, (np.cumsum(used, dtype=np.int32) - 1)[faces]


class Measures(NamedTuple):
    """Each face's part, and each part's area, signed volume and whether it is closed."""

    labels: Integers
    areas: Floats
    volumes: Floats
    closed: np.ndarray

    def outward(self, faces: Integers) -> Integers:
        """The faces, with each closed part that faced inward turned over."""
        inward = self.closed & (self.volumes < 0)
        return np.where(inward[self.labels, None], faces[:, ::-1], faces)


def measure_parts(vertices: Floats, faces: Integers) -> Measures:
    labels = components(len(vertices), faces[:, :2].ravel(), faces[:, 1:].ravel())[faces[:, 0]]
    vectors, corners = area_vectors(vertices, faces), vertices.take(faces[:, 0], axis=0)
    areas = np.sqrt(dots(vectors, vectors))
    corners -= means_by(labels, corners, areas)[labels]
    volumes = np.bincount(labels, dots(corners, vectors)) / 3
    closed = np.ones(len(volumes), bool)
    closed[labels[rim_edges(faces) // 3]] = False
    return Measures(labels, np.bincount(labels, areas).astype(float), volumes, closed)

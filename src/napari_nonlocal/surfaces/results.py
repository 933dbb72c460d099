"""What reconstruction returns."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from napari_nonlocal.surfaces.triangles import measure_parts
from napari_nonlocal.surfaces.triples import Floats, Integers


class Part(NamedTuple):
    """One connected piece of a surface."""

    time: tuple[float, ...]
    """Its coordinates before the last three, if the points had any."""
    area: float
    volume: float | None
    """What it encloses, or None if it is open."""


@dataclass(frozen=True, eq=False)
class Surface:
    """A triangle mesh, in the points' coordinates and order of axes.

    Attributes
    ----------
    vertices : (v, d) array
    faces : (f, 3) array
        Vertex numbers. Closed parts face outward: their signed volume is positive.
    support : (v,) array
        The density of points at each vertex against the cloud's median: about 1 where data is
        typical, 0.1 where it is ten times thinner, and 0 in the middle of a covered hole.
    notes : tuple of str
        The warnings that were given while it was made.
    """

    vertices: Floats
    faces: Integers
    support: Floats
    notes: tuple[str, ...] = ()

    @cached_property
    def parts(self) -> list[Part]:
        """The connected pieces, by time and then from the largest area down."""
        labels, areas, volumes, closed = measure_parts(self.vertices[:, -3:], self.faces)
        times = np.empty((len(areas), self.vertices.shape[1] - 3))
        times[labels] = self.vertices[self.faces[:, 0], :-3]
        parts = [
            Part(tuple(time.tolist()), float(area), float(volume) if is_closed else None)
            for time, area, volume, is_closed in zip(times, areas, volumes, closed, strict=True)
        ]
        return sorted(parts, key=lambda part: (part.time, -part.area))

    @property
    def area(self) -> float:
        """The sum over all parts, at all times."""
        return sum(part.area for part in self.parts)

    @property
    def volume(self) -> float | None:
        """The sum over the closed parts, at all times, or None if every part is open."""
        volumes = [part.volume for part in self.parts if part.volume is not None]
        return sum(volumes) if volumes else None


@dataclass(frozen=True, eq=False)
class DenoisedPoints:
    """Points on their surface, row for row with the input. As an array, it is `points`.

    Attributes
    ----------
    points : (n, d) array
    normals : (n, 3) array
        Of length one, and outward on closed parts.
    residuals : (n,) array
        The distance from the surface to each input point, positive on the normal's side.
    outliers : (n,) array of bool
        The points that took no part in the fit. They too are moved onto the surface.
    notes : tuple of str
        The warnings that were given while they were made.
    """

    points: Floats
    normals: Floats
    residuals: Floats
    outliers: np.ndarray
    notes: tuple[str, ...] = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.points, dtype, copy=copy)

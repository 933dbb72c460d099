"""A points or surface layer's data in world coordinates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from napari_nonlocal.core.placement import to_world
from napari_nonlocal.surfaces.triples import Floats


@dataclass(frozen=True)
class World:
    """The map from a layer's data to the world, with lengths in the unit of its last axis."""

    matrix: Floats
    shift: Floats
    units: tuple[Any, ...]

    @classmethod
    def of(cls, layer: Any) -> World:
        if layer.ndim < 3:
            raise ValueError("This layer is 2D, and a surface needs 3D points.")
        if {"t", "time"} & {label.lower() for label in layer.axis_labels[-3:]}:
            raise ValueError(
                f"The layer's last three axes are {', '.join(layer.axis_labels[-3:])}. "
                "A surface needs 3D points, as (z, y, x) or (t, z, y, x)."
            )
        *times, z, y, unit = layer.units
        if not all(unit.is_compatible_with(other) for other in (z, y)):
            raise ValueError(
                f"The last three axes are in {z}, {y} and {unit}. "
                "A surface needs three spatial axes: give each a unit of length."
            )
        factors = np.array([1] * len(times) + [(1 * of).to(unit).magnitude for of in (z, y, unit)])
        mapping = factors[:, None] * to_world(layer)[:-1]
        return cls(mapping[:, :-1], mapping[:, -1], (*times, unit, unit, unit))

    def points(self, data: Floats) -> Floats:
        return data @ self.matrix.T + self.shift

    def normals(self, data: Floats) -> Floats:
        return data @ np.linalg.pinv(self.matrix[-3:, -3:])

    def in_space(self) -> World:
        """The same map, but times keep their numbers, as on the viewer's slider."""
        matrix, shift = np.eye(len(self.shift)), np.zeros(len(self.shift))
        matrix[-3:, -3:], shift[-3:] = self.matrix[-3:, -3:], self.shift[-3:]
        return World(matrix, shift, self.units)

    def placement(self) -> dict[str, Any]:
        """The keywords for a layer whose data is in the coordinates of `in_space`."""
        return {
            "scale": (*np.diag(self.matrix)[:-3], 1, 1, 1),
            "translate": (*self.shift[:-3], 0, 0, 0),
            "units": self.units,
        }

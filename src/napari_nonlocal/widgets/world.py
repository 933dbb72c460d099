"""A points or surface layer's data in world coordinates."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from napari.utils.transforms import Affine, CompositeAffine

from napari_nonlocal.surfaces.triples import Floats


@dataclass(frozen=True)
class World:
    """The map from a layer's last three axes to the world, in the unit of its last axis."""

    matrix: Floats
    shift: Floats
    unit: Any
    placement: dict[str, Any]
    """The keywords for a layer whose data is in these coordinates. Times keep their numbers."""

    @classmethod
    def of(cls, state: dict[str, Any]) -> World:
        """From the keywords of a layer with three or more axes."""
        parts = {name: state[name] for name in ("scale", "translate", "rotate", "shear")}
        count = len(state["scale"])
        whole = Affine(affine_matrix=state["affine"]).compose(CompositeAffine(**parts, ndim=count))
        *times, z, y, unit = state["units"]
        if not all(unit.is_compatible_with(other) for other in (z, y)):
            raise ValueError(
                f"The last three axes are in {z}, {y} and {unit}. "
                "A surface needs three spatial axes: give each a unit of length."
            )
        factors = np.array([(1 * other).to(unit).magnitude for other in (z, y, unit)])
        placement = {
            "scale": (*np.diag(whole.linear_matrix)[:-3], 1, 1, 1),
            "translate": (*whole.translate[:-3], 0, 0, 0),
            "units": (*times, unit, unit, unit),
            "axis_labels": state["axis_labels"],
        }
        matrix = factors[:, None] * whole.linear_matrix[-3:, -3:]
        return cls(matrix, factors * whole.translate[-3:], unit, placement)

    def points(self, data: Floats) -> Floats:
        return np.hstack([data[:, :-3], data[:, -3:] @ self.matrix.T + self.shift])

    def normals(self, data: Floats) -> Floats:
        return data @ np.linalg.pinv(self.matrix)

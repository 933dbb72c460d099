"""Where a layer's data lies in the viewer's world."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FAR = 2.0**20
"""A step so long that a large translation cannot round it away."""


def to_world(layer: Any) -> NDArray[np.float64]:
    """The homogeneous matrix from a layer's data to the world, in the layer's own units."""
    origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    ends = [layer.data_to_world(step) for step in _FAR * np.eye(layer.ndim)]
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1, :-1], matrix[:-1, -1] = (ends - origin).T / _FAR, origin
    return matrix

"""What the methods that take a weighted mean of patches can tell of one pixel."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.denoising.base import Block, Values


class Candidates(NamedTuple):
    """The patches that were considered for one reference."""

    places: NDArray[np.intp]
    """(candidate, 4): their centres' (t, z, y, x) in the block, which is mirrored at its edges."""
    weights: Values
    patch: tuple[int, ...]
    """Along (T, Z, Y, X)."""
    centre: tuple[int, ...]
    """The reference's own."""


@runtime_checkable
class Inspectable(Protocol):
    def candidates(self, block: Block, voxel: tuple[int, ...]) -> Candidates:
        """For the patch around a (t, z, y, x) of the block."""


def box_places(radius: Sequence[int]) -> NDArray[np.intp]:
    """Every (t, z, y, x) within a radius of 0 along each axis, in C order."""
    return np.indices([2 * reach + 1 for reach in radius]).reshape(4, -1).T - radius

"""What the methods that take a weighted mean of patches can tell of one pixel."""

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

"""How a pass forms groups of similar patches, and the loop that every such pass shares."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import aligned_zeros, whole_vectors
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.patches.canvas import Canvas, Flat
from napari_nonlocal.patches.groups import Sums, centre, gather, new_sums, patch_matrix
from napari_nonlocal.patches.layout import Layout, layout_on, shrunk
from napari_nonlocal.patches.matching import Search, match, new_search
from napari_nonlocal.patches.sweep import sweep

Indices = NDArray[np.intp]


class Group(NamedTuple):
    """One thread's room for a group."""

    search: Search
    members: Indices
    guide: Matrix
    noisy: Matrix
    mean: Flat


@dataclass(frozen=True)
class Grouping:
    """Each tuple runs along (T, Z, Y, X)."""

    patch: tuple[int, ...]
    spacing: tuple[int, ...]
    """Between references. Where it exceeds the patch, pixels may go without an estimate."""
    radius: tuple[int, ...]
    members: int
    locality: float
    """See `Search`."""

    def fitted_to(self, shape: Sequence[int]) -> Grouping:
        """With patches that fit a volume of that shape."""
        patch = shrunk(self.patch, shape)
        spacing = tuple(
            every if size == wanted else min(every, size)
            for every, size, wanted in zip(self.spacing, patch, self.patch, strict=True)
        )
        return Grouping(patch, spacing, self.radius, self.members, self.locality)

    def run(
        self,
        visit: Callable[[Indices, Layout, Group, Sums], None],
        canvas: Canvas,
        origin: Sequence[int],
        workers: Workers,
    ) -> tuple[Sums, Layout]:
        """The sums that `visit` leaves, when given each batch of references and room to work."""
        layout, sums = layout_on(canvas, self.patch), new_sums(canvas)

        rows, rooms = whole_vectors(self.members), threading.local()

        def with_room(references: Indices) -> None:
            if not hasattr(rooms, "group"):
                rooms.group = Group(
                    new_search(self.radius, self.locality),
                    np.zeros(self.members, np.intp),
                    patch_matrix(rows, layout),
                    patch_matrix(rows, layout),
                    aligned_zeros(layout.columns),
                )
            visit(references, layout, rooms.group, sums)

        sweep(with_room, canvas, origin, self.patch, self.spacing, self.radius, workers)
        return sums, layout


@step
def collect(noisy: Flat, guide: Flat, layout: Layout, reference: int, group: Group) -> int:
    """Match on the guide, gather the group from both images, and centre the guide's patches."""
    count = match(guide, layout, group.search, reference, group.members)
    gather(guide, layout, group.members[:count], group.guide)
    centre(group.guide, count, group.mean)
    gather(noisy, layout, group.members[:count], group.noisy)
    return count

"""A result that is computed block by block: as it is viewed, by dask, or on its way to a file."""

from __future__ import annotations

import copy
import sys
import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from napari_nonlocal.core.boxed import BoxedArray, Window
from napari_nonlocal.core.cores import awaiting_cluster, claim_cores, on_claimed_core
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import Box, blocks, box_shape, grown, whole
from napari_nonlocal.core.workers import Workers, start_workers

# The values in a block with its halo. Halos in depth cost far more, so those blocks are larger.
PLANE_BLOCK = 2**22
VOLUME_BLOCK = 10_000_000


class Fitted(Protocol):
    """A method fitted to one image. It can be pickled."""

    def apply(self, stack: Stack, workers: Workers, region: Box) -> NDArray[Any]:
        """The result in `region`, as a new array."""


class LazyResult(BoxedArray):
    """What `plan` makes of `stack`, where a region depends on `halo` voxels along (T, Z, Y, X).

    With `strays`, the plan may read further, as it must to take in the whole of a hole.
    """

    def __init__(
        self,
        stack: Stack,
        plan: Fitted,
        halo: Sequence[int],
        dtype: DTypeLike = np.float32,
        strays: bool = False,
    ) -> None:
        super().__init__(stack.data.shape, dtype)
        self.stack, self.plan, self.halo = stack, plan, tuple(halo)
        reach = dict(zip("TZYX", halo, strict=True), S=max(self.shape))
        self.depth = tuple(reach.get(role, 0) for role in stack.axes)
        self._beyond = WithinTask(stack.data) if strays else None
        self._threads: int | None = None

    @property
    def chunks(self) -> tuple[int, ...]:
        return block_shape(self.shape, self.stack.axes, self.halo)

    def astype(self, dtype: DTypeLike) -> LazyResult:
        """The same result, rounded and clipped where `dtype` holds integers."""
        result = copy.copy(self)
        result.dtype = np.dtype(dtype)
        return result

    def read(self, box: Box) -> NDArray[Any]:
        return self._compute_alone(self.stack.data, box)

    def compute(self, region: Box, workers: Workers) -> NDArray[Any]:
        """The result in `region`, on the caller's threads."""
        return self._compute(self._window(self.stack.data, region), region, workers)

    def preloaded(self, region: Box) -> LazyResult:
        """The same result, for parts of `region` only, whose source is read now and once."""
        return self._reading(self._window(self.stack.data, region), self._threads)

    def to_dask(self, chunks: Sequence[int] | None = None, threads: int | None = None) -> Any:
        """As a dask array. A source that is one itself stays part of the graph."""
        import dask.array as da
        from dask import delayed
        from dask.array.overlap import ensure_minimum_chunksize, overlap_internal

        chunks = tuple(chunks or self.chunks)
        source = self.stack.data
        if not isinstance(source, da.Array):
            return as_dask(self._reading(source, threads), chunks)
        cuts = da.core.normalize_chunks(chunks, self.shape)
        depth = [d if len(sizes) > 1 else 0 for d, sizes in zip(self.depth, cuts, strict=True)]
        cuts = tuple(map(ensure_minimum_chunksize, depth, cuts))
        # Tasks are handed their pieces, so they need not carry the source.
        hollow = self._reading(BoxedArray(source.shape, source.dtype), threads)
        return da.map_blocks(
            _compute_chunk,
            overlap_internal(source.rechunk(cuts), dict(enumerate(depth))),
            delayed(hollow, name=_new_name("plan"), traverse=False),
            name=_new_name("restore"),
            chunks=cuts,
            meta=np.empty((0,) * self.ndim, self.dtype),
        ).rechunk(chunks)

    def _reading(self, data: Any, threads: int | None) -> LazyResult:
        result = copy.copy(self)
        result.stack, result._threads = replace(self.stack, data=data), threads
        return result

    def _window(self, data: Any, region: Box) -> Window:
        """`region` and its halo, in one read."""
        outer = grown(region, self.depth, self.shape)
        return Window(np.asarray(data[outer]), outer, self.shape, self._beyond)

    def _compute(self, window: Window, region: Box, workers: Workers) -> NDArray[Any]:
        values = self.plan.apply(replace(self.stack, data=window), workers, region)
        return converted(values, self.dtype)

    def _compute_alone(self, data: Any, region: Box) -> NDArray[Any]:
        # Reading comes first, as the source may be another result that needs the cores.
        window = self._window(data, region)
        with (
            claim_cores(window.values.size, self._threads) as cores,
            start_workers(None, cores) as workers,
        ):
            return self._compute(window, region, workers)


class WithinTask(BoxedArray):
    """An array that a running task may read. A dask array is computed on the task's own thread."""

    def __init__(self, array: Any) -> None:
        super().__init__(array.shape, array.dtype)
        self.array = array

    def read(self, box: Box) -> NDArray[Any]:
        with on_claimed_core():
            piece = self.array[box]
            if hasattr(piece, "__dask_graph__") and _is_on_cluster(piece):
                with awaiting_cluster():
                    piece = piece.compute()
            elif hasattr(piece, "__dask_graph__"):
                piece = piece.compute(scheduler="synchronous")
        return np.asarray(piece)


def _is_on_cluster(array: Any) -> bool:
    """Whether some of its chunks were persisted, and only their cluster can give them."""
    if "distributed" not in sys.modules:
        return False
    # Another thread may be halfway through this import, and only the statement waits for it.
    from distributed import futures_of

    return bool(futures_of(array))


def converted(values: NDArray[Any], dtype: DTypeLike) -> NDArray[Any]:
    """`values` in that type, rounded and clipped if it holds integers. They may be changed."""
    if np.dtype(dtype).kind in "ui":
        limits = np.iinfo(np.dtype(dtype).name)
        # float32 would round the top of 32 bits up, and so wrap around.
        values = values.astype(float) if limits.bits > 16 else values
        top = min(limits.max, 2**63 - 1024)
        np.clip(np.rint(values, out=values), limits.min, top, out=values)
    return values.astype(dtype, copy=False)


def block_shape(
    shape: Sequence[int], axes: str, halo: Sequence[int] = (0, 0, 0, 0)
) -> tuple[int, ...]:
    """The cell of a regular grid that wastes little on halos. Colours stay together."""
    lengths = dict(zip(axes, shape, strict=True))
    most = (VOLUME_BLOCK if any(halo[:2]) else PLANE_BLOCK) // lengths.get("S", 1)
    # Along an axis without a halo, one step shows the shape of all.
    volume = [lengths.get(r, 1) if r in "YX" or h else 1 for r, h in zip("TZYX", halo, strict=True)]
    cell = np.max([box_shape(box) for box in blocks(whole(volume), halo, most)], axis=0)
    sides = dict(zip("TZYX", cell.tolist(), strict=True), S=lengths.get("S", 1))
    return tuple(sides.get(role, 1) for role in axes)


def as_dask(array: Any, chunks: Sequence[int]) -> Any:
    """Any array as a dask array of those chunks."""
    import dask.array as da

    if isinstance(array, da.Array):
        return array.rechunk(chunks)
    meta = np.empty((0,) * array.ndim, array.dtype)
    return da.from_array(array, tuple(chunks), _new_name("blocks"), fancy=False, meta=meta)


def _compute_chunk(piece: NDArray[Any], result: LazyResult, block_info: Any = None) -> NDArray[Any]:
    region = tuple(slice(*ends) for ends in block_info[None]["array-location"])
    window = Window(np.asarray(piece), grown(region, result.depth, result.shape), result.shape)
    return result._compute_alone(window, region)


def _new_name(kind: str) -> str:
    """Unique, since dask would otherwise hash all the data to name it."""
    return f"{kind}-{uuid.uuid4().hex}"

"""A Zarr array that is filled block by block, and can be taken up again after any interruption.

A block is one shard, which is one file and gets its name only once it is whole and on the disk.
So the files that exist are the record of what is done, and doing a block twice does no harm.
"""

from __future__ import annotations

import asyncio
import itertools
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.codecs import BloscCodec
from zarr.storage import LocalStore

from napari_nonlocal.core.boxed import BoxedArray
from napari_nonlocal.core.lazy import PLANE_BLOCK, VOLUME_BLOCK, LazyResult, as_dask, block_shape
from napari_nonlocal.core.tiles import Box, grown
from napari_nonlocal.core.whole_files import UNFINISHED, appearing_whole
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.io.cluster import run_on_cluster

Index = tuple[int, ...]
# The side of the tiles within a block, which are what a viewer reads.
_TILE = 512
_ROW_BYTES = 160_000_000


class _DurableStore(LocalStore):
    async def set(self, key: str, value: Any) -> None:
        await asyncio.to_thread(self._write, key, value)

    def _write(self, key: str, value: Any) -> None:
        with appearing_whole(self.root / key) as draft:
            draft.write_bytes(value.as_buffer_like())


class BlockStore(BoxedArray):
    """The store for `source`, whose axes have the roles `axes` and are stored in `order`."""

    def __init__(
        self,
        path: Path,
        source: Any,
        axes: str,
        order: Sequence[int],
        names: Sequence[str] | None = None,
    ) -> None:
        super().__init__(source.shape, source.dtype)
        self.path, self.order = path.absolute(), tuple(order)
        tile, self.block = _layout(source, axes)
        if not (self.path / "zarr.json").exists():
            zarr.create_array(
                _DurableStore(self.path),
                shape=self._stored(self.shape),
                dtype=self.dtype.name,
                chunks=self._stored(tile),
                shards=self._stored(self.block),
                compressors=BloscCodec(cname="lz4", clevel=3, shuffle="shuffle"),
                dimension_names=names,
                overwrite=True,
            )
        array = zarr.open_array(_DurableStore(self.path), mode="r+")
        self.array = array.with_config({"write_empty_chunks": True})

    def read(self, box: Box) -> NDArray[Any]:
        return np.asarray(self.array[self._stored(box)]).transpose(np.argsort(self.order))

    def fill(self, source: Any, workers: Workers, client: Any = None) -> None:
        """Compute and store the blocks that are missing."""
        missing = self._missing()
        left = len(missing) / len(self._indices())
        workers.advance(1 - left)
        if client is not None and missing:
            self._fill_on_cluster(source, missing, workers.part(left), client)
        else:
            self._fill_here(source, missing, workers.part(left))
        if self._missing():
            raise OSError(
                f"Blocks are missing from {self.path}. "
                "On a cluster, every worker must see this folder under the same name."
            )
        for leftover in self.path.rglob(f"*{UNFINISHED}*"):
            leftover.unlink()

    def _fill_here(self, source: Any, missing: list[Index], workers: Workers) -> None:
        def fill_row(row: list[Index], share: Workers) -> None:
            near = source
            if len(row) > 1:
                ends = zip(self._box(row[0]), self._box(row[-1]), strict=True)
                near = source.preloaded(tuple(slice(a.start, b.stop) for a, b in ends))
            for index in row:
                self._put(index, _values(near, self._box(index), share.part(1 / len(row))))

        # Two at once, if they fit, so that one's reading and writing overlap the other's work.
        at_once = max(1, VOLUME_BLOCK // math.prod(self.block))
        workers.share_out(fill_row, self._rows(source, missing), at_once)

    def _rows(self, source: Any, indices: list[Index]) -> list[list[Index]]:
        """Blocks that share one read. A file of whole planes is slow to decode for a deep box."""
        if not (isinstance(source, LazyResult) and any(source.halo[:2])):
            return [[index] for index in indices]
        sides = np.minimum(np.add(self.block, np.multiply(source.depth, 2)), self.shape)
        length = max(_ROW_BYTES // (int(sides.prod()) * source.stack.data.dtype.itemsize), 1)
        axis, rows = source.stack.axes.index("X"), defaultdict(list)
        for index in indices:
            rows[*index[:axis], index[axis] // length, *index[axis + 1 :]].append(index)
        return list(rows.values())

    def _fill_on_cluster(
        self, source: Any, missing: list[Index], workers: Workers, client: Any
    ) -> None:
        from dask import delayed

        is_result = isinstance(source, LazyResult)
        array = source.to_dask(self.block) if is_result else as_dask(source, self.block)
        pieces, put = array.to_delayed(), delayed(self._put, pure=False)
        run_on_cluster(client, [put(index, pieces[index]) for index in missing], workers)

    def _put(self, index: Index, values: NDArray[Any]) -> None:
        self.array[self._stored(self._box(index))] = np.transpose(values, self.order)

    def _indices(self) -> list[Index]:
        counts = (math.ceil(n / side) for n, side in zip(self.shape, self.block, strict=True))
        return list(itertools.product(*map(range, counts)))

    def _missing(self) -> list[Index]:
        key = self.array.metadata.encode_chunk_key
        return [i for i in self._indices() if not (self.path / key(self._stored(i))).exists()]

    def _box(self, index: Index) -> Box:
        cell = tuple(slice(i * n, (i + 1) * n) for i, n in zip(index, self.block, strict=True))
        return grown(cell, (0,) * self.ndim, self.shape)

    def _stored(self, by_axis: Sequence[Any]) -> tuple[Any, ...]:
        return tuple(by_axis[axis] for axis in self.order)


def _values(source: Any, box: Box, workers: Workers) -> NDArray[Any]:
    if isinstance(source, LazyResult):
        return source.compute(box, workers)
    values = np.asarray(source[box])
    workers.advance()
    return values


def _layout(source: Any, axes: str) -> tuple[Index, Index]:
    """The shapes of a tile and of a block, which is a whole number of tiles."""
    is_result = isinstance(source, LazyResult)
    block = list(source.chunks if is_result else block_shape(source.shape, axes))
    tile = [1] * len(block)
    for axis in map(axes.index, "YX"):
        count = math.ceil(block[axis] / _TILE)
        tile[axis] = math.ceil(block[axis] / count)
        block[axis] = tile[axis] * count
    # Small planes share a file, since a million files would choke a cluster's file system.
    for axis in reversed(range(len(block))):
        if block[axis] == 1:
            block[axis] = max(1, min(source.shape[axis], PLANE_BLOCK // math.prod(block)))
    return tuple(tile), tuple(block)

"""Running tasks on a dask.distributed cluster."""

import queue
from collections.abc import Sequence
from typing import Any

from napari_nonlocal.core.workers import Workers

_POLL_SECONDS = 0.2


def connect(address: str) -> Any:
    """A client for a running scheduler. Nothing else in the process is sent to it unasked."""
    try:
        from distributed import Client
    except ImportError:
        raise ValueError(
            'A cluster needs dask.distributed. In your clone, run: pip install ".[cluster]"'
        ) from None
    return Client(address, set_as_default=False)


def run_on_cluster(client: Any, tasks: Sequence[Any], workers: Workers) -> list[Any]:
    """The results of dask's delayed `tasks`. A failure or a cancellation withdraws the rest.

    The scheduler itself repeats the tasks of a worker that dies.
    """
    futures = client.compute(list(tasks))
    results: dict[Any, Any] = {}
    ended: queue.SimpleQueue[Any] = queue.SimpleQueue()
    try:
        for future in futures:
            future.add_done_callback(ended.put)
        while len(results) < len(futures):
            try:
                future = ended.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                workers.advance(0)
            else:
                results[future.key] = future.result()
                workers.advance(1 / len(futures))
                # Released, a result is not computed again when its worker dies.
                future.release()
        return [results[future.key] for future in futures]
    finally:
        client.cancel([future for future in futures if future.key not in results])

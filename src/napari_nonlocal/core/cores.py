"""Sharing a process's cores between jobs that start on threads of their own, as dask's do."""

import math
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import numba

# A smaller share of an image does not repay a further thread.
_VALUES_PER_CORE = 300_000
_change = threading.Condition()
_claimed = 0
_awaiting_cluster = 0
_thread = threading.local()


def usable_cores() -> int:
    """The threads of the dask worker that runs this code, or else all the process's cores."""
    if "distributed" in sys.modules:
        # Another thread may be halfway through this import, and only the statement waits for it.
        from distributed import get_worker

        with suppress(ValueError):
            return get_worker().state.nthreads
    return numba.config.NUMBA_NUM_THREADS


@contextmanager
def claim_cores(values: int, limit: int | None = None) -> Iterator[int]:
    """Wait for as many cores as suit a job of that size, so that all claims stay within `limit`.

    Small jobs run side by side and large ones in turn, which bounds memory too.
    """
    global _claimed
    if getattr(_thread, "has_core", False):
        yield 1
        return
    cores = limit or usable_cores()
    wanted = min(math.ceil(values / _VALUES_PER_CORE), cores)
    with _change:
        _change.wait_for(lambda: _claimed + wanted <= cores or _awaiting_cluster)
        _claimed += wanted
    try:
        yield wanted
    finally:
        with _change:
            _claimed -= wanted
            _change.notify_all()


@contextmanager
def awaiting_cluster() -> Iterator[None]:
    """Let claims through meanwhile. One that waited would block the thread the answer needs."""
    global _awaiting_cluster
    with _change:
        _awaiting_cluster += 1
        _change.notify_all()
    try:
        yield
    finally:
        with _change:
            _awaiting_cluster -= 1


@contextmanager
def on_claimed_core() -> Iterator[None]:
    """For work within a claim. Its own claims get this thread, instead of waiting for ever."""
    outer, _thread.has_core = getattr(_thread, "has_core", False), True
    try:
        yield
    finally:
        _thread.has_core = outer

"""Threads, progress and cancellation for one long call."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

import numba
from numba.core import event
from threadpoolctl import ThreadpoolController

from napari_nonlocal.core.pool import Pool

Item = TypeVar("Item")
Result = TypeVar("Result")

Progress = Callable[[float], None]
"""Called often, from any thread, with the fraction done. Whatever it raises stops the work."""


class Cancelled(BaseException):
    """Raise this from a progress hook to stop the work.

    Like KeyboardInterrupt it is no Exception, so it passes through the compiler's handlers.
    """


class _Tally:
    """What all the threads of one call share: the fraction done and the first failure."""

    def __init__(self, hook: Progress | None) -> None:
        self.hook = hook
        self.done = 0.0
        self.failure: BaseException | None = None
        self.lock = threading.Lock()

    def advance(self, amount: float) -> None:
        if self.failure is not None:
            raise self.failure
        if self.hook is not None:
            with self.lock:
                self.done = min(self.done + amount, 1.0)
                self.hook(self.done)


class Workers:
    """Runs tasks on the threads of one call, and owns a share of that call's progress.

    `Workers()` runs everything on the calling thread; `start_workers` gives a pool.
    """

    def __init__(
        self,
        threads: int = 1,
        pool: Pool | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.threads = threads
        self._pool = pool
        self._tally = _Tally(progress)
        self._share = 1.0

    def part(self, share: float) -> Workers:
        """The same threads, owning `share` of this object's progress."""
        part = type(self)(self.threads, self._pool)
        part._tally, part._share = self._tally, self._share * share
        return part

    def advance(self, share: float = 1.0) -> None:
        """Report `share` of this object's work as done, and stop here if cancelled."""
        self._tally.advance(self._share * share)

    def map(
        self, task: Callable[[Item], Result], items: Iterable[Item], at_once: int | None = None
    ) -> list[Result]:
        """`task` of each item, in order, with progress advancing by this object's whole share.

        Calls may nest. No more than `at_once` items are worked on at a time.
        """
        listed = list(items)
        results: list[Any] = [None] * len(listed)

        def run(index: int) -> None:
            try:
                self.advance(0)
                results[index] = task(listed[index])
                self.advance(1 / len(listed))
            except BaseException as failure:
                self._tally.failure = self._tally.failure or failure

        if self._pool is None or len(listed) < 2:
            for index in range(len(listed)):
                run(index)
        else:
            self._pool.run((partial(run, i) for i in range(len(listed))), at_once or self.threads)
        self.advance(0 if listed else 1)
        return results

    def share_out(
        self,
        task: Callable[[Item, Workers], Result],
        items: Iterable[Item],
        at_once: int | None = None,
    ) -> list[Result]:
        """Like `map`, for long tasks that use threads and report progress themselves."""
        listed = list(items)
        each = self.part(1 / max(len(listed), 1))
        return self.part(0).map(lambda item: task(item, each), listed, at_once)


_current = threading.local()


class _CancelCompilation(event.Listener):
    """Polls the progress hook between compiler passes, so a first run can be cancelled too."""

    def on_start(self, _: event.Event) -> None:
        if (workers := getattr(_current, "workers", None)) is not None:
            workers.advance(0)

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:run_pass", _CancelCompilation())


class _SerialBlas:
    """Holds BLAS to one thread while any call runs: its own threads would fight with ours."""

    lock = threading.Lock()
    users = 0
    limit: Any = None

    @staticmethod
    @cache
    def _controller() -> ThreadpoolController:
        import scipy.linalg  # noqa: F401  (only libraries that are loaded can be found)

        return ThreadpoolController()

    @classmethod
    @contextmanager
    def held(cls) -> Iterator[None]:
        with cls.lock:
            if cls.users == 0:
                cls.limit = cls._controller().limit(limits=1, user_api="blas")
            cls.users += 1
        try:
            yield
        finally:
            with cls.lock:
                cls.users -= 1
                if cls.users == 0:
                    cls.limit.restore_original_limits()


@contextmanager
def start_workers(
    progress: Progress | None = None, threads: int | None = None
) -> Iterator[Workers]:
    """Workers for one call, on every core by default. No thread outlives the block."""
    if threads is not None and (not isinstance(threads, int) or threads < 1):
        raise ValueError(f"threads must be a whole number of 1 or more, not {threads!r}.")
    count = threads or numba.config.NUMBA_NUM_THREADS

    def enlist() -> None:
        _current.workers = workers

    outer = getattr(_current, "workers", None)
    pool = Pool(count, enlist)
    workers = Workers(count, pool, progress)
    with _SerialBlas.held():
        enlist()
        try:
            yield workers
        except BaseException as failure:
            # Ctrl-C can strike while this thread waits; the others must stop too.
            workers._tally.failure = failure
            raise
        finally:
            _current.workers = outer
            pool.close()
    workers.advance(1)

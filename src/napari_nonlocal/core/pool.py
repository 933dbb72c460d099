"""A pool of threads whose tasks may themselves hand out tasks.

A thread that waits for its batch helps with whatever that batch has spawned. So nesting neither
deadlocks, nor leaves a core idle, nor runs more threads than there are cores.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass


@dataclass(eq=False)
class _Batch:
    waiting: deque[Callable[[], None]]
    at_once: int
    ancestors: tuple[_Batch, ...]
    running: int = 0


class Pool:
    """Threads start when first needed. Tasks must not raise."""

    def __init__(self, threads: int, on_start: Callable[[], None]) -> None:
        self._spare = threads - 1
        self._on_start = on_start
        self._threads: list[threading.Thread] = []
        self._batches: list[_Batch] = []
        self._changed = threading.Condition()
        self._local = threading.local()
        self._closed = False

    def run(self, tasks: Iterable[Callable[[], None]], at_once: int) -> None:
        """Return when all the tasks are done."""
        batch = _Batch(deque(tasks), at_once, getattr(self._local, "lineage", ()))
        with self._changed:
            self._batches.append(batch)
            self._changed.notify_all()
            for _ in range(min(self._spare - len(self._threads), len(batch.waiting) - 1)):
                self._threads.append(threading.Thread(target=self._serve, name="nonlocal"))
                self._threads[-1].start()
        self._work(batch)
        with self._changed:
            self._batches.remove(batch)

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _serve(self) -> None:
        self._on_start()
        self._work(None)

    def _work(self, own: _Batch | None) -> None:
        lineage = getattr(self._local, "lineage", ())
        while (taken := self._take(own)) is not None:
            batch, task = taken
            self._local.lineage = (*batch.ancestors, batch)
            try:
                task()
            finally:
                self._local.lineage = lineage
                with self._changed:
                    batch.running -= 1
                    if not batch.waiting and not batch.running:
                        self._changed.notify_all()

    def _take(self, own: _Batch | None) -> tuple[_Batch, Callable[[], None]] | None:
        """The next task for a thread that waits for `own`, the outermost first; None when done."""
        with self._changed:
            while (own.waiting or own.running) if own else not self._closed:
                for batch in self._batches:
                    related = own is None or own is batch or own in batch.ancestors
                    if related and batch.waiting and batch.running < batch.at_once:
                        batch.running += 1
                        return batch, batch.waiting.popleft()
                self._changed.wait()
        return None

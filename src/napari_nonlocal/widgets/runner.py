"""Running work off the GUI thread, so that the viewer never freezes."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from napari.utils.notifications import notification_manager, show_error
from numba.core import event
from qtpy.QtCore import QCoreApplication, QObject, QTimer, Signal

from napari_nonlocal.core.workers import Cancelled, Progress

Result = TypeVar("Result")
Work = Callable[[Progress], Any]
"""Runs on another thread, so it touches no widget or layer. It calls the hook often."""

_POLL_MS = 25


class _Activity(event.Listener):
    """Adds up the time for which any thread is inside one kind of Numba's events."""

    def __init__(self) -> None:
        self.depth = 0
        self.seconds = 0.0
        self._since = 0.0
        self._lock = threading.Lock()

    def on_start(self, _: event.Event) -> None:
        with self._lock:
            if self.depth == 0:
                self._since = time.perf_counter()
            self.depth += 1

    def on_end(self, _: event.Event) -> None:
        with self._lock:
            # The lock may have been taken before this module was imported.
            self.depth = max(self.depth - 1, 0)
            if self.depth == 0 and self._since:
                self.seconds += time.perf_counter() - self._since


_COMPILER, _LOADER = _Activity(), _Activity()
event.register("numba:compile", _COMPILER)
event.register("numba:compiler_lock", _LOADER)


def is_compiling() -> bool:
    return _COMPILER.depth > 0


def working_time() -> float:
    """A clock in seconds that leaves out the time spent on compiling and loading kernels."""
    return time.perf_counter() - _LOADER.seconds


def timed(work: Callable[[], Result]) -> tuple[Result, float]:
    """The result of `work`, and the seconds that it would take again."""
    started = working_time()
    return work(), max(working_time() - started, 1e-3)


def notify(error: BaseException) -> None:
    """Show a user's mistake as its message alone, and anything else with its traceback."""
    if isinstance(error, ValueError | OSError | MemoryError):
        show_error(str(error) or "There is not enough memory.")
    else:
        notification_manager.receive_error(type(error), error, error.__traceback__)


class _Job(threading.Thread):
    """Shares only plain attributes with the GUI, which may be deleted at any time."""

    def __init__(self, work: Work, finish: Callable[[Any], None], closed: threading.Event) -> None:
        super().__init__(name="nonlocal-job")
        self.work, self.finish, self.closed = work, finish, closed
        self.cancelled = False
        self.fraction = 0.0
        self.result: Any = None
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            self.result = self.work(self._report)
        except BaseException as error:
            self.error = error

    def _report(self, fraction: float) -> None:
        if self.cancelled or self.closed.is_set() or not threading.main_thread().is_alive():
            raise Cancelled
        self.fraction = fraction


class Runner(QObject):
    """Runs one job at a time. A new job cancels the last, whose result is then dropped."""

    changed = Signal()
    """A job has started, advanced or ended."""
    failed = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._job: _Job | None = None
        self._next: _Job | None = None
        self._timer = QTimer(self)
        self._timer.setInterval(_POLL_MS)
        self._timer.timeout.connect(self._poll)
        self._closed = threading.Event()
        # Not a lambda: the garbage collector could empty that before Qt calls it.
        self.destroyed.connect(self._closed.set)
        if (application := QCoreApplication.instance()) is not None:
            application.aboutToQuit.connect(self.cancel)

    @property
    def busy(self) -> bool:
        return self._job is not None

    @property
    def stopping(self) -> bool:
        return self._job is not None and self._job.cancelled and self._next is None

    @property
    def fraction(self) -> float:
        return self._job.fraction if self._job else 0.0

    def start(self, work: Work, finish: Callable[[Any], None]) -> None:
        """Run `work` on a thread, and then `finish` with its result on the GUI thread."""
        self.cancel()
        self._next = _Job(work, finish, self._closed)
        self._timer.start()
        self._poll()

    def cancel(self) -> None:
        self._next = None
        if self._job is not None:
            self._job.cancelled = True

    def _poll(self) -> None:
        ended = self._job
        if ended is not None and ended.is_alive():
            ended = None
        else:
            self._job, self._next = self._next, None
            if self._job is not None:
                self._job.start()
            else:
                self._timer.stop()
        if ended is not None and not ended.cancelled:
            self._deliver(ended)
        self.changed.emit()

    def _deliver(self, job: _Job) -> None:
        if job.error is None:
            try:
                job.finish(job.result)
            except Exception as error:
                self.failed.emit(error)
        elif not isinstance(job.error, Cancelled):
            self.failed.emit(job.error)

"""The time and memory that Run will take, shown beside it."""

from __future__ import annotations

from collections.abc import Callable

from qtpy.QtCore import QTimer

from napari_nonlocal.widgets.destination import in_bytes
from napari_nonlocal.widgets.form import Note
from napari_nonlocal.widgets.image_job import ImageJob
from napari_nonlocal.widgets.panel import COMPILING, duration
from napari_nonlocal.widgets.runner import Runner, is_compiling

_WAIT_MS = 200


class Forecast(Note):
    """Says how long Run will take. It waits for other work, which would spoil the measurement."""

    def __init__(self, others_busy: Callable[[], bool]) -> None:
        super().__init__()
        self.setToolTip("Measured on a small piece of the image, so only a guide.")
        self.runner = Runner(self)
        self._others_busy = others_busy
        self._job: ImageJob | None = None
        self.seconds: float | None = None
        self._memory = ""
        self._timer = QTimer(self)
        self._timer.setInterval(_WAIT_MS)
        self._timer.timeout.connect(self._on_tick)
        self.runner.failed.connect(self._on_failure)

    def follow(self, job: ImageJob | None, memory: int | None = None) -> None:
        """Measure `job`. Without a figure for memory, only its kernels are compiled."""
        self._memory = "" if memory is None else in_bytes(memory)
        if job is not self._job:
            self._job, self.seconds = job, None
            self.runner.cancel()
        if job is None:
            self._timer.stop()
            self.say("")
        else:
            self._timer.start()
            self._show()

    def _on_tick(self) -> None:
        if (job := self._job) is None or self.seconds is not None:
            self._timer.stop()
        elif not self._others_busy():
            if not self.runner.busy:
                self.runner.start(job.seconds_needed, self._on_result)
        elif not is_compiling():
            self.runner.cancel()
        self._show()

    def _on_result(self, seconds: float) -> None:
        self.seconds = seconds
        self._show()

    def _on_failure(self, error: BaseException) -> None:
        self.follow(None)
        self.say(str(error))

    def _show(self) -> None:
        took = "" if self.seconds is None else f"{duration(self.seconds)} and "
        if self.runner.busy and is_compiling():
            self.say(COMPILING)
        else:
            self.say(self._memory and f"Run takes about {took}{self._memory} of memory.")

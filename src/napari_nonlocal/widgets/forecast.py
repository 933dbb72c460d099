"""What the Denoise widget works out before Run: the noise, the fit, and the time it will take."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable

from qtpy.QtCore import QTimer

from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import Box, blocks, box_shape, grown, whole
from napari_nonlocal.core.workers import Progress, Workers, start_workers
from napari_nonlocal.denoising.plan import WORKING_VALUES, Plan
from napari_nonlocal.io.recipes import Recipe
from napari_nonlocal.noise.estimation import volume_noise
from napari_nonlocal.noise.report import named_channels
from napari_nonlocal.widgets.denoise_tasks import fit_plan
from napari_nonlocal.widgets.destination import in_bytes
from napari_nonlocal.widgets.form import Note
from napari_nonlocal.widgets.panel import COMPILING, duration
from napari_nonlocal.widgets.runner import Runner, is_compiling, timed

_WAIT_MS = 200
_WORKING_BYTES = 36
_LISTED_CHANNELS = 4


class SharedFit:
    """One fit of the current settings, made by whichever thread needs it first."""

    def __init__(self, stack: Stack, recipe: Recipe) -> None:
        self.stack, self._recipe = stack, recipe
        self.seconds = 0.0
        self._plan: Plan | None = None
        self._lock = threading.Lock()

    def plan(self, workers: Workers) -> Plan:
        while not self._lock.acquire(timeout=0.05):
            workers.advance(0)
        try:
            if self._plan is None:
                self._plan, self.seconds = timed(
                    lambda: fit_plan(self.stack, self._recipe, workers)
                )
            return self._plan
        finally:
            self._lock.release()


def describe_noise(stack: Stack, progress: Progress) -> str:
    channels = list(named_channels(stack).items())
    with start_workers(progress) as workers:
        models = workers.map(volume_noise, [volume for _, volume in channels[:_LISTED_CHANNELS]])
    # Of an RGB image, green.
    typical = [colours[len(colours) // 2] for colours in models]
    if len(channels) == 1:
        return typical[0].describe()
    lines = [
        f"{name}: noise of about ±{model.deviation:.3g}"
        for (name, _), model in zip(channels, typical, strict=False)
    ]
    return "\n".join(lines + ["See the Noise report for more."] * (len(channels) > len(lines)))


def seconds_needed(fit: SharedFit, progress: Progress) -> float:
    """The time for the whole image, from that for a piece of it. This also compiles the kernels."""
    stack, volumes = fit.stack, fit.stack.volumes()
    volume = volumes[len(volumes) // 2]
    with start_workers(progress) as workers:
        plan = fit.plan(workers.part(0))
        halo = plan.channel(volume, workers.part(0)).halo
        sides = (1, 1, 64, 64) if any(halo[:2]) else (1, 1, 384, 384)
        probe = tuple(
            slice(max(length - side, 0) // 2, min((length + side) // 2, length))
            for length, side in zip(volume.shape, sides, strict=True)
        )
        _, seconds = timed(lambda: plan.apply(stack, workers.part(0), volume.index(probe)))

    def voxels(core: Box) -> int:
        return math.prod(box_shape(grown(core, halo, volume.shape)))

    each = sum(map(voxels, blocks(whole(volume.shape), halo, WORKING_VALUES)))
    return fit.seconds + seconds * len(volumes) * each / voxels(probe)


def memory_needed(stack: Stack, results: int) -> int:
    """Bytes for a run that keeps that many arrays of the image's size."""
    size = math.prod(stack.data.shape)
    return 4 * size * results + _WORKING_BYTES * min(size, WORKING_VALUES)


class Forecast(Note):
    """Says how long Run will take. It waits for other work, which would spoil the measurement."""

    def __init__(self, others_busy: Callable[[], bool]) -> None:
        super().__init__()
        self.setToolTip("Measured on a small piece of the image, so only a guide.")
        self.runner = Runner(self)
        self._others_busy = others_busy
        self._fit: SharedFit | None = None
        self.seconds: float | None = None
        self._memory = ""
        self._timer = QTimer(self)
        self._timer.setInterval(_WAIT_MS)
        self._timer.timeout.connect(self._on_tick)
        self.runner.failed.connect(self._on_failure)

    def follow(self, fit: SharedFit | None, memory: int | None = None) -> None:
        """Measure `fit`. Without a figure for memory, only its kernels are compiled."""
        self._memory = "" if memory is None else in_bytes(memory)
        if fit is not self._fit:
            self._fit, self.seconds = fit, None
            self.runner.cancel()
        if fit is None:
            self._timer.stop()
            self.say("")
        else:
            self._timer.start()
            self._show()

    def _on_tick(self) -> None:
        if (fit := self._fit) is None or self.seconds is not None:
            self._timer.stop()
        elif not self._others_busy():
            if not self.runner.busy:
                self.runner.start(lambda progress: seconds_needed(fit, progress), self._on_result)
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

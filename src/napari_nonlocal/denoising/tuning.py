"""Choosing a filter's widths or temperature by its estimated risk."""

from collections.abc import Callable, Sequence
from functools import cache

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.denoising.base import Filter, Scene
from napari_nonlocal.denoising.risk import estimated_risk, trials_of

_SAMPLE_VOXELS = 2**17
# In doublings. The risk is flat near its least, so finer steps would gain nothing.
_STEPS = (1.0, 0.5, 0.25, 0.125)


def least_risk(
    build: Callable[..., Filter],
    start: Sequence[float],
    limits: Sequence[tuple[float, float]],
    scene: Scene,
    workers: Workers,
    frames: int = 1,
) -> tuple[float, ...]:
    """The positive arguments of `build` whose filter errs least, by a compass search from `start`.

    It tries only a fixed ladder of values, so rounding in the image does not move the choice.
    """
    trials = trials_of(scene, _SAMPLE_VOXELS, frames)

    def arguments(doublings: tuple[float, ...]) -> tuple[float, ...]:
        ladder = zip(start, doublings, limits, strict=True)
        return tuple(min(max(first * 2**up, low), high) for first, up, (low, high) in ladder)

    @cache
    def risk(values: tuple[float, ...]) -> float:
        return estimated_risk(build(*values), trials, workers.part(0))

    best = (0.0,) * len(start)
    for size in _STEPS:
        before = None
        while best != before:
            before = best
            moves = [
                (*best[:axis], best[axis] + move, *best[axis + 1 :])
                for axis in range(len(best))
                for move in (-size, size)
            ]
            best = min([best, *moves], key=lambda each: risk(arguments(each)))
        workers.advance(1 / len(_STEPS))
    return arguments(best)

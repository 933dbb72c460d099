"""A small sample of an inpainting's work, from which to foretell the time for all of it."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import Box, box_shape, whole
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.fitted_mask import FittedMask
from napari_nonlocal.inpainting.plan import Plan, Repair
from napari_nonlocal.inpainting.sites import missing_in

_SURVEYED, _COPIED = 2**26, 2**22
# Reading and measuring a known pixel, against estimating a missing one.
_COST_OF_CONTEXT = 0.03


def sample_work(
    plan: Plan, stack: Stack, mask: Any, workers: Workers
) -> Iterator[tuple[Callable[[], Any], float]]:
    """Typical copying, holes and other gaps, each with how many times as much there is."""
    size = math.prod(stack.data.shape)
    copied, region = _middle(stack, _COPIED), _middle(stack, _SURVEYED)
    yield lambda: np.array(stack.data[copied], np.float32), size / math.prod(box_shape(copied))
    share = math.prod(box_shape(region)) / size
    repairs = plan.repairs(stack, FittedMask(mask, stack), region, workers)

    def run(repair: Repair, part: Workers) -> None:
        plan.filler.fill(*repair, False, part)

    for is_hole in (False, True):
        if kind := [each for each in repairs if each.site.is_hole == is_hole]:
            costs = np.array([_cost(each, plan.filler.denoise) for each in kind])
            # Half of the work lies in cheaper repairs than the last of these.
            order = np.argsort(costs)
            end = max(int(np.searchsorted(costs[order].cumsum(), costs.sum() / 2)) + 1, 2)
            chosen = order[:end][-workers.threads :]
            work = partial(workers.share_out, run, [kind[index] for index in chosen])
            yield work, costs.sum() / costs[chosen].sum() / share


def _middle(stack: Stack, most: int) -> Box:
    """The whole of a small image. Of a large one, fewer planes, and then less of each."""
    region = list(whole(stack.data.shape))
    for axis in sorted(range(len(region)), key=lambda axis: "TQZCYXS".index(stack.axes[axis])):
        length = region[axis].stop
        kept = min(max(length * most // math.prod(box_shape(tuple(region))), 1), length)
        region[axis] = slice((length - kept) // 2, (length + kept) // 2)
    return tuple(region)


def _cost(repair: Repair, everywhere: bool) -> float:
    site, part = repair.site, repair.part
    wanted = np.count_nonzero((missing_in(repair.mask, part) | everywhere) & site.owns(part))
    return wanted + _COST_OF_CONTEXT * math.prod(box_shape(site.context))

"""Inpainting that waits until a part of the result is asked for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.boxed import Window, is_lazy, without_repeats
from napari_nonlocal.core.lazy import LazyResult, WithinTask
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import Box
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.base import Inpainter
from napari_nonlocal.inpainting.fitted_mask import FittedMask
from napari_nonlocal.inpainting.plan import Plan, result_type

# Along (Z, Y, X), enough for most gaps. What a larger one needs is read when it is met.
_HALO = (5, 32, 32)


@dataclass(frozen=True)
class _MaskedPlan:
    plan: Plan
    mask: FittedMask
    gives_uncertainty: bool = False

    def apply(self, stack: Stack, workers: Workers, region: Box) -> NDArray[Any]:
        mask: Any = self.mask
        if is_lazy(mask.data):
            mask = Window(mask.read(stack.data.held), stack.data.held, mask.shape, mask)
        if self.gives_uncertainty:
            return self.plan.apply_with_uncertainty(stack, mask, workers, region)[1]
        return self.plan.apply(stack, mask, workers, region)


def inpaint_lazily(
    stack: Stack, method: Inpainter, workers: Workers, *, mask: Any, **options: Any
) -> LazyResult:
    """Fit now, with the options of `Plan.fit`, and leave the rest until it is asked for."""
    fitted = FittedMask(mask, stack)
    data = fitted.data
    fitted.data = WithinTask(data) if is_lazy(data) else without_repeats(data)
    plan = Plan.fit(stack, fitted, method, workers, **options)
    lengths = stack.volumes()[0].shape
    reach = (getattr(method, "time_radius", 0), *_HALO)
    halo = [each * (length > 1) for each, length in zip(reach, lengths, strict=True)]
    dtype = result_type(stack.data.dtype)
    return LazyResult(stack, _MaskedPlan(plan, fitted), halo, dtype, strays=True)


def uncertainty_of(result: LazyResult) -> LazyResult:
    """The deviation to expect of each filled pixel of a result of `inpaint_lazily`."""
    assert isinstance(result.plan, _MaskedPlan)
    plan = replace(result.plan, gives_uncertainty=True)
    return LazyResult(result.stack, plan, result.halo, np.float32, strays=True)

"""The task's entry functions."""

from collections.abc import Sequence
from typing import Any

from napari_nonlocal.core.boxed import finest_level, is_lazy
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.denoising.base import Denoiser
from napari_nonlocal.denoising.lazy import denoise_lazily
from napari_nonlocal.denoising.methods import METHODS
from napari_nonlocal.denoising.plan import Noise, Plan

FITTING_SHARE = 0.1


def denoise(
    image: Any,
    *,
    method: str | Denoiser = "auto",
    noise: Noise = None,
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    strength: float = 1.0,
    prior: Any = None,
    seed: int = 0,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Any:
    """Remove noise from an image, a stack or a movie.

    Parameters
    ----------
    image
        An array of integers or floats, or an image layer, whose axes and scale are then used.
    method
        A method's name, or its settings, such as ``NLMeans(patch_size=7)``.
    noise
        None to estimate it, the deviation of white noise in the image's units, a `NoiseModel`,
        or one of those for each channel.
    axes
        A letter for each axis. `Z`, `Y` and `X` are filtered together, and so are the colours
        along `S`. Channels `C`, frames `T` and planes `Q` are filtered one by one. By default the
        last two axes are `YX`, a last axis of length 3 or 4 is `S` for uint8 and otherwise `C`,
        and the rest are `Q`.
    spacing
        The size of a voxel along each spatial axis, in any unit.
    strength
        Multiplies the noise's deviation. Raise it for a smoother result.
    prior
        A `PatchPrior`, for the methods that use one.
    seed
        For the methods that draw random numbers.
    progress
        Called often, from any thread, with the fraction done. Raise `Cancelled` in it to stop.
    threads
        How many to use; all cores by default. The result is the same for any number.

    Returns
    -------
    numpy.ndarray or dask.array.Array
        float32, in the image's shape and units. NaN, infinities, padding, saturated areas and
        alpha keep their values. A dask or zarr array gives a dask array: only the noise is
        measured now, and each chunk is denoised when it is computed.
    """
    stack, settings = Stack.of(finest_level(image), axes, spacing), METHODS.resolve(method)
    options: dict[str, Any] = {"noise": noise, "strength": strength, "prior": prior, "seed": seed}
    with start_workers(progress, threads) as workers:
        if is_lazy(stack.data):
            return denoise_lazily(stack, settings, workers, **options).to_dask(threads=threads)
        plan = Plan.fit(stack, settings, workers.part(FITTING_SHARE), **options)
        return plan.apply(stack, workers.part(1 - FITTING_SHARE))

"""The task's entry function."""

from collections.abc import Sequence
from typing import Any

from napari_nonlocal.core.boxed import finest_level, is_lazy
from napari_nonlocal.core.stack import Stack, is_layer
from napari_nonlocal.core.workers import Progress, start_workers
from napari_nonlocal.inpainting.base import Inpainter
from napari_nonlocal.inpainting.drawn_masks import mask_of
from napari_nonlocal.inpainting.lazy import inpaint_lazily, uncertainty_of
from napari_nonlocal.inpainting.methods import METHODS
from napari_nonlocal.inpainting.plan import Plan

FITTING_SHARE = 0.02


def inpaint(
    image: Any,
    mask: Any,
    *,
    method: str | Inpainter = "auto",
    axes: str | None = None,
    spacing: Sequence[float] | None = None,
    prior: Any = None,
    seed: int = 0,
    denoise: bool = False,
    return_uncertainty: bool = False,
    progress: Progress | None = None,
    threads: int | None = None,
) -> Any:
    """Fill the missing pixels of an image, a stack or a movie.

    Parameters
    ----------
    image
        An array of integers or floats, or an image layer. Values under the mask are ignored.
    mask
        True, or not 0, where pixels are missing. It has the image's shape, or lacks the axes along
        which it repeats: one 2D mask serves every frame, slice and channel. With an image layer it
        may be a Labels, Shapes or Points layer, and then falls where it is seen.
    method
        A method's name, or its settings, such as ``InpaintNLBayes(estimate="draw")``.
    axes, spacing
        As in `denoise`. Gaps are filled in 3D along `Z`. Frames `T` are filled one by one, unless
        a frame is wholly missing or the method has a `time_radius`.
    prior
        A `PatchPrior`, for "tree_prior" and "epll", or as a start for "auto".
    seed
        For the random search of the patch-copying methods, and for draws.
    denoise
        Whether to denoise the known pixels too, as for a scan that is both sparse and dim.
    return_uncertainty
        Whether to return the deviation to expect of each filled pixel, too.
    progress, threads
        As in `denoise`.

    Returns
    -------
    filled : numpy.ndarray
        In the image's shape and units, with the known pixels unchanged unless `denoise` is set.
        float32, or float64 if the image is that or has integers of more than 16 bits.
        A dask or zarr image gives dask arrays, whose chunks are filled when they are computed.
    uncertainty : numpy.ndarray
        Only with `return_uncertainty`: float32, in the image's units, and 0 at known pixels.
    """
    stack, settings = Stack.of(finest_level(image), axes, spacing), METHODS.resolve(method)
    mask = mask_of(mask, image).fixed() if is_layer(mask) else mask
    options: dict[str, Any] = {"prior": prior, "seed": seed, "denoise": denoise}
    with start_workers(progress, threads) as workers:
        if is_lazy(stack.data):
            result = inpaint_lazily(stack, settings, workers, mask=mask, **options)
            filled = result.to_dask(threads=threads)
            if return_uncertainty:
                return filled, uncertainty_of(result).to_dask(threads=threads)
            return filled
        plan = Plan.fit(stack, mask, settings, workers.part(FITTING_SHARE), **options)
        apply = plan.apply_with_uncertainty if return_uncertainty else plan.apply
        return apply(stack, mask, workers.part(1 - FITTING_SHARE))

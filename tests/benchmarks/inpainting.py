"""The quality and time of the inpainting methods, beside their peers."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from measuring import images, psnr, seconds, table
from scipy import ndimage
from skimage import data as bundled
from skimage import draw
from skimage.restoration import inpaint_biharmonic

import napari_nonlocal as nl
from napari_nonlocal.inpainting.methods import METHODS
from napari_nonlocal.samples.images import nuclei

SIDE = 256


def tables(data: Path | None) -> Iterator[str]:
    yield from (gaps(data), holes(), repairs())


def gaps(data: Path | None) -> str:
    photos = images(data / "photos") if data else [bundled.camera()]
    truths = [np.roll(x, SIDE // 2 - len(x) // 2, (0, 1))[:SIDE, :SIDE] for x in photos]
    sparse = [(x, nl.random_mask(x.shape, seed=seed)) for seed, x in enumerate(truths)]
    scratched = [(x, scratches(x.shape, seed)) for seed, x in enumerate(truths)]
    fillers = {f"`{name}`": partial(nl.inpaint, method=name) for name in METHODS.methods}
    fillers["OpenCV FSR, fast"] = partial(_opencv, "INPAINT_FSR_FAST")
    fillers["scikit-image biharmonic"] = lambda x, mask: inpaint_biharmonic(x / 1.0, mask)
    rows = []
    for name, fill in fillers.items():
        whole = np.mean([psnr(fill(x * ~mask, mask), x) for x, mask in sparse])
        inside = np.mean([psnr(fill(x * ~mask, mask)[mask], x[mask]) for x, mask in scratched])
        times = (seconds(partial(fill, *cases[-1])) for cases in (sparse, scratched))
        rows.append([name, f"{whole:.2f}", f"{inside:.2f}", *(f"{time:.3f}" for time in times)])
    return table(
        "Inpainting",
        f"PSNR in dB and seconds, on the middle {SIDE} × {SIDE} pixels of each photograph. With "
        "20% of the pixels known the whole image is scored, and with scratches and spots only "
        "their inside.",
        ["Method", "20% known", "Scratches", "Time, 20% known", "Time, scratches"],
        rows,
    )


def scratches(shape: tuple[int, int], seed: int = 0) -> np.ndarray:
    """Lines 5 pixels wide and spots 13 across, over about a tenth of the image."""
    random, lines, spots = np.random.default_rng(seed), *np.zeros((2, *shape), bool)
    for _ in range(max(6 * min(shape) // SIDE, 1)):
        lines[draw.line(*random.integers(0, (*shape, *shape)))] = True
    for _ in range(12 * lines.size // SIDE**2):
        spots[draw.disk(tuple(random.integers(0, shape)), 7, shape=shape)] = True
    return ndimage.binary_dilation(lines, iterations=2) | spots


def holes() -> str:
    mask = np.pad(np.ones((64, 64), bool), 160)
    textures = {
        name: getattr(bundled, name)()[-384:, -384:] for name in ("brick", "grass", "gravel")
    }
    fillers = {
        f"`{name}`": partial(nl.inpaint, method=name) for name in ("exemplar", "variational")
    }
    fillers["OpenCV shift-map"] = partial(_opencv, "INPAINT_SHIFTMAP")
    rows = []
    for name, fill in fillers.items():
        kept = [_texture_kept(fill(x * ~mask, mask), x, mask) for x in textures.values()]
        time = seconds(partial(fill, textures["grass"], mask))
        rows.append([name, *(f"{share:.2f}" for share in kept), f"{time:.3f}"])
    return table(
        "A hole in a texture",
        "A 64 × 64 hole in 384 × 384 pixels. The share of texture kept compares the mean gradient "
        "in the hole with the truth's, as the smaller over the larger, at the worst of three "
        "scales.",
        ["Method", *textures, "Seconds"],
        rows,
    )


def repairs() -> str:
    frame = np.tile(nuclei((512, 512), photons=50).noisy, (4, 4))
    faults = np.zeros(frame.shape, bool)
    faults.flat[np.random.default_rng(0).choice(frame.size, 1000, replace=False)] = True
    hot = frame + faults * np.uint16(3000)
    found = nl.hot_pixel_mask(hot)
    large, hole = np.tile(frame, (2, 2)), np.pad(np.ones((500, 500), bool), 1798)
    stack = nuclei((25, 256, 256))
    lost = np.broadcast_to(np.arange(25)[:, None, None] == 12, stack.noisy.shape)
    jobs = {
        f"Find 1000 hot pixels in 2048² ({(found & faults).sum()} found, "
        f"{(found & ~faults).sum()} false)": partial(nl.hot_pixel_mask, hot),
        "Repair them": partial(nl.inpaint, hot, faults),
        "A 500 × 500 hole in 4096²": partial(nl.inpaint, large, hole),
        "A lost slice of 25 × 256²": partial(nl.inpaint, stack.noisy, lost, axes="ZYX"),
        "2048² with 20% known": partial(nl.inpaint, frame, nl.random_mask(frame.shape)),
    }
    rows = [[name, f"{seconds(job, 2):.2f}"] for name, job in jobs.items()]
    return table("Repairs", "The default method, on simulated nuclei.", ["Job", "Seconds"], rows)


def _texture_kept(result: np.ndarray, truth: np.ndarray, mask: np.ndarray) -> float:
    def roughness(image: np.ndarray, width: float) -> float:
        return np.hypot(*np.gradient(ndimage.gaussian_filter(image / 1.0, width)))[mask].mean()

    ratios = [roughness(result, width) / roughness(truth, width) for width in (0, 1.5, 3)]
    return min(min(ratios), 1 / max(ratios))


def _opencv(algorithm: str, image: np.ndarray, mask: np.ndarray) -> np.ndarray:
    from cv2 import xphoto

    result = np.zeros_like(image)
    xphoto.inpaint(image.copy(), np.uint8(255) * ~mask, result, getattr(xphoto, algorithm))
    return result

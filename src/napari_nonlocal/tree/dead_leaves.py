"""Simulated scenes of overlapping shapes, whose patches resemble those of photographs."""

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from skimage import draw, transform

_OVERSAMPLING = 3


def dead_leaves(size: int, seed: int) -> NDArray[np.float32]:
    """A square of shaded discs and polygons of all sizes, some striped or grainy."""
    rng = np.random.default_rng(seed)
    side = size * _OVERSAMPLING
    canvas = np.full((side, side), 0.5)
    grains = [_grain(rng, side, slope) for slope in (0.7, 1.1, 1.5)]
    smallest = _OVERSAMPLING * rng.uniform(2, 6)
    # A density of radius**-3 looks alike at every scale.
    radii = smallest / np.sqrt(
        rng.uniform((6 * smallest / side) ** 2, 1, side**2 // int(7 * smallest**2))
    )
    for radius in radii:
        centre = rng.uniform(0, side, 2)
        rows, columns = _outline(rng, centre, radius, canvas.shape)
        across = _rotation(rng)[0] @ (rows - centre[0], columns - centre[1])
        shade = rng.uniform(0, 1) + rng.normal(0, 0.15) * across / radius
        contrast, finish = np.exp(rng.uniform(-4.5, -2)), rng.random()
        if finish < 0.5:
            shade += contrast * grains[rng.integers(len(grains))][rows, columns]
        elif finish < 0.7 and radius > 8 * _OVERSAMPLING:
            period = _OVERSAMPLING * np.exp(rng.uniform(np.log(2.5), np.log(12)))
            shade += 2 * contrast * np.sin(2 * np.pi * across / period)
        canvas[rows, columns] = shade
    blurred = ndimage.gaussian_filter(canvas, _OVERSAMPLING * rng.uniform(0.1, 0.8))
    return transform.downscale_local_mean(blurred, _OVERSAMPLING).astype(np.float32)


def _outline(
    rng: np.random.Generator, centre: NDArray, radius: float, shape: tuple[int, ...]
) -> tuple[NDArray, NDArray]:
    stretch = np.exp(abs(rng.normal(0, 0.8)))
    if rng.random() < 0.4:
        angle = rng.uniform(-np.pi, np.pi)
        return draw.ellipse(centre[0], centre[1], radius * stretch, radius / stretch, shape, angle)
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) * (stretch, 1 / stretch) * radius
    rows, columns = (corners @ _rotation(rng) + centre).T
    return draw.polygon(rows, columns, shape)


def _rotation(rng: np.random.Generator) -> NDArray:
    """A random turn, often close to upright, as made things are."""
    upright = rng.integers(4) * np.pi / 2 + rng.normal(0, 0.05)
    angle = upright if rng.random() < 0.3 else rng.uniform(0, 2 * np.pi)
    return np.array([(np.cos(angle), np.sin(angle)), (-np.sin(angle), np.cos(angle))])


def _grain(rng: np.random.Generator, side: int, slope: float) -> NDArray:
    """Noise whose amplitude falls as frequency**-slope, with a deviation of 1."""
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side))
    spectrum = np.fft.rfft2(rng.normal(size=(side, side))) / (frequency + 0.01) ** slope
    grain = np.fft.irfft2(spectrum, (side, side))
    return (grain - grain.mean()) / grain.std()

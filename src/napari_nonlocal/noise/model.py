"""Noise as a variance that grows with intensity, and a correlation between pixels."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Table = tuple[tuple[float, ...], ...]
WHITE: Table = ((1.0,),)


@dataclass(frozen=True)
class NoiseModel:
    """The noise of one channel, in the image's units.

    Parameters
    ----------
    slope, intercept
        The variance at intensity ``i`` is ``slope * i + intercept``. For a camera the slope is
        its gain, in counts a photon. The intercept mixes read noise and offset, and can be < 0.
    floor
        The variance never falls below this.
    correlation
        ``correlation[dy][dx]`` is the correlation of pixels that many rows and columns apart, and
        0 beyond the table. Slices and frames have independent noise.
    level
        The image's mean intensity, at which `deviation` is quoted.
    colour_correlation
        For one colour of an RGB image, the correlation of its noise with that of each colour.
    """

    slope: float = 0.0
    intercept: float = 0.0
    floor: float = 0.0
    correlation: Table = WHITE
    level: float = 0.0
    colour_correlation: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        for name in ("slope", "intercept", "floor", "level"):
            object.__setattr__(self, name, float(getattr(self, name)))
            if not math.isfinite(getattr(self, name)):
                raise ValueError(f"The noise's {name} must be finite, not {getattr(self, name)}.")
        if self.slope < 0 or self.floor < 0 or (self.slope == 0 and self.intercept < 0):
            raise ValueError(
                "The noise's variance cannot be negative: give a slope and a floor of 0 or more, "
                "and a negative intercept only with a slope."
            )
        table = np.asarray(self.correlation, float)
        if table.ndim != 2 or table[:1, :1].sum() != 1 or not (np.abs(table) <= 1).all():
            raise ValueError(
                "correlation must be a table [dy][dx] of numbers from -1 to 1 that starts with 1."
            )
        object.__setattr__(self, "correlation", tuple(map(tuple, table.tolist())))
        object.__setattr__(self, "colour_correlation", tuple(map(float, self.colour_correlation)))

    @classmethod
    def white(cls, deviation: float) -> NoiseModel:
        """Uncorrelated noise of one deviation at every intensity."""
        if not 0 <= deviation < math.inf:
            raise ValueError(
                f"The noise's deviation must be finite and not negative, not {deviation}."
            )
        return cls(intercept=float(deviation) ** 2)

    @classmethod
    def from_camera(cls, gain: float, offset: float, read_noise: float) -> NoiseModel:
        """From a camera's gain in counts a photon, and its offset and read noise in counts."""
        if min(gain, read_noise) < 0:
            raise ValueError("A camera's gain and read noise cannot be negative.")
        return cls(gain, read_noise**2 - gain * offset, floor=read_noise**2, level=offset)

    def variance(self, intensity: ArrayLike) -> NDArray[Any]:
        """The variance of pixels whose true value is `intensity`."""
        return np.maximum(self.slope * np.asarray(intensity) + self.intercept, self.floor)

    @property
    def deviation(self) -> float:
        """The standard deviation at `level`."""
        return math.sqrt(self.variance(self.level))

    @property
    def is_white(self) -> bool:
        return np.count_nonzero(self.correlation) == 1

    @property
    def neighbour_correlation(self) -> tuple[float, float]:
        """The correlation with the next pixel down, and with the next to the right."""
        table = np.pad(self.correlation, (0, 1))
        return float(table[1, 0]), float(table[0, 1])

    def read_noise(self, offset: float) -> float:
        """The deviation in the dark. It needs the camera's offset, which no image reveals."""
        return math.sqrt(max(self.slope * offset + self.intercept, 0))

    def spectrum(self, size: int | tuple[int, ...]) -> NDArray[np.float64]:
        """The power at each frequency of a 2D Fourier transform of that size; 1 if white."""
        table = np.asarray(self.correlation)
        rows, columns = (
            np.cos(2 * np.pi * np.outer(np.fft.fftfreq(length), lags)) * np.where(lags, 2, 1)
            for length, lags in zip(
                np.broadcast_to(size, 2), map(np.arange, table.shape), strict=True
            )
        )
        return np.maximum(rows @ table @ columns.T, 0)

    def rescaled(self, offset: float, scale: float) -> NoiseModel:
        """The noise of ``(image - offset) / scale``."""
        return replace(
            self,
            slope=self.slope / scale,
            intercept=(self.intercept + self.slope * offset) / scale**2,
            floor=self.floor / scale**2,
            level=(self.level - offset) / scale,
        )

    def amplified(self, strength: float) -> NoiseModel:
        """The same noise with `strength` times the deviation."""
        gain = strength**2
        return replace(
            self, slope=self.slope * gain, intercept=self.intercept * gain, floor=self.floor * gain
        )

    def describe(self) -> str:
        """The model in a sentence or two of plain words."""
        if self.deviation == 0 and self.slope == 0:
            return "No noise found."
        text = f"Noise of about ±{self.deviation:.3g}"
        if self.slope > 0:
            text += f" at intensity {self.level:.5g}, stronger where the image is brighter."
        else:
            text += ", the same at every intensity."
        if (shared := max(self.neighbour_correlation)) >= 0.2:
            text += f" Neighbouring pixels share {shared:.0%} of it."
        return text

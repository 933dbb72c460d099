import numpy as np
import pytest

from napari_nonlocal.core import lazy


@pytest.fixture
def noisy():
    """Makes a dim 16-bit image of any shape, with waves along its last two axes."""

    def make(*shape, seed=0):
        rows, columns = np.ogrid[: shape[-2], : shape[-1]]
        truth = 200 + 60 * np.sin(rows / 5) * np.cos(columns / 7)
        return np.random.default_rng(seed).normal(truth, 10, shape).astype(np.uint16)

    return make


@pytest.fixture
def small_blocks(monkeypatch):
    """Cuts small images into several blocks, as large ones are."""
    monkeypatch.setattr(lazy, "PLANE_BLOCK", 150 * 150)
    monkeypatch.setattr(lazy, "VOLUME_BLOCK", 200_000)

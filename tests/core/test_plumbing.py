import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage

import napari_nonlocal as nl
from napari_nonlocal.core import tiles
from napari_nonlocal.core.axes import guess_axes
from napari_nonlocal.core.blur import gaussian_blur
from napari_nonlocal.core.jit import kernel
from napari_nonlocal.core.workers import start_workers


@pytest.mark.parametrize("shape", [(5, 70, 131), (2, 3, 1), (1, 1, 40)])
def test_blur_matches_scipy(shape):
    values, widths = np.random.default_rng(0).normal(size=shape).astype(np.float32), (0.7, 3, 1.5)
    expected = ndimage.gaussian_filter(values, widths, truncate=3)
    np.testing.assert_allclose(gaussian_blur(values, widths), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("shape", "dtype", "options", "axes"),
    [
        ((9, 9, 3), "u1", {}, "YXS"),
        ((9, 9, 3), "u2", {}, "YXC"),
        ((9, 9, 4), "f4", {"rgb": True}, "YXS"),
        ((2, 5, 9, 9), "u2", {}, "QQYX"),
        ((2, 5, 9, 9), "u2", {"labels": ("Time", "z", "-2", "-1")}, "TZYX"),
        ((5, 9, 3), "u1", {"labels": "zyx"}, "ZYX"),
    ],
)
def test_axes_are_guessed(shape, dtype, options, axes):
    assert guess_axes(shape, dtype, **options) == axes


@pytest.mark.parametrize("seed", range(5))
def test_blocks_cover_a_volume_once_within_their_budget(seed):
    random = np.random.default_rng(seed)
    shape, halo = random.integers(1, (4, 30, 200, 200)), random.integers(0, 4, 4)
    covered = np.zeros(shape, int)
    for box in tiles.blocks(tiles.whole(shape), halo, 30_000):
        covered[box] += 1
        assert np.prod(tiles.box_shape(tiles.grown(box, halo, shape))) <= 30_000
    assert (covered == 1).all()


def test_a_waiting_thread_helps_with_nested_work():
    both = threading.Barrier(2, timeout=20)
    with start_workers(threads=2) as workers:
        meet = [lambda: None, lambda: workers.map(lambda _: both.wait(), range(2))]
        assert sorted(workers.map(lambda task: task(), meet)[1]) == [0, 1]


def test_a_failure_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), start_workers(threads=3) as workers:
        workers.map(lambda number: 1 / number, range(20, -5, -1))


def test_compilation_can_be_cancelled():
    def cancel(_):
        raise nl.Cancelled

    def double(number):
        return 2 * number

    compiled = kernel(double)
    compiled._cache.disable()
    with pytest.raises(nl.Cancelled), start_workers(cancel):
        compiled(1)
    assert not compiled.signatures
    assert compiled(2) == 4


@pytest.mark.parametrize(
    "options", [{"patch_size": 9}, {"patch_size": 4.5}, {"search_size": 4}, {"overlap": True}]
)
def test_settings_are_checked(options):
    with pytest.raises(ValueError, match=f"{next(iter(options))} must be"):
        nl.NLBayes(**options)


def test_import_needs_no_napari_and_narrow_vectors_give_the_same_algebra():
    script = (
        "import sys, napari_nonlocal, pytest;"
        "assert not {'napari', 'qtpy', 'dask'} & set(sys.modules);"
        "assert napari_nonlocal.core.vectors.ROWS == 4;"
        "sys.exit(pytest.main(['-q', '--noconftest', '-k', 'solve or matching', *sys.argv[1:]]))"
    )
    here = Path(__file__).parent
    files = [f"{here}/test_algebra.py", f"{here}/../patches/test_kernels.py"]
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    subprocess.run([sys.executable, "-c", script, *files], env=os.environ | generic, check=True)

import pickle
import subprocess
import sys
import threading

import dask.array as da
import numpy as np
import pytest
import xarray
import zarr
from napari.layers import Image

import napari_nonlocal as nl
from napari_nonlocal.core.cores import claim_cores
from napari_nonlocal.core.lazy import converted
from napari_nonlocal.denoising.methods import METHODS

pytestmark = pytest.mark.usefixtures("small_blocks")
# 1% of the deviation of the noise in `noisy`.
TOLERANCE = 0.1


def distance(first, second):
    return np.sqrt(np.mean((np.asarray(first) - second) ** 2))


@pytest.mark.parametrize("method", METHODS.methods)
def test_every_method_gives_the_result_in_memory(noisy, method):
    image = noisy(90, 400)
    result = nl.denoise(da.from_array(image, (37, 91)), method=method)
    assert isinstance(result, da.Array)
    assert result.dtype == np.float32
    assert distance(result, nl.denoise(image, method=method)) < TOLERANCE


@pytest.mark.parametrize(
    ("axes", "shape", "chunks"),
    [
        ("ZYX", (12, 140, 170), (1, 140, 33)),
        ("TCYX", (3, 2, 60, 420), (2, 1, 11, 420)),
        ("SYX", (4, 70, 300), (1, 70, 70)),
        ("QYX", (3, 60, 420), (2, 50, 50)),
    ],
)
@pytest.mark.parametrize("wrap", [da.from_array, lambda data, cut: zarr.array(data, chunks=cut)])
def test_any_chunking_gives_the_result_in_memory(noisy, axes, shape, chunks, wrap):
    image = noisy(*shape)
    image[0] *= 3
    result = nl.denoise(wrap(image, chunks), method="nl_means", axes=axes)
    assert result.npartitions > 1
    assert distance(result, nl.denoise(image, method="nl_means", axes=axes)) < TOLERANCE


@pytest.mark.parametrize("axes", ["TYX", "QYX"])
def test_only_a_sample_and_the_viewed_frame_are_read(noisy, axes):
    read = set()

    def frame(block_id):
        read.add(block_id[0])
        return noisy(1, 128, 128, seed=block_id[0])

    movie = da.map_blocks(frame, chunks=((1,) * 2000, 128, 128), meta=np.empty((0, 0, 0), "u2"))
    result = nl.denoise(movie, method="nl_means", axes=axes)
    assert len(read) < 150
    read.clear()
    assert result[1234].compute().std() < movie[1234].compute().std() - 1
    assert read == {1234}


@pytest.mark.parametrize("wrap", [da.from_array, lambda data, cut: zarr.array(data, chunks=cut)])
def test_a_hole_across_chunks_is_filled_as_in_memory(noisy, wrap):
    image, mask = noisy(2, 60, 420), np.zeros((60, 420), bool)
    mask[20:44, 120:290] = mask[::9, ::11] = True
    options = {"axes": "TYX", "return_uncertainty": True}
    results = nl.inpaint(wrap(image, (1, 60, 50)), wrap(mask, (30, 30)), **options)
    assert results[0].numblocks[-1] > 1
    for result, expected in zip(results, nl.inpaint(image, mask, **options), strict=True):
        np.testing.assert_array_equal(result, expected)


def test_a_lazy_result_can_be_inpainted_on_one_core(noisy):
    image, mask = noisy(60, 420), np.zeros((60, 420), bool)
    mask[30, 100:300] = True
    denoised = nl.denoise(da.from_array(image), method="nl_means", threads=1)
    expected = nl.inpaint(denoised.compute(), mask)
    assert distance(nl.inpaint(denoised, mask, threads=1), expected) < TOLERANCE


def test_a_mask_that_repeats_along_a_long_movie_stays_small():
    movie, mask = da.ones((3000, 64, 64), chunks=(3000, 64, 64)), np.eye(64, dtype=bool)
    result = nl.inpaint(movie, np.broadcast_to(mask, movie.shape), axes="TYX")
    assert len(pickle.dumps(result)) < movie.size / 4
    assert (result[5].compute() == 1).all()


def test_a_pyramid_is_denoised_at_full_resolution(noisy):
    levels = [noisy(64, 64), noisy(32, 32)]
    layer, expected = Image(levels, multiscale=True), nl.denoise(levels[0], method="nl_means")
    for source in (levels, layer, layer.data):
        np.testing.assert_array_equal(nl.denoise(source, method="nl_means"), expected)


def test_a_thread_that_is_still_importing_distributed_is_waited_for(tmp_path):
    (tmp_path / "distributed.py").write_text(
        "import time, __main__; __main__.begun.set(); time.sleep(0.3)\n"
        "def futures_of(_): return []\n"
        "def get_worker(): raise ValueError"
    )
    for module, call in (("lazy", "_is_on_cluster(0)"), ("cores", "usable_cores()")):
        script = (
            f"import threading; from napari_nonlocal.core import {module}\n"
            "begun = threading.Event()\n"
            "threading.Thread(target=__import__, args=['distributed']).start()\n"
            f"begun.wait(); {module}.{call}"
        )
        assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 0


def test_conversion_rounds_and_never_wraps():
    values = np.array([-3.0, 1.4, 1.6, 3e10], np.float32)
    assert converted(values.copy(), np.uint8).tolist() == [0, 1, 2, 255]
    assert converted(values.copy(), np.int32).tolist() == [-3, 1, 2, 2**31 - 1]


def test_claims_never_exceed_the_cores():
    inside, most, crowd = [], [], threading.Barrier(6)

    def job(values):
        crowd.wait()
        with claim_cores(values, 3) as cores:
            inside.append(cores)
            threading.Event().wait(0.01)
            most.append(sum(inside))
            inside.remove(cores)

    jobs = [threading.Thread(target=job, args=[size]) for size in (1, 1, 1, 1, 10**9, 10**9)]
    for each in jobs:
        each.start()
    for each in jobs:
        each.join()
    assert (len(most), max(most)) == (6, 3)


def test_a_dask_array_inside_an_xarray_stays_lazy():
    image = np.random.default_rng(0).poisson(20, (48, 48))
    wrapped = xarray.DataArray(da.from_array(image), dims=("y", "x"))
    result = nl.denoise(wrapped, method="nl_means")
    assert isinstance(result, da.Array)
    np.testing.assert_allclose(result, nl.denoise(wrapped.compute(), method="nl_means"), atol=0.01)

import errno
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
import zarr
from napari.layers import Image

import napari_nonlocal as nl
from napari_nonlocal.io import block_store, image_writing

RECIPE = nl.Recipe(method="nl_means")


@pytest.fixture
def movie(tmp_path, noisy):
    image = nl.CalibratedImage(noisy(6, 40, 50), "TYX", {"T": 2, "Y": 0.3, "X": 0.3})
    nl.write_image(tmp_path / "movie.tif", image)
    return tmp_path / "movie.tif"


@pytest.fixture
def written(monkeypatch):
    """The blocks of full resolution that get stored. The disk is full after `written.room`."""

    class Blocks(list):
        room = None

    blocks, put = Blocks(), block_store.BlockStore._put

    def counting(store, index, values):
        if len(blocks) == blocks.room:
            raise OSError(errno.ENOSPC, "No space left on device")
        put(store, index, values)
        blocks.append(index)

    monkeypatch.setattr(block_store.BlockStore, "_put", counting)
    monkeypatch.setattr(block_store, "PLANE_BLOCK", 1)
    monkeypatch.setattr(image_writing, "SMALL_VALUES", 1)
    return blocks


@pytest.mark.parametrize("name", ["out.tif", "out.ome.tif", "out.zarr", "out.npy"])
def test_an_output_carries_the_recipe_that_repeats_it(movie, name):
    output = nl.run_recipe(RECIPE, movie, movie.with_name(name))
    assert nl.Recipe.load(output) == replace(RECIPE, axes="TYX", spacing=(0.3, 0.3))
    np.testing.assert_array_equal(nl.read_image(output).data, nl.run_recipe(output, movie))


def test_the_type_is_kept_on_request(movie):
    output = nl.run_recipe(RECIPE, movie, movie.with_name("out.tif"), keep_type=True)
    kept = nl.read_image(output).data
    assert kept.dtype == np.uint16
    np.testing.assert_array_equal(kept, np.rint(nl.run_recipe(RECIPE, movie)))


@pytest.mark.parametrize("name", ["out.zarr", "out.tif"])
def test_a_job_resumes_after_a_full_disk(movie, written, name):
    output, written.room = movie.with_name(name), 4
    with pytest.raises(OSError, match="No space"):
        nl.run_recipe(RECIPE, movie, output, threads=1)
    [unfinished] = movie.parent.glob("out*")
    assert unfinished != output
    with pytest.raises(ValueError, match="unfinished"):
        nl.read_image(unfinished)
    with pytest.raises(FileNotFoundError):
        zarr.open(unfinished, mode="r")
    written.room = None
    for _ in range(2):
        nl.run_recipe(RECIPE, movie, output)
    assert sorted(written) == [(frame, 0, 0) for frame in range(6)]
    assert list(movie.parent.glob("out*")) == [output]
    np.testing.assert_array_equal(nl.read_image(output).data, nl.run_recipe(RECIPE, movie))


@pytest.mark.usefixtures("small_blocks")
def test_a_stack_resumes_within_a_row_of_blocks(tmp_path, noisy, written):
    stack, output, written.room = noisy(12, 170, 250), tmp_path / "out.zarr", 1
    recipe, source = replace(RECIPE, axes="ZYX"), zarr.array(stack, chunks=(1, 170, 250))
    with pytest.raises(OSError, match="No space"):
        nl.run_recipe(recipe, source, output, threads=1)
    written.room = None
    nl.run_recipe(recipe, source, output)
    assert len(written) == len(set(written)) > 3
    assert np.std(nl.read_image(output).data - nl.run_recipe(recipe, stack)) < 0.1


@pytest.mark.parametrize("change", ["recipe", "input"])
def test_blocks_of_another_job_are_never_mixed_in(movie, written, change):
    output, written.room, recipe = movie.with_name("out.zarr"), 3, RECIPE
    with pytest.raises(OSError, match="No space"):
        nl.run_recipe(recipe, nl.read_image(movie, lazy=True), output, threads=1)
    written.room = None
    if change == "recipe":
        recipe = replace(recipe, strength=2)
    else:
        image = nl.read_image(movie)
        nl.write_image(movie, replace(image, data=image.data + 50, path=None), overwrite=True)
    nl.run_recipe(recipe, nl.read_image(movie, lazy=True), output)
    np.testing.assert_array_equal(nl.read_image(output).data, nl.run_recipe(recipe, movie))
    assert list(movie.parent.glob("out*")) == [output]


def test_a_cancelled_replacement_leaves_the_old_output(movie):
    def cancel(done):
        if done > 0.5:
            raise nl.Cancelled

    output, stronger = movie.with_name("out.zarr"), replace(RECIPE, strength=2)
    nl.run_recipe(RECIPE, movie, output)
    with pytest.raises(FileExistsError):
        nl.run_recipe(stronger, movie, output)
    with pytest.raises(nl.Cancelled):
        nl.run_recipe(stronger, movie, output, overwrite=True, progress=cancel)
    np.testing.assert_array_equal(nl.read_image(output).data, nl.run_recipe(RECIPE, movie))


def test_the_file_behind_an_array_is_never_replaced(tmp_path, noisy):
    store, file = tmp_path / "a.zarr", tmp_path / "a.npy"
    nl.write_image(store, nl.CalibratedImage(noisy(30, 30), "YX"))
    np.save(file, noisy(30, 30))
    for source, output in (
        (zarr.open_array(store / "0"), store),
        (da.from_zarr(store / "0")[2:] + 1, store),
        (np.load(file, mmap_mode="r"), file),
    ):
        with pytest.raises(ValueError, match="over the input"):
            nl.run_recipe(RECIPE, source, output, overwrite=True)


def test_a_layer_gives_its_calibration(tmp_path, noisy):
    data = da.from_array(noisy(4, 30, 30), 9)
    layer = Image(data, scale=(3, 1, 1), translate=(0, 5, 0), units=["um"] * 3, axis_labels="zyx")
    saved = nl.read_image(nl.run_recipe(RECIPE, layer, tmp_path / "a.zarr"))
    assert (saved.axes, saved.spacing, saved.origin) == ("ZYX", (3, 1, 1), {"Y": 5})
    assert saved.units["Z"] == "micrometer"
    np.testing.assert_array_equal(saved.data, nl.denoise(layer, method="nl_means"))


@pytest.mark.parametrize(
    ("wanted", "found", "used", "saved"),
    [
        ("ZYX", "ZCYX", "ZCYX", "ZCYX"),
        ("CZYX", "ZCYX", "ZCYX", "ZCYX"),
        ("QQYX", "ZCYX", "QQYX", "ZCYX"),
        ("TYX", "ZYX", "TYX", "TYX"),
        ("ZYX", "QYX", "ZYX", "ZYX"),
    ],
)
def test_a_recipe_adapts_to_the_files_axes(tmp_path, noisy, wanted, found, used, saved):
    scale = {"Z": 2, "Y": 1, "X": 1}
    image = nl.CalibratedImage(noisy(*[2] * (len(found) - 2), 20, 20), found, scale)
    output = nl.run_recipe(replace(RECIPE, axes=wanted), image, tmp_path / "a.tif")
    assert (nl.Recipe.load(output).axes, nl.read_image(output).axes) == (used, saved)


def test_a_recipe_for_planes_runs_on_a_store_with_five_axes(tmp_path, noisy):
    recipe, plane = replace(RECIPE, axes="YX", spacing=(2, 1)), noisy(30, 30)
    image = nl.CalibratedImage(plane[None, None, None].astype(np.longlong), "TCZYX")
    saved = nl.read_image(nl.run_recipe(recipe, image, tmp_path / "a.zarr", keep_type=True))
    np.testing.assert_array_equal(saved.data[0, 0, 0], np.rint(nl.run_recipe(recipe, plane)))


def test_a_recipe_for_stacks_never_mixes_frames(movie):
    with pytest.raises(ValueError, match="for axes ZYX, but the image has TYX"):
        nl.run_recipe(replace(RECIPE, axes="ZYX"), movie)

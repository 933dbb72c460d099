import dataclasses
from pathlib import Path

import numpy as np
import pytest
import tifffile
from tree.scenes import blobs, coloured, noisy

import napari_nonlocal as nl
from napari_nonlocal.tree.dead_leaves import dead_leaves
from napari_nonlocal.tree.prior import GENERAL

QUICK = {"patterns": 4, "patches": 4000}
IMAGES = [blobs((64, 64), seed) for seed in range(2)]


@pytest.fixture(scope="module")
def prior():
    return nl.learn_prior(IMAGES, spacing=(0.1, 0.1), **QUICK)


def test_a_prior_reads_back_exactly(prior, tmp_path):
    for _ in range(2):
        prior.save(tmp_path / "new" / "cells.prior")
    assert [path.name for path in (tmp_path / "new").iterdir()] == ["cells.prior"]
    loaded = nl.load_prior(tmp_path / "new" / "cells.prior")
    assert (loaded.patch_shape, loaded.channels, loaded.spacing) == ((1, 8, 8), 1, (0.1,) * 3)
    np.testing.assert_array_equal(loaded.mixture.covariances, prior.mixture.covariances)


def test_saving_loses_nothing(prior, tmp_path, monkeypatch):
    (tmp_path / "image.tif").write_bytes(b"II*\0")
    with pytest.raises(ValueError, match="Choose another name"):
        prior.save(tmp_path / "image.tif")
    prior.save(tmp_path / "prior.npz")
    monkeypatch.setattr(np, "savez", lambda file, **_: file.write(b"PK") / 0)
    with pytest.raises(ZeroDivisionError):
        prior.save(tmp_path / "prior.npz")
    assert nl.load_prior(tmp_path / "prior.npz").patches == prior.patches
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "newer format 2"),
        ({"format": "other"}, "not a prior"),
        ({"children": [1, 9, 9, 9, 9, 9]}, "damaged"),
        ({"children": [1, 1, 5, 5, 5, 5]}, "damaged"),
        ({"patch_shape": (1, 4, 16)}, "damaged"),
        ({"shares": [0.5, 0.5, np.nan, 0]}, "damaged"),
        ({"factors": np.array([Path()], object)}, "damaged"),
    ],
)
def test_unsound_files_are_refused(prior, tmp_path, change, message):
    prior.save(tmp_path / "prior.npz")
    with np.load(tmp_path / "prior.npz") as arrays:
        np.savez(tmp_path / "changed.npz", **{**arrays, **change})
    with pytest.raises(ValueError, match=message):
        nl.load_prior(tmp_path / "changed.npz")


def test_cut_and_foreign_files_are_refused(prior, tmp_path):
    path = tmp_path / "prior.npz"
    with pytest.raises(ValueError, match="no prior at"):
        nl.load_prior(path)
    prior.save(path)
    whole = path.read_bytes()
    for length in (0, 1, 100, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="cut short"):
            nl.load_prior(path)
    tifffile.imwrite(path, IMAGES[0])
    with pytest.raises(ValueError, match="not a prior"):
        nl.load_prior(path)


def test_a_folder_gives_what_its_arrays_give(prior, tmp_path):
    tifffile.imwrite(tmp_path / "a.TIF", IMAGES[0])
    np.save(tmp_path / "b.npy", IMAGES[1])
    (tmp_path / "notes.txt").write_text("good ones")
    (tmp_path / "._a.TIF").write_text("left by macOS")
    np.testing.assert_array_equal(
        nl.learn_prior(tmp_path, threads=3, **QUICK).factors, prior.factors
    )


def test_a_huge_lazy_array_is_read_in_small_pieces():
    class Lazy:
        shape, ndim, dtype, chunks, read = (500, 20_000, 20_000), 3, np.dtype("u2"), None, 0

        def __getitem__(self, box):
            shape = [side.stop - side.start for side in box]
            self.read += np.prod(shape)
            assert self.read < 10**6
            return blobs(shape).astype("u2")

    assert nl.learn_prior(Lazy(), axes="ZYX", **QUICK).patch_shape == (4, 5, 5)


def test_gaps_and_flat_areas_teach_nothing():
    image = np.pad(blobs((64, 64)), 20)
    image[40, 40], image[60, 60] = np.nan, np.inf
    fractions = []
    learned = nl.learn_prior([image, np.zeros((30, 30))], progress=fractions.append, **QUICK)
    assert np.isfinite(learned.factors).all()
    assert fractions[-2] == pytest.approx(1)
    assert learned.picture().shape == (17, 17)
    assert 0 <= learned.picture().min() < learned.picture().max() <= 1


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        ([], {}, "no images"),
        (None, {}, "Give images"),
        ("no such folder", {}, "does not exist"),
        (np.ones((64, 64)), {}, "structure"),
        (np.ones((4, 64)), {}, "too small"),
        ([IMAGES[0], coloured((32, 32)).astype(np.uint8)], {}, "Image 2 .* both RGB"),
        ([blobs((6, 32, 32)), blobs((1, 32, 32))], {"axes": "ZYX"}, "both 3D"),
        (IMAGES, {"patterns": 1}, "patterns"),
    ],
)
def test_bad_examples_are_named(images, options, message):
    with pytest.raises(ValueError, match=message):
        nl.learn_prior(images, **QUICK | options)


@pytest.mark.parametrize(
    ("kind", "shape", "axes", "spacing", "message"),
    [
        ({"channels": 3}, (20, 20), "YX", None, "not RGB"),
        ({"patch_shape": (4, 4, 4)}, (20, 20), "YX", None, "no Z axis"),
        ({"patch_shape": (4, 4, 4)}, (6, 20, 20, 3), "ZYXS", None, "image is RGB"),
        ({"patch_shape": (4, 4, 4)}, (6, 20, 20), "ZYX", (0.4, 0.1, 0.1), "other voxels"),
        ({}, (20, 20), "YX", (0.6, 0.6), "0.6 × 0.6 against 0.1 × 0.1"),
    ],
)
def test_a_mismatch_is_named(prior, kind, shape, axes, spacing, message):
    other, image = dataclasses.replace(prior, **kind), noisy(np.zeros(shape))
    with pytest.raises(ValueError, match=message):
        nl.denoise(image, method="epll", noise=20, axes=axes, spacing=spacing, prior=other)


def test_the_general_prior_is_small_and_can_be_rebuilt():
    assert GENERAL.stat().st_size < 2e6
    assert nl.load_prior(GENERAL).patch_shape == (1, 8, 8)
    scene = dead_leaves(48, seed=0)
    np.testing.assert_array_equal(scene, dead_leaves(48, seed=0))
    assert scene.std() > 2 * np.abs(np.diff(scene)).mean() > 0

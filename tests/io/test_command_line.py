import errno
import json
import os
import subprocess
import sys
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
import zarr
from click.testing import CliRunner

import napari_nonlocal as nl
from napari_nonlocal.cli.main import main
from napari_nonlocal.core.settings import settings_of
from napari_nonlocal.io import tiff_writing
from napari_nonlocal.io.tasks import TASKS

QUICK = "-m nl_means"


def command(line):
    return CliRunner().invoke(main, line, catch_exceptions=False)


def files(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


@pytest.fixture(autouse=True)
def raw(tmp_path, monkeypatch, noisy):
    """A working folder whose `raw` holds three images, two of them of one name."""
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(("day 1/cell.tif", "day 2/cell.tif", "other.TIF")):
        image = nl.CalibratedImage(
            noisy(2, 64, 64, seed=seed), "CYX", {"Y": 2, "X": 2}, channel_names=("a", "b")
        )
        nl.write_image(f"raw/{name}", image)


def test_a_folder_is_mirrored_with_the_numbers_of_the_function():
    Path("raw/._other.TIF").write_text("what macOS leaves on a USB stick")
    result = command(f"denoise raw -o out {QUICK} --patch-size 3 --strength 1.2 --noise 9,11")
    assert result.exit_code == 0
    assert "100%" in result.stderr
    assert set(files("out")) == {"day 1/cell.tif", "day 2/cell.tif", "other.TIF"}
    for name in files("out"):
        source, saved = nl.read_image(f"raw/{name}"), nl.read_image(f"out/{name}")
        expected = nl.denoise(
            source.data, method=nl.NLMeans(patch_size=3), axes="CYX", strength=1.2, noise=[9, 11]
        )
        np.testing.assert_array_equal(saved.data, expected)
        assert (saved.axes, saved.spacing, saved.channel_names) == ("CYX", (2, 2), ("a", "b"))


def test_inputs_of_one_name_do_not_collide(noisy):
    Path("raw/other.png").write_bytes(imagecodecs.png_encode(noisy(20, 20)))
    assert command(f"denoise 'raw/*/cell.tif' 'raw/other.*' -o out {QUICK}").exit_code == 0
    expected = {"day 1/cell.tif", "day 2/cell.tif", "other_TIF.TIF", "other_png.tif"}
    assert set(files("out")) == expected


def test_each_position_and_well_gets_an_output(noisy):
    with tifffile.TiffWriter("positions.ome.tif") as tiff:
        for _ in range(2):
            tiff.write(noisy(20, 20))
    zarr.open_group("plate.zarr").create_group("A")
    for well in "12":
        nl.write_image(f"plate.zarr/A/{well}.zarr", nl.CalibratedImage(noisy(20, 20), "YX"))
        Path(f"plate.zarr/A/{well}.zarr").rename(f"plate.zarr/A/{well}")
    assert (
        command(f"denoise positions.ome.tif plate.zarr -o out {QUICK} --format tif").exit_code == 0
    )
    assert set(files("out")) == {
        *(f"positions_s{number}.tif" for number in "01"),
        *(f"plate/A/{well}.tif" for well in "12"),
    }


@pytest.fixture
def spread(noisy):
    """A movie whose two frames are the files t0.ome.tif and t1.ome.tif."""
    planes = "".join(
        f'<TiffData FirstT="{t}"><UUID FileName="t{t}.ome.tif">urn:uuid:{t}</UUID></TiffData>'
        for t in range(2)
    )
    for t in range(2):
        xml = (
            f'<?xml version="1.0"?><OME UUID="urn:uuid:{t}"><Image><Pixels DimensionOrder="XYZCT" '
            f'Type="uint16" SizeX="20" SizeY="20" SizeZ="1" SizeC="1" SizeT="2">{planes}'
            "</Pixels></Image></OME>"
        )
        tifffile.imwrite(f"t{t}.ome.tif", noisy(20, 20), description=xml, metadata=None)


@pytest.mark.usefixtures("spread")
def test_an_image_spread_over_files_is_done_once():
    assert command(f"denoise t*.tif -o out {QUICK}").exit_code == 0
    assert list(files("out")) == ["t0.ome.tif"]
    assert nl.read_image("out/t0.ome.tif").axes == "TYX"


@pytest.mark.usefixtures("spread")
def test_every_file_of_a_set_is_an_input():
    before = files(".")
    result = command(f"denoise t0.ome.tif -o t1.ome.tif {QUICK} --overwrite")
    assert "over the input" in result.stderr
    assert files(".") == before
    recipe, image = nl.Recipe(method="nl_means"), nl.read_image("t0.ome.tif", lazy=True)
    nl.run_recipe(recipe, image, "out.tif")
    os.utime("t1.ome.tif", (0, 0))
    with pytest.raises(FileExistsError):
        nl.run_recipe(recipe, image, "out.tif")


@pytest.mark.parametrize("inputs", ["run [2]", "run [2]/*", "run [2]/**", "run*/**/*"])
def test_a_search_finds_each_image_once_whatever_its_name(noisy, inputs):
    for name in ("a.partial.tif", "old.tif/b.tif", "c.zarr"):
        nl.write_image(f"run [2]/{name}", nl.CalibratedImage(noisy(20, 20), "YX"))
    assert "Of 3: 3 written" in command(f"denoise '{inputs}' -o out {QUICK}").stderr


def test_a_folder_of_results_is_the_input_of_the_next_step():
    command(f"denoise raw -o work/first {QUICK}")
    assert "Of 3: 3 written" in command(f"denoise work/first -o work {QUICK}").stderr


def test_a_corrupt_file_is_reported_and_only_it_is_done_again():
    whole = Path("raw/other.TIF").read_bytes()
    Path("raw/cut.tif").write_bytes(whole[:5000])
    result = command(f"denoise raw -o out {QUICK} --quiet")
    assert (result.exit_code, len(files("out"))) == (1, 3)
    assert "cut.tif cannot be read" in result.stderr
    Path("raw/cut.tif").write_bytes(whole)
    result = command(f"denoise raw -o out {QUICK}")
    assert result.exit_code == 0
    assert "3 already done" in result.stderr
    assert "1 written" in result.stderr


def test_an_output_is_replaced_only_on_request():
    command(f"denoise raw -o out {QUICK} --format npy")
    before, stronger = files("out"), f"denoise raw -o out {QUICK} --format npy --strength 2"
    result = command(stronger)
    assert (result.exit_code, files("out")) == (1, before)
    assert "--overwrite" in result.stderr
    assert command(f"{stronger} --overwrite").exit_code == 0
    assert all(content != before[name] for name, content in files("out").items())


@pytest.mark.parametrize(
    "places",
    ["raw -o raw", "raw/other.TIF -o out/../raw/other.TIF", "raw -o 'raw/day 1'", "raw -o link"],
)
def test_no_input_is_ever_written_over(places):
    Path("raw/cell.tif").write_bytes(Path("raw/other.TIF").read_bytes())
    Path("link").mkdir()
    Path("link/cell.tif").hardlink_to("raw/other.TIF")
    before = files("raw")
    result = command(f"denoise {places} {QUICK} --overwrite")
    assert (result.exit_code, files("raw")) == (2, before)
    assert "over the input" in result.stderr


def test_results_within_the_input_folder_are_not_denoised_again():
    for _ in range(2):
        assert command(f"denoise raw -o raw/results {QUICK}").exit_code == 0
    assert len(files("raw/results")) == 3


def test_a_full_disk_stops_the_batch_and_leaves_no_part_of_a_file(monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(tiff_writing, "write_pixels", full)
        result = command(f"denoise raw -o out {QUICK}")
    assert (result.exit_code, files("out"), result.stderr.count("No space")) == (1, {}, 1)
    Path("out/.other.TIF.0123abcd.partial").write_text("what a kill leaves")
    assert command(f"denoise raw -o out {QUICK}").exit_code == 0
    assert len(files("out")) == 3


def test_the_recipe_of_an_output_repeats_it():
    command(f"denoise raw/other.TIF -o first.zarr {QUICK} --search-size 9 --keep-type")
    Path("recipe.toml").write_text(command("recipe first.zarr").stdout)
    assert command("run recipe.toml raw -o out --keep-type").exit_code == 0
    again = nl.read_image("out/other.TIF").data
    assert again.dtype == np.uint16
    np.testing.assert_array_equal(again, nl.read_image("first.zarr").data)


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("denoise nowhere -o out", "nowhere matches no file"),
        ("denoise raw -o one.tif", "3 inputs"),
        ("denoise raw/other.TIF -o out.jpg", "out.jpg is no folder"),
        ("denoise raw/other.TIF -o a.tif --format npy", "does not end in .npy"),
        ("denoise raw -o out --patch-size 3", "no setting of auto"),
        (f"denoise raw -o out {QUICK} --patch-size 4", "patch_size must be"),
        ("denoise raw -o out --axes AB", "axes must be"),
        ("denoise raw -o out --noise -1", "noise must be"),
        ("denoise raw -o out --prior raw/other.TIF", "not a prior"),
        ("inpaint raw -o out", "--mask"),
        ("inpaint raw -o out --mask hot", "hot_pixels"),
        ("run raw/other.TIF raw -o out", "no recipe"),
    ],
)
def test_a_bad_command_is_named_and_starts_nothing(line, named):
    result = command(line)
    assert result.exit_code == 2
    assert named in result.stderr
    assert not Path("out").exists()


def test_each_input_is_inpainted_with_the_mask_of_its_name():
    masks = {"day 1/cell": np.eye(64, dtype=bool), "day 2/cell": np.eye(64, k=9, dtype=bool)}
    for name, mask in masks.items():
        nl.write_image(f"raw/masks/{name}.png", nl.CalibratedImage(mask.view(np.uint8), "YX"))
    result = command("inpaint raw -o out --mask raw/masks")
    assert result.exit_code == 1
    assert "Of 3" in result.stderr
    assert "other.TIF: failed: There is no mask" in result.stderr
    for name, mask in masks.items():
        expected = nl.inpaint(nl.read_image(f"raw/{name}.tif").data, mask, axes="CYX")
        np.testing.assert_array_equal(nl.read_image(f"out/{name}.tif").data, expected)


def test_noise_is_described_and_saved():
    result = command("noise raw/other.TIF -o noise.json")
    assert "other.TIF [b]: Noise of about" in result.stdout
    for model in json.loads(Path("noise.json").read_text())["other.TIF"]:
        assert nl.NoiseModel(**model).deviation == pytest.approx(10, rel=0.2)


def test_a_prior_is_learned_past_a_corrupt_file():
    Path("raw/cut.tif").write_text("II")
    result = command("learn raw -o cells.npz --patterns 2 --patches 2000")
    assert result.exit_code == 1
    assert nl.load_prior("cells.npz").spacing[1:] == (2, 2)
    assert command("learn raw -o cells.npz").exit_code == 2


def test_slices_are_learned_from_as_planes_on_request(noisy):
    nl.write_image("stack.tif", nl.CalibratedImage(noisy(6, 40, 40), "ZYX"))
    command("learn stack.tif -o planes.npz --axes QYX --patterns 2 --patches 2000")
    assert nl.load_prior("planes.npz").patch_shape[0] == 1


def test_help_has_every_setting():
    for task in set(TASKS) & set(main.commands):
        text = command(f"{task} --help").stdout
        for name, method in TASKS[task].methods.methods.items():
            assert name in text
            assert all(f"--{each.name.replace('_', '-')}" in text for each in settings_of(method))


def test_neither_qt_nor_dask_is_imported_at_the_start():
    heavy = "{'napari', 'qtpy', 'dask', 'zarr'}"
    code = f"import sys, napari_nonlocal.cli.main; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_each_warning_names_its_file():
    for name in "ab":
        np.savetxt(f"raw/{name}.xyz", np.random.default_rng(0).random((1500, 3)))
    told = command("surface raw -o meshes -m apss --quiet").stderr
    assert all(f"{name}.xyz: warning: Many of the points fill a volume" in told for name in "ab")


def test_points_over_time_give_a_mesh_each_and_are_done_once():
    directions = np.random.default_rng(0).normal(size=(400, 3))
    times = np.arange(400) % 2
    points = directions / np.linalg.norm(directions, axis=1)[:, None] * (5 + times[:, None])
    np.savetxt("raw/drop.csv", np.c_[points, times], "%g", ",", header="x,y,z,t", comments="")
    line = "surface raw -o raw/meshes -m apss --no-reject-outliers"
    assert "1 written" in command(line).stderr
    assert "Of 1: 1 already done" in command(line).stderr
    assert set(files("raw/meshes")) == {"drop_t000.ply", "drop_t001.ply", "drop.ply.recipe.toml"}
    vertices = nl.read_points("raw/meshes/drop_t001.ply").points
    assert np.linalg.norm(vertices, axis=1) == pytest.approx(6, rel=0.02)
    assert nl.Recipe.load("raw/meshes/drop_t001.ply").method == nl.APSS(reject_outliers=False)
    before = files("raw/meshes")
    assert (command(f"{line} --resolution 2").exit_code, files("raw/meshes")) == (1, before)
    assert command("surface raw/drop.csv -o moved.csv -m apss --points").exit_code == 0
    assert abs(nl.read_points("moved.csv").features["residual"]).max() < 0.1

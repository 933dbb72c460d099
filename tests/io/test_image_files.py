import json
import pickle
from dataclasses import replace

import imagecodecs
import numpy as np
import pytest
import tifffile
import yaozarrs
import zarr

from napari_nonlocal.io.image import CalibratedImage
from napari_nonlocal.io.image_files import read_image
from napari_nonlocal.io.image_writing import write_image

NAMES = ("DAPI", 'GFP <"µ"> & co')


def pixels(shape, dtype=np.uint16):
    return np.random.default_rng(0).integers(0, 120, shape).astype(dtype)


def calibrated(axes, dtype=np.uint16):
    lengths = {"T": 3, "C": 2, "Z": 4, "Y": 21, "X": 34, "S": 3, "Q": 5}
    return CalibratedImage(
        pixels([lengths[role] for role in axes], dtype),
        axes,
        scale={"T": 2.5, "Z": 0.4, "Y": 110.0, "X": 120.0},
        units={"T": "minute", "Z": "micrometer", "Y": "nanometer", "X": "nanometer"},
        origin={"Y": 330.0, "X": -60.0},
        channel_names=NAMES if "C" in axes else (),
        recipe='task = "denoise"\n# µ',
    )


def assert_same(image, original):
    np.testing.assert_array_equal(np.asarray(image.data), original.data)
    assert image.data.dtype == original.data.dtype
    for name in ("axes", "units", "channel_names", "recipe"):
        assert getattr(image, name) == getattr(original, name)
    assert image.scale == pytest.approx(original.scale)
    assert image.origin == pytest.approx(original.origin)


@pytest.mark.parametrize("ending", [".tif", ".OME.TIFF", ".ome.zarr"])
@pytest.mark.parametrize(
    "axes", ["YX", "SYX", "TZCYX", "CZYX", "ZYXS", "YXC", "QCYX", "QZYX", "QQYX"]
)
def test_an_image_reads_back_with_its_calibration(tmp_path, axes, ending):
    original = calibrated(axes, np.float32)
    write_image(tmp_path / f"a{ending}", original)
    assert_same(read_image(tmp_path / f"a{ending}"), original)
    assert [each.name for each in tmp_path.iterdir()] == [f"a{ending}"]


def test_spacing_is_in_one_unit_and_needs_every_axis():
    assert calibrated("CZYX").spacing == pytest.approx((400, 110, 120))
    assert calibrated("TYX").with_axes("ZYX").spacing is None


def test_other_programs_find_the_calibration(tmp_path):
    for name in ("a.tif", "a.ome.tif", "a.zarr"):
        write_image(tmp_path / name, calibrated("ZCYX"))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        entries = tiff.imagej_metadata
        assert (entries["spacing"], entries["zunit"], entries["unit"]) == (0.4, "micron", "nm")
        assert tiff.pages.first.resolution == pytest.approx((1 / 120, 1 / 110))
        assert "denoise" in entries["Info"]
    ome = tifffile.xml2dict(tifffile.tiffcomment(tmp_path / "a.ome.tif"))["OME"]["Image"]["Pixels"]
    assert (ome["PhysicalSizeZ"], ome["PhysicalSizeZUnit"]) == (0.4, "µm")
    assert tuple(channel["Name"] for channel in ome["Channel"]) == NAMES
    attributes = json.loads((tmp_path / "a.zarr/zarr.json").read_text())["attributes"]
    valid = yaozarrs.validate_ome_object(attributes).ome
    assert [axis.name for axis in valid.multiscales[0].axes] == list("czyx")
    assert tuple(channel.label for channel in valid.omero.channels) == NAMES
    assert zarr.open_array(tmp_path / "a.zarr/0").shape == (2, 4, 21, 34)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "byteorder": ">"},
        {"imagej": True, "truncate": True},
        {"ome": True, "bigtiff": True},
        {"ome": True, "compression": "lzw", "rowsperstrip": 8},
        {"compression": "zstd", "tile": (16, 16), "byteorder": ">"},
    ],
)
def test_tiffs_of_every_kind_are_sliced_lazily(tmp_path, options):
    data = pixels((5, 2, 40, 500))
    tifffile.imwrite(tmp_path / "a.tif", data, metadata={"axes": "ZCYX"}, **options)
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").data, data)
    image = read_image(tmp_path / "a.tif", lazy=True)
    assert image.axes == "ZCYX"
    assert not isinstance(image.data, np.ndarray)
    for index in (np.s_[1:4, 1, 7:33, 9:-9], np.s_[-1], np.s_[..., ::-3], np.s_[2:2]):
        np.testing.assert_array_equal(image.data[index], data[index])
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(image.data))[3], data[3])


def test_ome_wavelengths_and_stage_positions_are_kept(tmp_path):
    metadata = {
        "axes": "CZYX",
        "Channel": {"EmissionWavelength": [450.0, 520.0]},
        "Plane": {"PositionX": [1.0, 2.0, 3.0, 4.0]},
    }
    tifffile.imwrite(tmp_path / "a.ome.tif", pixels((2, 2, 9, 9)), metadata=metadata)
    image = read_image(tmp_path / "a.ome.tif")
    write_image(tmp_path / "b.ome.tif", image)
    assert read_image(tmp_path / "b.ome.tif").extras == image.extras
    assert image.extras["ome"]["Plane"][2]["PositionX"] == "3.0"


def test_appended_planes_are_one_stack_and_positions_are_not(tmp_path):
    for plane in pixels((3, 9, 9)):
        tifffile.imwrite(tmp_path / "planes.tif", plane, append=True)
    np.testing.assert_array_equal(read_image(tmp_path / "planes.tif").data, pixels((3, 9, 9)))
    with tifffile.TiffWriter(tmp_path / "wells.ome.tif") as tiff:
        for size in (0.1, 0.2):
            tiff.write(pixels((9, 9)), metadata={"PhysicalSizeX": size})
    with pytest.raises(ValueError, match="holds 2 images"):
        read_image(tmp_path / "wells.ome.tif")
    assert read_image(tmp_path / "wells.ome.tif", series=1).scale == {"X": 0.2}


def test_a_plain_stack_keeps_its_pixel_size_for_other_programs(tmp_path):
    write_image(tmp_path / "a.tif", calibrated("QYX"))
    with tifffile.TiffFile(tmp_path / "a.tif") as tiff:
        dots_a_micron = tiff.pages.first.get_resolution("micrometer")
    assert dots_a_micron == pytest.approx((1 / 0.12, 1 / 0.11))


def test_a_plain_stack_is_ome_tiff_on_request(tmp_path):
    write_image(tmp_path / "a.ome.tif", calibrated("QYX"))
    assert 'PhysicalSizeX="120.0"' in tifffile.tiffcomment(tmp_path / "a.ome.tif")


def test_a_plane_keeps_imagejs_thickness_and_properties(tmp_path):
    entries = {"spacing": 0.5, "finterval": 3, "unit": "micron", "Properties": {"dye": "GFP"}}
    tifffile.imwrite(tmp_path / "a.tif", pixels((9, 9)), imagej=True, metadata=dict(entries))
    write_image(tmp_path / "b.tif", read_image(tmp_path / "a.tif"))
    with tifffile.TiffFile(tmp_path / "b.tif") as tiff:
        assert {key: tiff.imagej_metadata[key] for key in entries} == entries


def test_a_pixel_of_an_angstrom_in_metres(tmp_path):
    image = CalibratedImage(pixels((9, 9)), "YX", dict.fromkeys("YX", 1e-10), {"Y": "m", "X": "m"})
    write_image(tmp_path / "a.tif", image)
    assert read_image(tmp_path / "a.tif").spacing == (1e-10, 1e-10)


def test_a_single_channel_keeps_its_colours_and_name(tmp_path):
    green = np.outer([0, 256, 0], np.arange(256)).astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", pixels((9, 9), np.uint8), imagej=True, colormap=green)
    changes = {"data": pixels((9, 9), np.float32), "channel_names": ("GFP",)}
    write_image(tmp_path / "b.tif", replace(read_image(tmp_path / "a.tif"), **changes))
    assert read_image(tmp_path / "b.tif").channel_names == ("GFP",)
    with tifffile.TiffFile(tmp_path / "b.tif") as tiff:
        np.testing.assert_array_equal(tiff.pages.first.colormap, green)


def test_micro_managers_positions_are_images_with_their_calibration(tmp_path, monkeypatch):
    with tifffile.TiffWriter(tmp_path / "a_MMStack.ome.tif") as tiff:
        for _ in range(2):
            metadata = {"axes": "CYX", "PhysicalSizeX": 0.2, "Channel": {"Name": NAMES}}
            tiff.write(pixels((2, 9, 9)), metadata=metadata)
    with tifffile.TiffFile(tmp_path / "a_MMStack.ome.tif") as tiff:
        index = [(n % 2, 0, 0, n // 2, page.offset) for n, page in enumerate(tiff.pages)]
    summary = {"MicroManagerVersion": "2.0", "Frames": 1, "Channels": 2, "Positions": 2}
    header = {"MajorVersion": 0, "Summary": summary, "IndexMap": np.array(index)}
    monkeypatch.setattr(tifffile.TiffFile, "micromanager_metadata", header)
    image = read_image(tmp_path / "a_MMStack.ome.tif", series=1)
    assert (image.axes, image.scale, image.channel_names) == ("CYX", {"X": 0.2}, NAMES)


def test_dots_a_centimetre_under_a_note_in_microns(tmp_path):
    options = {"description": "ImageJ=1.51\nunit=um\n", "metadata": None, "resolutionunit": 3}
    tifffile.imwrite(tmp_path / "a.tif", pixels((9, 9)), resolution=(5e4, 5e4), **options)
    assert read_image(tmp_path / "a.tif").spacing == pytest.approx((0.2, 0.2))


def test_ome_zarr_0_4(tmp_path):
    group = zarr.open_group(tmp_path / "a.zarr", zarr_format=2)
    group["full"] = pixels((3, 8, 9))
    changes = [{"type": "scale", "scale": [1, 2, 2]}]
    axes = [{"name": "t", "type": "time", "unit": "seconds"}] + [
        {"name": name, "type": "space", "unit": "micrometer"} for name in "yx"
    ]
    datasets = [{"path": "full", "coordinateTransformations": changes}]
    group.attrs["multiscales"] = [
        {"axes": axes, "datasets": datasets, "coordinateTransformations": changes}
    ]
    image = read_image(tmp_path / "a.zarr")
    assert (image.axes, image.spacing, image.units["T"]) == ("TYX", (4, 4), "second")


def test_the_pyramid_holds_means_at_their_centres(tmp_path, monkeypatch):
    monkeypatch.setattr("napari_nonlocal.io.pyramid._PART_VALUES", 700)
    data = pixels((6, 601, 40), np.float32)
    write_image(tmp_path / "a.zarr", CalibratedImage(data, "ZYX", {"Z": 2, "Y": 1, "X": 1}))
    half, quarter = read_image(tmp_path / "a.zarr").coarser
    assert (half.shape, quarter.shape) == ((6, 301, 20), (3, 151, 10))
    np.testing.assert_allclose(quarter[1, 7, 2], data[2:4, 28:32, 8:12].mean())
    np.testing.assert_allclose(half[0, -1, 0], data[0, -1, :2].mean())
    datasets = zarr.open_group(tmp_path / "a.zarr").attrs["ome"]["multiscales"][0]["datasets"]
    scale, shift = datasets[2]["coordinateTransformations"]
    assert (scale["scale"], shift["translation"]) == ([4, 4, 4], [1, 1.5, 1.5])


def test_png_keeps_16_bit_colour_and_npy_any_order(tmp_path):
    colour = pixels((8, 9, 3)) * 500
    (tmp_path / "a.PNG").write_bytes(imagecodecs.png_encode(colour))
    write_image(tmp_path / "b.png", read_image(tmp_path / "a.PNG"))
    assert_same(read_image(tmp_path / "b.png"), CalibratedImage(colour, "YXS"))
    data = np.asfortranarray(pixels((5, 6, 7), ">i4"))
    np.save(tmp_path / "a.npy", data)
    write_image(tmp_path / "b.npy", read_image(tmp_path / "a.npy", lazy=True))
    np.testing.assert_array_equal(np.load(tmp_path / "b.npy"), data)


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize(
    "options", [{"imagej": True}, {"ome": True}, {"compression": "zlib"}, {"metadata": None}]
)
def test_a_tiff_that_is_cut_short_is_refused(tmp_path, options, lazy):
    path = tmp_path / "cut.tif"
    tifffile.imwrite(path, pixels((9, 40, 40)), **options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(ValueError, match=r"cut\.tif cannot be read"):
        read_image(path, lazy=lazy)


def test_files_that_are_no_images_are_named(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[print]]))
    for name in ("text.tif", "text.png", "text.czi"):
        (tmp_path / name).write_text("no image")
    for path in tmp_path.iterdir():
        with pytest.raises(ValueError, match=path.name):
            read_image(path)


@pytest.mark.parametrize("name", ["a.tif", "a.zarr"])
def test_nothing_is_written_over_unasked_and_the_source_never(tmp_path, name):
    original = calibrated("YX")
    write_image(tmp_path / name, original)
    changed = replace(original, data=original.data + 1)
    with pytest.raises(FileExistsError):
        write_image(tmp_path / name, changed)
    write_image(tmp_path / name, changed, overwrite=True)
    image = read_image(tmp_path / name)
    assert_same(image, changed)
    for target in (tmp_path / "sub" / ".." / name, tmp_path / name / "inner.tif"):
        with pytest.raises(ValueError, match="over the input"):
            write_image(target, image, overwrite=True)


def test_a_folder_that_is_no_store_is_never_replaced(tmp_path):
    (tmp_path / "a.zarr").mkdir()
    (tmp_path / "a.zarr/thesis.txt").touch()
    with pytest.raises(FileExistsError, match="other files"):
        write_image(tmp_path / "a.zarr", calibrated("YX"), overwrite=True)

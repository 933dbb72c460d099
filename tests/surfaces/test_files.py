import numpy as np
import pandas as pd
import pytest
import trimesh

import napari_nonlocal as nl
from napari_nonlocal.io import meshes

ROWS = [(1.5, 2.25, -3.0, 7), (4.0, 5.5, 6.125, 8)]
ZYX = np.array(ROWS)[:, 2::-1]


def table(header="x,y,z,photons", separator=",", decimal=".", between="\n"):
    lines = [separator.join(str(value).replace(".", decimal) for value in row) for row in ROWS]
    return between.join([header.replace(",", separator), *lines, ""])


def read(tmp_path, text, name="cloud.csv"):
    (tmp_path / name).write_bytes(text.encode())
    return nl.read_points(tmp_path / name)


@pytest.mark.parametrize(
    "text",
    [
        table(),
        table(separator=";", decimal=","),
        table(separator="\t", decimal=","),
        table(separator="  "),
        table(separator=", "),
        table("X,Y,Z,photons", between="\r\n\r\n"),
        table("POSITION_X,POSITION_Y,POSITION_Z,photons", between="\r"),
        table("# x,y,z,photons", between="\n# a remark, with a comma\n"),
        "\ufeffCell 3, day 2\n#version, 0.54\n\n" + table() + ",,,\n",
        'x,y,z,photons\n"1,5","2,25",-3,7\n4,"5,5","6,125",8\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    cloud = read(tmp_path, text, "CLOUD.CSV")
    np.testing.assert_array_equal(cloud.points, ZYX)
    assert cloud.features.to_dict("list") == {"photons": [7, 8]}
    assert (cloud.axes, cloud.unit, cloud.normals) == (("z", "y", "x"), None, None)


def test_units_are_read_and_brought_to_that_of_x(tmp_path):
    cloud = read(tmp_path, table('"x [nm]","y [nm]","z (µm)","frame"'))
    np.testing.assert_allclose(cloud.points, ZYX * [1000, 1, 1])
    assert cloud.unit == "nanometer"
    assert list(cloud.features) == ["frame"]


@pytest.mark.parametrize(("times", "axes"), [(2, "tzyx"), (40, "zyx")])
def test_time_is_an_axis_unless_it_stamps_each_point(tmp_path, times, axes):
    rows = "".join(f"{row % times},{row},2,3\n" for row in range(40))
    cloud = read(tmp_path, "t,z,y,x\n" + rows)
    assert cloud.axes == tuple(axes)
    np.testing.assert_array_equal(cloud.points[1], [1, 1, 2, 3][-len(axes) :])


def test_time_never_passes_for_depth(tmp_path):
    cloud = read(tmp_path, "t,y,x\n" + "".join(f"{row % 2},{row},{row**2}\n" for row in range(40)))
    with pytest.raises(ValueError, match="2D"):
        nl.reconstruct_surface(cloud)


@pytest.mark.parametrize(("rest", "normal"), [("0.6 0 0.8", [0.8, 0, 0.6]), ("255 0 9", None)])
def test_xyz_tells_normals_from_colours(tmp_path, rest, normal):
    cloud = read(tmp_path, f"2\n1 2 3 {rest}\n4 5 6 {rest}\n", "scan.xyz")
    np.testing.assert_array_equal(cloud.points, [[3, 2, 1], [6, 5, 4]])
    assert (cloud.normals if normal is None else cloud.normals[0].tolist()) == normal


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "No line names"),
        ("a,b,c\n1,2,3\n", "No line names"),
        ("x,y,z\n", "no points"),
        ("x,y,z\n1,2,3\n1,,3\n", "Point 2 has no value under 'y'"),
        ("x;y;z\n1.234,5;2;3\n", "thousands"),
        ('x,y,z\n999.5,2,3\n"1,200",2,3\n', "Point 2 has '1,200'"),
        ('x,y,z\n999,2,3\n"1,200",2,3\n', "Point 2 has '1,200'"),
        ("x;y;z\n11.985;2,5;3\n", "one kind of decimal mark"),
        ("x;y;z\n1,5;2;3\nabout 2;2;3\n", "Point 2 has 'about 2'"),
        ("x,y,z\n1,2,3\n#DIV/0!,2,3\n", "Point 2 has '#DIV/0!'"),
        ("x,y,z\n1,5,2,5,3,5\n", "decimal commas"),
        ("x,y,z\n1,2,3\n1,5,2,5,3,5\n", "do not match"),
        ("x [px],y [px],z [nm]\n1,2,3\n", "no unit in common"),
        ("x,y,z,x [nm]\n1,2,3,4\n", "Rename"),
    ],
)
@pytest.mark.filterwarnings("ignore:Length of header")
def test_bad_tables_name_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"cloud.csv: .*{cause}"):
        read(tmp_path, text)


def test_huge_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(meshes, "LARGEST_FILE", 10)
    with pytest.raises(ValueError, match="Split or crop"):
        read(tmp_path, table())


def ply(form, count=2):
    columns = "".join(f"property double {name}\n" for name in ("x", "y", "z", "photons"))
    return f"ply\nformat {form} 1.0\nelement vertex {count}\n{columns}end_header"


def test_ply_in_text_and_big_endian(tmp_path):
    (tmp_path / "a.ply").write_bytes(
        f"{ply('binary_big_endian')}\n".encode() + np.array(ROWS, ">f8").tobytes()
    )
    text = table(ply("ascii"), " ")
    for cloud in (nl.read_points(tmp_path / "a.ply"), read(tmp_path, text, "b.ply")):
        np.testing.assert_array_equal(cloud.points, ZYX)
        assert cloud.features["photons"].sum() == 15


@pytest.mark.parametrize("text", ["hello", table(ply("ascii", 3), " "), ply("binary_big_endian")])
def test_broken_ply_is_refused(tmp_path, text):
    with pytest.raises(ValueError, match=r"b\.ply: .*(missing|complete)"):
        read(tmp_path, text, "b.ply")


def test_points_are_read_back_and_labels_stay_text(tmp_path):
    features = pd.DataFrame({"label": ["=1+1", "a"], "residual": [-0.5, 1]})
    nl.write_points(tmp_path / "a.csv", nl.PointCloud(ZYX, features, tuple("zyx"), "micrometer"))
    cloud = nl.read_points(tmp_path / "a.csv")
    np.testing.assert_array_equal(cloud.points, ZYX)
    assert cloud.unit == "micrometer"
    assert cloud.features.to_dict("list") == {"label": ["'=1+1", "a"], "residual": [-0.5, 1]}


def box(size=1.0, offset=0.0):
    mesh = trimesh.creation.box((1, 2, 3))
    return nl.Surface(np.array(mesh.vertices) * size + offset, np.array(mesh.faces), np.ones(8))


@pytest.mark.parametrize("suffix", [".ply", ".obj", ".STL"])
@pytest.mark.parametrize("winding", [1, -1])
def test_meshes_are_written_as_xyz_and_outward(tmp_path, suffix, winding):
    surface = box(size=1.2345e-7)
    wound = nl.Surface(surface.vertices, surface.faces[:, ::winding], surface.support)
    (path,) = nl.write_surface(tmp_path / f"box{suffix}", wound)
    mesh = trimesh.load(path, process=False).apply_scale(1 / 1.2345e-7)
    np.testing.assert_allclose(mesh.extents, [3, 2, 1], rtol=1e-5)
    assert mesh.volume == pytest.approx(6, rel=1e-4)


def test_a_surface_over_time_is_one_file_a_time(tmp_path):
    times = np.repeat([[0], [2]], 8, axis=0)
    vertices = np.hstack([times, np.vstack([box().vertices, box(2).vertices])])
    movie = nl.Surface(vertices, np.vstack([box().faces, box().faces + 8]), np.ones(16))
    paths = nl.write_surface(tmp_path / "box.ply", movie)
    assert [path.name for path in paths] == ["box_t000.ply", "box_t002.ply"]
    assert [trimesh.load(path).volume for path in paths] == pytest.approx([6, 48])


def test_a_far_surface_is_not_rounded_away(tmp_path):
    with pytest.raises(ValueError, match=r"as \.obj"):
        nl.write_surface(tmp_path / "far.stl", box(offset=1e8))
    (path,) = nl.write_surface(tmp_path / "far.obj", box(offset=1e8))
    np.testing.assert_allclose(trimesh.load(path).extents, [3, 2, 1])

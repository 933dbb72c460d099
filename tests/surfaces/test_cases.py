"""Clouds that break other tools."""

import numpy as np
import pytest
import trimesh
from surfaces import shapes

import napari_nonlocal as nl
from napari_nonlocal.samples.clouds import scatter
from napari_nonlocal.surfaces import METHODS, inputs

AREA, VOLUME = 400 * np.pi, 4000 * np.pi / 3
every_method = pytest.mark.parametrize("method", METHODS.methods)
both_families = pytest.mark.parametrize("method", ["apss", "auto"])


def assert_sphere(surface, radius=10):
    (part,) = surface.parts
    assert part.area == pytest.approx(AREA * (radius / 10) ** 2, rel=0.02)
    assert part.volume == pytest.approx(VOLUME * (radius / 10) ** 3, rel=0.02)


@every_method
def test_dirty_sphere_is_closed_outward_and_repeatable(method):
    points = shapes.dirty_sphere()
    points.flags.writeable = False
    surface = nl.reconstruct_surface(points, method=method, threads=1)
    assert_sphere(surface)
    corners = surface.vertices[surface.faces]
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(surface.volume)
    # Euler's formula for a sphere, with every edge shared by two faces.
    assert len(surface.vertices) - len(surface.faces) / 2 == 2
    assert np.isfinite(surface.vertices).all()
    assert not surface.notes
    again = nl.reconstruct_surface(points[::-1], method=method, threads=3)
    np.testing.assert_array_equal(again.vertices, surface.vertices)
    np.testing.assert_array_equal(again.faces, surface.faces)


@pytest.mark.parametrize(("factor", "offset"), [(1, 1e6), (1e-6, 0), (1e-9, 1e-3)])
def test_offset_and_unit_do_not_matter(factor, offset):
    plain = nl.reconstruct_surface(shapes.dirty_sphere())
    moved = nl.reconstruct_surface(shapes.dirty_sphere() * factor + offset)
    assert moved.volume / factor**3 == pytest.approx(plain.volume, rel=1e-4)
    np.testing.assert_allclose((moved.vertices - offset) / factor, plain.vertices, atol=0.01)


def test_one_point_far_away_changes_nothing():
    assert_sphere(nl.reconstruct_surface(np.vstack([shapes.sphere(), [[1e12, 0, 0]]])))


@every_method
def test_normals_that_point_both_ways_are_oriented(method):
    points, normals = shapes.cylinder()
    signs = np.random.default_rng(0).choice([-1, 1], (len(points), 1))
    surface = nl.reconstruct_surface(points, normals=normals * signs, method=method)
    radial = surface.vertices[surface.faces[:, 0]] * [0, 1, 1]
    facing = (shapes.face_normals(surface) * radial).sum(axis=1)
    assert -facing[facing < 0].sum() < 1e-3 * facing.sum()
    assert surface.volume is None
    assert surface.area == pytest.approx(800 * np.pi, rel=0.03)


@pytest.mark.parametrize("side", [1, -1])
def test_an_open_sheet_follows_its_valid_normals(side):
    normals = np.tile([side, 0.0, 0.0], (2500, 1))
    normals[::3], normals[1::7], normals[2::11] = 0, np.nan, [0, 1, 0]
    surface = nl.reconstruct_surface(shapes.sheet(), normals=normals, method="apss")
    assert side * shapes.face_normals(surface)[:, 0].sum() / 2 == pytest.approx(2500, rel=0.03)
    assert abs(surface.vertices[:, 0]).max() < 0.5


@both_families
@pytest.mark.parametrize("noise", [0, 0.3])
def test_an_open_sheet_stays_open(method, noise):
    (part,) = nl.reconstruct_surface(shapes.sheet(noise=noise), method=method).parts
    assert part.volume is None
    assert part.area == pytest.approx(2500, rel=0.03)


@every_method
def test_close_sheets_are_kept_apart(method):
    points = np.vstack([shapes.sheet(), shapes.sheet(seed=5) + np.array([3, 0, 0])])
    surface = nl.reconstruct_surface(points, method=method)
    assert [part.area for part in surface.parts] == pytest.approx([2500, 2500], rel=0.04)
    assert abs(surface.vertices[:, 0] - 1.5).min() > 0.7


@every_method
def test_a_dense_and_a_sparse_object_are_both_found(method):
    points = np.vstack([shapes.sphere(), shapes.sphere(200, seed=4) + 50])
    parts = nl.reconstruct_surface(points, method=method).parts
    assert [part.volume for part in parts] == pytest.approx([VOLUME, VOLUME], rel=0.03)


@every_method
def test_sparse_half_has_no_holes_and_low_support(method):
    surface = nl.reconstruct_surface(shapes.uneven_sphere(), method=method)
    assert_sphere(surface)
    height = surface.vertices[:, 0]
    assert surface.support[height > 4].mean() == pytest.approx(1, rel=0.15)
    assert surface.support[height < -4].mean() == pytest.approx(0.1, rel=0.25)


@pytest.mark.parametrize("method", ["auto", "apss", "nlpss", "tree"])
@pytest.mark.parametrize("seed", range(3))
def test_thirty_clicked_points_give_a_closed_surface(method, seed):
    (part,) = nl.reconstruct_surface(shapes.clicked_ellipsoid(seed), method=method).parts
    assert part.volume == pytest.approx(4 / 3 * np.pi * 10 * 14 * 20, rel=0.1)


@pytest.mark.parametrize("method", ["spss", "hpss", "rimls"])
def test_planes_on_thirty_points_close_but_warn_of_their_bias(method):
    with pytest.warns(UserWarning, match="shrink or swell"):
        (part,) = nl.reconstruct_surface(shapes.clicked_ellipsoid(), method=method).parts
    assert part.volume == pytest.approx(4 / 3 * np.pi * 10 * 14 * 20, rel=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_gaps_among_sparse_points_are_judged_by_their_own_spacing(seed):
    points = shapes.sphere(3000, noise=0.1, seed=seed)
    points = points[(points[:, 0] > 0) | (np.arange(3000) % 10 == 0)]
    assert_sphere(nl.reconstruct_surface(points, method="spss"))


def test_axial_noise_three_times_the_lateral():
    assert_sphere(nl.reconstruct_surface(shapes.sphere(4000, noise=(0.6, 0.2, 0.2))))


def test_nested_shells_each_face_outward():
    points = np.vstack([shapes.sphere(), shapes.sphere(1500, radius=7, seed=3)])
    volumes = [part.volume for part in nl.reconstruct_surface(points).parts]
    assert volumes == pytest.approx([VOLUME, 0.7**3 * VOLUME], rel=0.02)


def test_a_torus_keeps_its_hole():
    ring = trimesh.creation.torus(10, 3.5, 96, 48)
    surface = nl.reconstruct_surface(scatter((ring.vertices, ring.faces), 2000, 0.15, 0.05))
    assert len(surface.vertices) == len(surface.faces) / 2
    assert (surface.area, surface.volume) == pytest.approx((ring.area, ring.volume), rel=0.02)


def test_contours_on_distant_slices_are_joined():
    assert_sphere(nl.reconstruct_surface(shapes.contours()), radius=20)


@pytest.mark.parametrize("step", [1, 2])
def test_depths_rounded_to_slices_make_no_terraces(step):
    points = shapes.sphere(noise=0.1, seed=5)
    points[:, 0] = step * np.round(points[:, 0] / step)
    assert_sphere(nl.reconstruct_surface(points))


def test_the_ends_of_a_stack_of_contours_can_be_covered():
    points = shapes.contours()
    points = points[abs(points[:, 0]) < 14]
    assert nl.reconstruct_surface(points).volume is None
    between_ends = 2 * np.pi * (400 * 13.5 - 13.5**3 / 3)
    closed = nl.reconstruct_surface(points, method=nl.AutoSurface(close_holes=40))
    assert closed.volume == pytest.approx(between_ends, rel=0.04)


def test_bursts_of_localisations_make_no_holes():
    bursts = shapes.noisy(np.repeat(shapes.sphere(1000), 8, axis=0), 0.05)
    assert_sphere(nl.reconstruct_surface(bursts))


def test_distant_clutter_around_a_noisy_object_makes_no_sheets():
    clutter = np.random.default_rng(0).uniform(-100, 100, (250, 3))
    assert_sphere(nl.reconstruct_surface(np.vstack([shapes.sphere(5000, noise=0.4), clutter])))


def test_noise_far_wider_than_the_spacing():
    assert_sphere(nl.reconstruct_surface(shapes.sphere(30_000, noise=0.8)))


def test_a_hole_is_closed_only_on_request():
    points = shapes.sphere()
    points = points[points[:, 0] < 9.3]
    assert nl.reconstruct_surface(points, method="apss").volume is None
    closed = nl.reconstruct_surface(points, method=nl.APSS(close_holes=10))
    assert_sphere(closed)
    assert closed.support.min() == 0
    assert nl.reconstruct_surface(shapes.sheet(), method=nl.APSS(close_holes=500)).volume is None


def test_each_time_has_its_surface_and_an_empty_one_is_reported():
    frames = {0: shapes.sphere(600), 1: shapes.sphere(3), 4: shapes.sphere(600, radius=12)}
    points = np.vstack([np.insert(cloud, 0, time, axis=1) for time, cloud in frames.items()])
    with pytest.warns(UserWarning, match="1 of 3 time points. At 1: .* at least 10"):
        surface = nl.reconstruct_surface(np.random.default_rng(0).permutation(points))
    assert [part.time for part in surface.parts] == [(0,), (4,)]
    volumes = [part.volume for part in surface.parts]
    assert volumes == pytest.approx([VOLUME, 1.2**3 * VOLUME], rel=0.02)
    assert (np.ptp(surface.vertices[surface.faces, 0], axis=1) == 0).all()


def test_a_filled_volume_is_flagged():
    with pytest.warns(UserWarning, match="fill a volume"):
        surface = nl.reconstruct_surface(np.random.default_rng(0).random((1000, 3)))
    assert np.isfinite(surface.vertices).all()
    assert "fill a volume" in surface.notes[0]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", range(4))
def test_any_small_cloud_gives_finite_results_or_a_message(seed):
    random = np.random.default_rng(seed)
    for method in METHODS.methods:
        points = random.normal(size=(random.integers(10, 150), 3)) * 10.0 ** random.integers(
            -1, 2, 3
        )
        points = points.round(random.integers(0, 3))
        try:
            surface = nl.reconstruct_surface(points, method=method)
        except inputs.NoSurface:
            continue
        assert np.isfinite(surface.vertices).all()
        assert np.isfinite(nl.denoise_points(points, method=method).points).all()


@pytest.mark.parametrize("function", [nl.reconstruct_surface, nl.denoise_points])
@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.eye(3), "at least 10 points"),
        (np.empty((0, 3)), "at least 10 points"),
        (np.ones((50, 3)), "distinct"),
        (np.outer(np.arange(50), [1, 2, 0.3]), "collinear"),
        (shapes.sphere(50)[:, :2], "2D"),
        (np.vstack([shapes.sphere(50), [[0, np.nan, 0]]]), "NaN.*row 50"),
        (np.full((50, 3), "a"), "real numbers"),
        (np.random.default_rng(0).random((50, 4)), "time points"),
        (np.broadcast_to(0.0, (inputs.MOST_POINTS + 1, 3)), "at most"),
        (np.vstack([shapes.sphere(500), shapes.sphere(500) + 1e7]), "one at a time"),
    ],
)
def test_bad_points_name_the_cause(function, points, cause):
    with pytest.raises(ValueError, match=cause):
        function(points)


def test_bad_options_name_the_cause():
    with pytest.raises(ValueError, match=r"normals must .* \(50, 3\)"):
        nl.reconstruct_surface(shapes.sphere(50), normals=np.ones((5, 3)))
    with pytest.raises(ValueError, match="apss"):
        nl.reconstruct_surface(shapes.sphere(50), method="poisson")

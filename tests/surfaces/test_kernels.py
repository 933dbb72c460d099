"""The search, the fits and the mesher against brute force and exact shapes."""

import numpy as np
import pytest
from skimage.measure import marching_cubes
from surfaces import shapes

from napari_nonlocal.core.workers import Workers
from napari_nonlocal.surfaces import heights
from napari_nonlocal.surfaces.fits import PLANE, SPHERE, Fit, project
from napari_nonlocal.surfaces.mesher import extract
from napari_nonlocal.surfaces.results import measure_parts
from napari_nonlocal.surfaces.search import build_index, spatial_order
from napari_nonlocal.surfaces.survey import survey


@pytest.mark.parametrize("count", [13, 256, 700])
def test_plane_fit_matches_brute_force(count):
    random = np.random.default_rng(count)
    points = shapes.sheet(count, noise=0.2)
    points = points[spatial_order(points)]
    assert len(np.unique(points, axis=0)) == count
    radii, places = random.uniform(8, 16, count), shapes.noisy(points, 1)
    index = build_index(points, radii, np.tile([1.0, 0, 0], (count, 1)))
    found = project(index, Fit(PLANE, 0.0, 1.0), places, 1, Workers()).distances
    offsets = places[:, None] - points
    weights = np.maximum(1 - (offsets**2).sum(axis=2) / radii**2, 0) ** 4
    expected = (weights * offsets[..., 0]).sum(axis=1) / weights.sum(axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-4)


def test_sphere_fit_is_exact_and_says_where_it_is_undefined():
    normals = shapes.directions(500)
    index = build_index(10 * normals, np.full(500, 5), normals)
    places = np.vstack([10.7 * shapes.directions(50, seed=1), [[0, 0, 0]]])
    distances = project(index, Fit(SPHERE, 1.0, 0.0), places, 3, Workers()).distances
    np.testing.assert_allclose(distances, [0.7] * 50 + [np.nan], atol=2e-3)


def test_survey_finds_normals_noise_and_density():
    points = shapes.sphere(noise=0.1).astype(np.float32)
    shape = survey(build_index(points, np.zeros(3000)), points, np.full(3000, 2), Workers())
    assert np.median(shape.thickness) == pytest.approx(0.1, rel=0.06)
    assert shape.counts.mean() == pytest.approx(30, rel=0.06)
    assert abs((shape.normals * points).sum(axis=1)).min() > 9.4


def test_height_patches_match_least_squares_and_blend_back():
    feet = shapes.sheet(6000, noise=0).astype(np.float32)
    up = np.tile(np.float32([1, 0, 0]), (6000, 1))
    truth = 5 + np.sin(feet[:, 1] / 3)
    noisy = shapes.noisy(truth, 0.2)
    index, centre = build_index(feet, np.ones(6000), up), np.array([[0, 25, 25]])
    centres = build_index(centre, np.array([10]), up[:1])
    displacements = np.column_stack([noisy, 0 * noisy]).astype(np.float32)
    patches = heights.measure(index, centres, displacements, 0.15, Workers())
    blended = heights.blend(centres, patches.easts, patches.noisy, feet, up, 0.15, Workers())

    east = patches.easts[0]
    spots = (feet - centre) @ np.column_stack([east, np.cross(up[0], east)]) / 10
    inside, middle = (np.hypot(*spots.T) < radius for radius in (1, 0.3))
    squares = ((spots[:, :, None] - heights.SPOTS[:, : heights.PIXELS]) ** 2).sum(axis=1)
    bumps = 0.5 ** (heights.SHARPNESS * squares)
    bumps /= bumps.sum(axis=1, keepdims=True)
    gram = bumps[inside].T @ bumps[inside] + heights.RIDGE * np.eye(heights.PIXELS)
    expected = bumps @ np.linalg.solve(gram, bumps[inside].T @ noisy[inside])
    # A lone patch fades by 1% in its middle.
    np.testing.assert_allclose(blended[middle], 0.99 * expected[middle], rtol=0.004)


def test_following_the_surface_matches_dense_marching_cubes_with_less_work():
    def torus(places):
        asked.append(len(places))
        ring = np.hypot(places[..., 1], places[..., 2]) - 30
        return (np.hypot(ring, places[..., 0]) - 9).astype(np.float32)

    asked = []
    vertices, faces = extract(torus, np.array([[0.0, 39, 0], [9, 30, 0]]), 1.0, Workers())
    assert sum(asked) < 3 * len(vertices)
    grid = np.moveaxis(np.mgrid[-11.3:11, -41.3:41, -41.3:41], 0, -1)
    dense = measure_parts(*marching_cubes(torus(grid), 0)[:2])
    parts = measure_parts(vertices, faces)
    assert parts.closed.tolist() == [True]
    assert parts.volumes == pytest.approx(dense.volumes, rel=1e-3)
    assert 2 * len(vertices) == len(faces)

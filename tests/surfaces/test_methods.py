import numpy as np
import pytest
from scipy.spatial import KDTree
from surfaces import shapes

import napari_nonlocal as nl
from napari_nonlocal.surfaces import METHODS


def ridges(across):
    return 0.8 * np.cos(across * 2 * np.pi / 5)


def embossed_error(method):
    points = shapes.sheet(5000, noise=0)
    points[:, 0] = ridges(points[:, 1])
    vertices = nl.reconstruct_surface(shapes.noisy(points, 0.3), method=method).vertices
    vertices = vertices[abs(vertices[:, 1:] - 25).max(axis=1) < 20]
    return np.sqrt(np.mean((vertices[:, 0] - ridges(vertices[:, 1])) ** 2))


def cube_vertices(method):
    points = np.random.default_rng(0).uniform(-10, 10, (6000, 3))
    points[np.arange(6000), np.arange(6000) % 3] = np.tile([-10, 10], 3000)
    return nl.reconstruct_surface(shapes.noisy(points, 0.1), method=method).vertices


def cube_error(method):
    return np.sqrt(np.mean((abs(cube_vertices(method)).max(axis=1) - 10) ** 2))


@pytest.mark.parametrize("error", [embossed_error, cube_error])
def test_non_local_methods_beat_local_ones_at_any_smoothing(error):
    local = min(error(nl.APSS(smoothing=smoothing)) for smoothing in (0.7, 1, 1.4))
    assert error("nlpss") < 0.95 * local
    assert error("tree") < 0.9 * local


def test_robust_weights_keep_the_sides_of_an_edge_flat():
    def error_beside_edges(method):
        _, second, first = np.sort(abs(cube_vertices(method))).T
        return np.median(abs(first[second > 9] - 10))

    smooth = min(map(error_beside_edges, ("apss", nl.RIMLS(normal_width=2))))
    assert error_beside_edges("rimls") < 0.9 * smooth


@pytest.mark.filterwarnings("ignore:The points are too sparse")
@pytest.mark.parametrize(
    ("method", "low", "high"), [(nl.SPSS, 0.9, 0.97), (nl.HPSS, 0.99, 1.01), (nl.RIMLS, 1.03, 1.1)]
)
def test_planes_keep_the_size_that_their_published_form_loses(method, low, high):
    points, volume = shapes.sphere(4000, noise=0.5), 4000 * np.pi / 3
    published = nl.reconstruct_surface(points, method=method(keep_size=False))
    assert low < published.volume / volume < high
    kept = nl.reconstruct_surface(points, method=method())
    assert kept.volume == pytest.approx(volume, rel=0.015)
    assert not kept.notes


def test_resolution_changes_the_mesh_and_not_the_surface():
    coarse, fine = (
        nl.reconstruct_surface(shapes.sphere(300), method=nl.APSS(resolution=resolution))
        for resolution in (1, 2)
    )
    assert len(fine.vertices) / len(coarse.vertices) == pytest.approx(4, rel=0.05)
    assert KDTree(fine.vertices).query(coarse.vertices)[0].max() < 0.4


@pytest.mark.parametrize("method", METHODS.methods)
def test_points_are_projected_row_for_row(method):
    points = shapes.dirty_sphere()
    result = nl.denoise_points(points, method=method)
    heights = np.linalg.norm(points, axis=1) - 10
    assert np.sqrt(np.mean((np.linalg.norm(result, axis=1) - 10) ** 2)) < 0.6 * 0.15
    assert ((result.normals * result.points).sum(axis=1) > 9).all()
    assert result.outliers[abs(heights) > 1.5].all()
    assert result.outliers[:3000].mean() < 0.01
    np.testing.assert_allclose(result.residuals[:3000], heights[:3000], atol=0.4)


def test_outliers_can_be_kept():
    method = nl.APSS(reject_outliers=False)
    assert not nl.denoise_points(shapes.dirty_sphere(), method=method).outliers.any()


def test_progress_rises_to_one_and_can_cancel():
    fractions = []
    nl.reconstruct_surface(shapes.sphere(), progress=fractions.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1
    assert np.diff(fractions).max() < 0.2

    def cancel(fraction):
        if fraction > 0.5:
            raise nl.Cancelled

    with pytest.raises(nl.Cancelled):
        nl.reconstruct_surface(shapes.sphere(), progress=cancel)

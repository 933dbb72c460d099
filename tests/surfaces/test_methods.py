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


def cube_error(method):
    points = np.random.default_rng(0).uniform(-10, 10, (6000, 3))
    points[np.arange(6000), np.arange(6000) % 3] = np.tile([-10, 10], 3000)
    vertices = nl.reconstruct_surface(shapes.noisy(points, 0.1), method=method).vertices
    return np.sqrt(np.mean((abs(vertices).max(axis=1) - 10) ** 2))


@pytest.mark.parametrize("error", [embossed_error, cube_error])
def test_non_local_methods_beat_local_ones_at_any_smoothing(error):
    local = min(error(nl.APSS(smoothing=smoothing)) for smoothing in (0.7, 1, 1.4))
    assert error("nlpss") < 0.9 * local
    assert error("tree") < 0.9 * local


def test_robust_weights_keep_edges():
    assert cube_error("rimls") < 0.85 * cube_error(nl.RIMLS(normal_width=2))


def test_hermite_planes_do_not_shrink_a_sphere():
    simple, hermite = (
        nl.reconstruct_surface(shapes.sphere(300, noise=0), method=method).volume
        / (4000 * np.pi / 3)
        for method in ("spss", "hpss")
    )
    assert simple < 0.96
    assert hermite == pytest.approx(1, abs=0.01)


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

"""Point clouds with known surfaces."""

import numpy as np


def directions(count, seed=0):
    vectors = np.random.default_rng(seed).normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def noisy(points, noise, seed=1):
    return points + np.random.default_rng(seed).normal(0, noise, points.shape)


def sphere(count=3000, radius=10, noise=0.15, seed=0):
    return noisy(radius * directions(count, seed), noise, seed + 1)


def dirty_sphere(seed=0):
    """Radius 10, with duplicates and 5% of outliers."""
    points = sphere(seed=seed)
    strays = np.random.default_rng(seed + 2).uniform(-15, 15, (150, 3))
    return np.vstack([points, points[:300], strays])


def sheet(count=2500, noise=0.1, seed=0):
    """A square of side 50 in the plane z = 0."""
    across = np.random.default_rng(seed).uniform(0, 50, (count, 2))
    return noisy(np.column_stack([np.zeros(count), across]), noise, seed + 1)


def cylinder(count=3000, seed=0):
    """An open tube of radius 10 and length 40 along z, and its outward normals."""
    angles, heights = np.random.default_rng(seed).uniform(0, [2 * np.pi, 40], (count, 2)).T
    normals = np.column_stack([0 * angles, np.cos(angles), np.sin(angles)])
    return noisy(10 * normals + np.outer(heights, [1, 0, 0]), 0.1, seed + 1), normals


def uneven_sphere(seed=0):
    """Radius 10, with one half ten times denser than the other."""
    points = sphere(8000, noise=0.08, seed=seed)
    return points[(points[:, 0] > 0) | (np.arange(8000) % 10 == 0)]


def clicked_ellipsoid(seed=0):
    """30 points on semi-axes 10, 14 and 20, each clicked where there were none yet."""
    candidates = directions(3000, seed) * [10, 14, 20]
    points = candidates[:1]
    for batch in np.split(candidates[1:146], 29):
        gaps = np.linalg.norm(batch[:, None] - points, axis=2).min(axis=1)
        points = np.vstack([points, batch[gaps.argmax()]])
    return noisy(points, 0.3, seed)


def contours():
    """A sphere of radius 20, outlined finely on slices that are far apart."""
    heights, angles = np.meshgrid(np.arange(-19.5, 20, 3), np.linspace(0, 2 * np.pi, 200, False))
    rings = np.sqrt(400 - heights**2)
    points = np.stack([heights, rings * np.cos(angles), rings * np.sin(angles)], axis=-1)
    return points.reshape(-1, 3)


def face_normals(surface):
    corners = surface.vertices[surface.faces][..., -3:]
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])

"""Generated shapes, and noisy point clouds on them."""

import itertools

import numpy as np
from numpy.typing import NDArray

Mesh = tuple[NDArray[np.floating], NDArray[np.integer]]


def _directions(count: int) -> Mesh:
    """Unit vectors spread evenly along a spiral, and outward triangles between them."""
    from scipy.spatial import ConvexHull

    heights = 1 - (2 * np.arange(count) + 1) / count
    angles = np.pi * (3 - np.sqrt(5)) * np.arange(count)
    rings = np.sqrt(1 - heights**2)
    directions = np.column_stack([heights, rings * np.cos(angles), rings * np.sin(angles)])
    return _outward(directions, ConvexHull(directions).simplices)


def _outward(vertices: NDArray[np.floating], faces: NDArray[np.integer]) -> Mesh:
    return vertices, np.where(np.linalg.det(vertices[faces])[:, None] > 0, faces, faces[:, ::-1])


def embossed_ball(rings: int = 150, detail: int = 60_000) -> Mesh:
    """A ball of radius 100 with that many raised rings, as a mesh of `detail` vertices."""
    from scipy.spatial import KDTree

    directions, faces = _directions(detail)
    # In units of the distance between rings.
    distances = KDTree(_directions(rings)[0]).query(directions)[0] / np.sqrt(4 * np.pi / rings)
    relief = 2 * np.exp(-(((distances - 0.25) / 0.09) ** 2))
    return directions * (100 + relief[:, None]), faces


def star() -> Mesh:
    """A dodecahedron with a pyramid on each side, its tips at radius 100."""
    from scipy.spatial import ConvexHull

    golden = (1 + np.sqrt(5)) / 2
    signs = itertools.product((-1, 1), (-golden, golden), range(3))
    tips = np.array([np.roll([0, a, b], turn) for a, b, turn in signs]) / np.hypot(1, golden)
    hull = ConvexHull(tips)
    # Each triangle of tips has a valley in its middle, and a fold to each neighbour's valley.
    faces = [
        (tip, 12 + triangle, 12 + other)
        for triangle, others in enumerate(hull.neighbors)
        for other in others[others > triangle]
        for tip in np.intersect1d(hull.simplices[triangle], hull.simplices[other])
    ]
    return _outward(np.vstack([100 * tips, 55 * hull.equations[:, :3]]), np.array(faces))


def scatter(
    mesh: Mesh, count: int, noise: float = 0.0, outliers: float = 0.0, seed: int = 0
) -> NDArray[np.floating]:
    """`count` random points on a mesh with Gaussian noise, then a share more all around it."""
    random = np.random.default_rng(seed)
    corners = np.asarray(mesh[0], float)[mesh[1]]
    sides = corners[:, 1:] - corners[:, :1]
    areas = np.linalg.norm(np.cross(sides[:, 0], sides[:, 1]), axis=1)
    chosen = corners[random.choice(len(areas), count, p=areas / areas.sum())]
    points = (random.dirichlet((1, 1, 1), count)[:, :, None] * chosen).sum(axis=1)
    low, high = points.min(axis=0), points.max(axis=0)
    margin = 0.05 * (high - low).max()
    strays = random.uniform(low - margin, high + margin, (round(outliers * count), 3))
    return np.vstack([points + random.normal(0, noise, points.shape), strays])


def embossed_cloud() -> NDArray[np.floating]:
    """40,000 noisy points on an embossed ball, with 2% of outliers."""
    return scatter(embossed_ball(), 40_000, noise=0.7, outliers=0.02)

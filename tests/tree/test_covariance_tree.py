import pickle

import numpy as np
import pytest

from napari_nonlocal import CovarianceTree


def exact(contexts, values, point, scale):
    weights = np.exp(-((contexts - point) ** 2).sum(axis=1) / (2 * scale**2))
    covariance = np.cov(values.T, aweights=weights, bias=True)
    return weights.sum(), np.average(values, axis=0, weights=weights), covariance


def curved(count, dimensions, seed=0):
    rng = np.random.default_rng(seed)
    contexts = rng.uniform(-1, 1, (count, dimensions))
    values = np.sin(contexts @ rng.normal(size=(dimensions, 20)))
    return contexts, values + rng.normal(0, 0.1, values.shape)


@pytest.mark.parametrize(("dimensions", "scale"), [(1, 0.05), (2, 0.1), (2, 0.5), (3, 1), (20, 3)])
def test_query_matches_brute_force(dimensions, scale):
    contexts, values = curved(20_000, dimensions)
    tree = CovarianceTree(contexts, leaf_size=16).learn(contexts, values)
    found = tree.query(contexts[:10], scale, cells=128)
    for point, weight, mean, covariance in zip(contexts[:10], *found, strict=True):
        true_weight, true_mean, true_covariance = exact(contexts, values, point, scale)
        assert weight == pytest.approx(true_weight, rel=0.1)
        assert np.linalg.norm(mean - true_mean) < 0.15 * np.sqrt(np.trace(true_covariance))
        assert np.linalg.norm(covariance - true_covariance) < 0.2 * np.linalg.norm(true_covariance)


def test_cells_describe_their_points():
    points = np.random.default_rng(0).normal(size=(3000, 3)) * (1, 5, 1) + 40
    tree = CovarianceTree(points, leaf_size=50).learn(points)
    assert abs(tree.directions[0, 1]) > 0.99
    leaves = tree.locate(points)
    for leaf in np.flatnonzero(tree.children == 0):
        members = points[leaves == leaf]
        assert tree.counts[leaf] == len(members) <= 50
        np.testing.assert_allclose(tree.centres[leaf], members.mean(axis=0), atol=1e-4)
        reach = np.linalg.norm(members - members.mean(axis=0), axis=1).max()
        assert tree.radii[leaf] == pytest.approx(reach, abs=1e-4)


def test_a_wide_window_gives_the_weighted_moments_far_from_the_origin():
    contexts, values = curved(5000, 2)
    weights = np.random.default_rng(1).integers(0, 3, 5000)
    tree = CovarianceTree(contexts + 1e6).learn(contexts + 1e6, values + 1e6, weights)
    found = tree.query([[1e6, 1e6]], np.inf)
    assert found.weight[0] == pytest.approx(weights.sum())
    np.testing.assert_allclose(found.mean[0] - 1e6, np.average(values, 0, weights), atol=1e-5)
    covariance = np.cov(values.T, fweights=weights, bias=True)
    np.testing.assert_allclose(found.covariance[0], covariance, atol=1e-5)


def test_batches_and_merged_learners_agree_with_one_pass():
    contexts, values = curved(6000, 3)
    whole = CovarianceTree(contexts)
    streamed, first, second = whole.blank(), whole.blank(), whole.blank()
    whole.learn(contexts, values)
    for part in np.array_split(np.arange(6000), 7):
        streamed.learn(contexts[part], values[part])
    left = contexts[:, 0] < 0
    first.learn(contexts[left], values[left])
    second.learn(contexts[~left], values[~left])
    merged = whole.blank().merge(first).merge(pickle.loads(pickle.dumps(second)))
    expected = whole.query(contexts[:20], 0.3)
    for tree in (streamed, merged):
        for ours, theirs in zip(tree.query(contexts[:20], 0.3), expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4)
    assert len(pickle.dumps(streamed)) == len(pickle.dumps(streamed.learn(contexts, values)))


def test_results_repeat_for_any_thread_count():
    contexts, values = curved(4000, 5)
    tree = CovarianceTree(contexts)
    one, three = (
        tree.blank().learn(contexts, values, threads=n).query(contexts[:600], 0.5, threads=n)
        for n in (1, 3)
    )
    np.testing.assert_array_equal(one.covariance, three.covariance)


def test_far_queries_and_equal_points_stay_finite():
    points = np.repeat([[0.0, 0.0], [1.0, 0.0]], 200, axis=0)
    found = CovarianceTree(points).learn(points).query([[500, 0]], 1e-3)
    assert found.weight[0] == 0
    np.testing.assert_allclose(found.mean[0], (1, 0), atol=1e-6)
    np.testing.assert_allclose(found.covariance[0], 0, atol=1e-6)


def test_leaves_are_bounded():
    tree = CovarianceTree(curved(5000, 2)[0], leaf_size=1, max_leaves=40)
    assert 20 <= (tree.children == 0).sum() <= 40


POINTS = curved(100, 2)[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda tree: CovarianceTree(np.zeros((0, 2))), "empty"),
        (lambda tree: CovarianceTree(np.zeros(5)), "one row a point"),
        (lambda tree: CovarianceTree(POINTS, leaf_size=0), "leaf_size"),
        (lambda tree: tree.learn([[0, np.nan]]), "finite"),
        (lambda tree: tree.learn(np.zeros((4, 3))), "2 columns"),
        (lambda tree: tree.learn(POINTS, POINTS[:5]), "one value"),
        (lambda tree: tree.learn(POINTS, weights=-np.ones(100)), "0 or more"),
        (lambda tree: tree.query(POINTS, 1), "learned nothing"),
        (lambda tree: tree.learn(POINTS).query(POINTS, 0), "scale"),
        (lambda tree: tree.learn(POINTS, np.zeros((100, 40_000))), "GB"),
        (lambda tree: tree.merge(CovarianceTree(POINTS[:50])), "different partitions"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(CovarianceTree(POINTS))

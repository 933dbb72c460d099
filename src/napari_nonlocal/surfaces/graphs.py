"""Connected parts, and means over them."""

import numpy as np

from napari_nonlocal.surfaces.triples import Floats, Integers


def components(count: int, first: Integers, second: Integers) -> Integers:
    """The number of each node's connected part, in a graph with edges from `first` to `second`."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def means_by(labels: Integers, rows: Floats, weights: Floats) -> Floats:
    """The weighted mean of the rows of each label."""
    sums = np.column_stack([np.bincount(labels, weights * values) for values in rows.T])
    return sums / np.maximum(np.bincount(labels, weights), 1e-300)[:, None]

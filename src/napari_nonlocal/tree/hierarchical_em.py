"""Growing a mixture from clean patches: EM splits the patches of each node among its children."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from napari_nonlocal.core.algebra import Matrix
from napari_nonlocal.core.vectors import LANES
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.tree.mixture import Mixture
from napari_nonlocal.tree.moments import Indices
from napari_nonlocal.tree.selection import Selector, new_selector, select

BRANCHES = 4
CONTRAST = 20.0
"""The variance a pixel that examples are scaled to. Detail under 1 is left to the noise."""
PRIOR_PATCHES = 5
"""A pattern starts from its parent's, with the weight of this many patches."""
_ROUNDS = 8
_MOST_A_NODE = 6000
_LEAST_A_PATTERN = 150


def grow_mixture(patch: Sequence[int], patches: Matrix, patterns: int, workers: Workers) -> Mixture:
    """At most that many leaves, from shuffled, padded rows that are scaled to `CONTRAST`."""
    size = int(np.prod(patch))
    members = [np.arange(len(patches))]
    covariances = [_covariance(patches[:, :size], np.eye(size))]
    branches: list[int] = []
    depth, leaves = int(np.ceil(np.log(patterns) / np.log(BRANCHES) - 1e-9)), 1
    for _ in range(depth):
        nodes = range(len(branches), len(members))
        counts = dict.fromkeys(nodes, 0)
        for node in sorted(nodes, key=lambda node: -len(members[node])):
            wanted = max(len(members[node]) // _LEAST_A_PATTERN, 2 * (node == 0))
            if (count := min(BRANCHES, wanted, patterns - leaves + 1)) > 1:
                counts[node] = count
                leaves += count - 1
        tasks = [(members[node], covariances[node], counts[node]) for node in nodes]
        for family in workers.part(1 / depth).share_out(partial(_split, patch, patches), tasks):
            branches.append(len(family))
            members += [child for child, _ in family]
            covariances += [covariance for _, covariance in family]
    branches += [0] * (len(members) - len(branches))
    ends = np.flatnonzero(np.array(branches) == 0)
    sizes = np.array([len(members[leaf]) + 1 for leaf in ends])
    children = np.cumsum([1, *branches], dtype=np.int64)
    return Mixture.of_leaves(patch, children, sizes, np.array(covariances)[ends])


def example_selector(mixture: Mixture) -> Selector:
    """Chooses among the patterns for clean patches that are scaled to `CONTRAST`."""
    log_weights = np.log(mixture.shares)[:, None]
    selector = new_selector(mixture, mixture.white_spectra, log_weights, np.full(LANES, CONTRAST))
    # What unit noise would add on average, so that patterns are those that noisy patches will find.
    return selector._replace(biases=selector.biases - selector.precisions.sum(axis=1))


def _split(
    patch: Sequence[int], patches: Matrix, task: tuple[Indices, NDArray, int], workers: Workers
) -> list[tuple[Indices, NDArray]]:
    """The members and covariance of each child of a node."""
    members, parent, count = task
    if not count:
        workers.advance()
        return []
    sample = patches[members[:_MOST_A_NODE]]
    # Patterns have no sign, so each patch starts with the seed that it is most nearly parallel to.
    labels = np.abs(sample @ sample[:count].T).argmax(axis=1)
    for remaining in range(_ROUNDS - 1, -1, -1):
        groups = [sample[labels == child, : len(parent)] for child in range(count)]
        covariances = np.array([_covariance(group, parent) for group in groups])
        mixture = Mixture.flat(patch, np.array([len(group) + 1 for group in groups]), covariances)
        rows = sample if remaining else patches[members]
        labels = select(example_selector(mixture), rows, workers.part(1 / _ROUNDS)).nodes - 1
    return [(members[labels == child], covariances[child]) for child in range(count)]


def _covariance(patches: Matrix, parent: NDArray) -> NDArray:
    moment = patches.T @ patches / CONTRAST + PRIOR_PATCHES * parent
    return moment / (len(patches) + PRIOR_PATCHES)

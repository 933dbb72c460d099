"""The second pass of NL-Bayes: each group under the covariance of its pilot, and its own noise."""

from collections.abc import Sequence

import numpy as np

from napari_nonlocal.core.algebra import symmetric_product
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.patches.canvas import Canvas, Flat
from napari_nonlocal.patches.gaussian import Estimator, PatchNoise, estimate, new_estimator, prepare
from napari_nonlocal.patches.grouping import Group, Grouping, Indices, collect
from napari_nonlocal.patches.groups import Sums, average, scatter, subtract
from napari_nonlocal.patches.layout import Layout


def second_pass(
    noisy: Flat,
    pilot: Flat,
    canvas: Canvas,
    origin: Sequence[int],
    grouping: Grouping,
    noise: PatchNoise,
    workers: Workers,
) -> Flat:
    """Where few patches fall or none, the result leans on the pilot."""

    def visit(references: Indices, layout: Layout, group: Group, sums: Sums) -> None:
        estimator = new_estimator(layout.columns)
        _estimate_groups(noisy, pilot, layout, references, group, estimator, noise, sums)

    sums, layout = grouping.run(visit, canvas, origin, workers)
    return average(sums, canvas, layout, pilot)


@step
def _estimate_groups(
    noisy: Flat,
    pilot: Flat,
    layout: Layout,
    references: Indices,
    group: Group,
    estimator: Estimator,
    noise: PatchNoise,
    sums: Sums,
) -> None:
    for reference in references:
        count = collect(noisy, pilot, layout, reference, group)
        symmetric_product(group.guide[:count], group.guide, 1 / count, 0.0, estimator.covariance)
        kept = max(prepare(estimator, noise, group.mean), 0)
        subtract(group.noisy, count, group.mean)
        estimate(estimator, group.noisy, group.mean, group.guide)
        scatter(group.guide, layout, group.members[:count], 1 / np.sqrt(1 + kept), sums)

"""The first pass of NL-Bayes: each group keeps the components that stand above the noise.

They are found in the whitened image. The filter only mixes a group's patches, so it applies to the
raw values just as well, and nothing has to be transformed back.
"""

from collections.abc import Sequence

import numpy as np

from napari_nonlocal.core.algebra import (
    Matrix,
    affine,
    remove_product,
    solve,
    symmetric_product,
    trace,
    transposed,
)
from napari_nonlocal.core.jit import step
from napari_nonlocal.core.vectors import LANES, aligned_zeros
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.patches.canvas import Canvas, Flat
from napari_nonlocal.patches.gaussian import RIDGE
from napari_nonlocal.patches.grouping import Group, Grouping, Indices, collect
from napari_nonlocal.patches.groups import Sums, average, centre, scatter
from napari_nonlocal.patches.layout import Layout

# Stretching before each Newton-Schulz step gives in three the sharpness of five plain ones.
_STRETCHES = (1.55, 1.33, 1.08)


def first_pass(
    noisy: Flat,
    whitened: Flat,
    canvas: Canvas,
    origin: Sequence[int],
    grouping: Grouping,
    threshold: float,
    workers: Workers,
) -> Flat:
    """`threshold` is a multiple of the largest eigenvalue that noise alone would give."""

    def visit(references: Indices, layout: Layout, group: Group, sums: Sums) -> None:
        rows = len(group.guide)
        room = aligned_zeros(2 * rows + layout.columns, 2 * rows + LANES)[:, : 2 * rows]
        _filter_groups(noisy, whitened, layout, references, group, threshold, room, sums)

    sums, layout = grouping.run(visit, canvas, origin, workers)
    return average(sums, canvas, layout)


@step
def _filter_groups(
    noisy: Flat,
    whitened: Flat,
    layout: Layout,
    references: Indices,
    group: Group,
    threshold: float,
    room: Matrix,
    sums: Sums,
) -> None:
    rows = len(group.guide)
    system, spare, columns = room[:rows], room[rows : 2 * rows], room[2 * rows :, :rows]
    gram, rejection = system[:, :rows], system[:, rows:]
    for reference in references:
        count = collect(noisy, whitened, layout, reference, group)
        centre(group.noisy, count, group.mean)
        # Marchenko and Pastur's bound on the eigenvalues of a Gram matrix of noise.
        edge = threshold * (np.sqrt(len(layout.pixels)) + np.sqrt(count)) ** 2
        transposed(group.guide, columns)
        symmetric_product(columns, columns, 1 / edge, 1.0, gram)
        project_below_one(system, spare)
        remove_product(rejection, group.noisy, group.noisy, group.mean, group.guide)
        kept = max(rows - trace(rejection), 0)
        scatter(group.guide, layout, group.members[:count], 1 / np.sqrt(1 + kept), sums)


@step
def project_below_one(system: Matrix, spare: Matrix) -> None:
    """From [I + G | anything], put on the right the projection on G's eigenvalues under 1.

    That is (I + sign(S)) / 2 for S = 2 (I + G)⁻¹ - I. A few products approach the sign in a
    hundredth of the time of an eigendecomposition, and their soft step denoises better.
    """
    size = len(system)
    left, right = system[:, :size], system[:, size:]
    sign, square = spare[:, :size], spare[:, size:]
    affine(left, 1.0, float(RIDGE) * trace(left), left)
    affine(left, 0.0, 2.0, right)
    solve(system, True)
    affine(right, 1.0, -1.0, sign)
    end = 1.0
    for stretch in _STRETCHES:
        symmetric_product(sign, sign, -0.5 * stretch**3, 1.5 * stretch, square)
        symmetric_product(sign, square, 1.0, 0.0, left)
        sign, left = left, sign
        end *= 1.5 * stretch - 0.5 * stretch**3 * end**2
    # Scaled so that the strongest components pass whole.
    affine(sign, 0.5 / end, 0.5, right)

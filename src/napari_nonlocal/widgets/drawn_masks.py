"""What a Labels, Shapes or Points layer covers on screen, as a mask over an image's pixels."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from napari.layers import Labels, Points
from numpy.typing import NDArray
from scipy import ndimage

from napari_nonlocal.core.boxed import BoxedArray
from napari_nonlocal.core.stack import full_resolution
from napari_nonlocal.core.tiles import Box, box_origin, box_shape, within
from napari_nonlocal.inpainting.sites import overlap

Floats = NDArray[np.float64]


def to_world(layer: Any) -> Floats:
    """The homogeneous matrix from a layer's data to the world, in the layer's own units."""
    origin = np.array(layer.data_to_world(np.zeros(layer.ndim)))
    matrix = np.eye(layer.ndim + 1)
    matrix[:-1, :-1] = np.transpose([layer.data_to_world(e) - origin for e in np.eye(layer.ndim)])
    matrix[:-1, -1] = origin
    return matrix


def mask_of(layer: Any, image: Any) -> DrawnMask:
    """The mask that `layer` is on `image`. It reads the layer only as it is sliced."""
    if layer.ndim > image.ndim:
        raise ValueError(
            f"The mask has {layer.ndim} dimensions, and the image only {image.ndim}. "
            "Draw it while no layer with more dimensions is open."
        )
    if isinstance(layer, Labels):
        return _LabelsMask(layer, image)
    if not len(layer.data):
        raise ValueError(f"Mark what to fill in the layer {layer.name}.")
    return _FiguresMask(layer, image)


class DrawnMask(BoxedArray):
    """It has the image's axes, with length 1 along those that the layer lacks."""

    def __init__(self, layer: Any, image: Any) -> None:
        self.first, self.last = image.ndim - layer.ndim, image.ndim
        shape = full_resolution(image).shape
        super().__init__(
            [n if self.first <= a < self.last else 1 for a, n in enumerate(shape)], bool
        )
        # napari lines layers up by their last axes, and converts units where it can.
        factors = [
            (1 * own).to(other).magnitude if own.dimensionality == other.dimensionality else 1
            for own, other in zip(image.units[self.first :], layer.units, strict=True)
        ]
        placed = np.diag([*factors, 1]) @ to_world(image)[self.first :, self.first :]
        mapping = np.linalg.solve(to_world(layer), placed).round(9)
        self.matrix, self.shift = mapping[:-1, :-1], mapping[:-1, -1]
        """From the image's pixels to the layer's data."""

    def read(self, box: Box) -> NDArray[Any]:
        return self._covered(box[self.first : self.last]).reshape(box_shape(box))

    def _covered(self, box: Box) -> NDArray[np.bool_]:
        raise NotImplementedError


class _LabelsMask(DrawnMask):
    def __init__(self, layer: Any, image: Any) -> None:
        super().__init__(layer, image)
        self.labels = full_resolution(layer)

    def _covered(self, box: Box) -> NDArray[np.bool_]:
        corners = _corners(box_origin(box), [side.stop - 1 for side in box])
        needed = _around(corners @ self.matrix.T + self.shift)
        source = overlap(needed, tuple(slice(0, length) for length in self.labels.shape))
        if source is None:
            return np.zeros(box_shape(box), bool)
        painted = np.asarray(self.labels[source]) != 0
        offset = self.matrix @ box_origin(box) + self.shift - box_origin(source)
        aligned = np.array_equal(self.matrix, np.eye(len(box))) and not offset.any()
        if aligned and painted.shape == box_shape(box):
            return painted
        return ndimage.affine_transform(
            painted, self.matrix, offset, box_shape(box), order=0, mode="grid-constant"
        )


class _Figure(NamedTuple):
    """A shape or a point, in its layer's data coordinates."""

    kind: str
    vertices: Floats
    width: float


class _FiguresMask(DrawnMask):
    def __init__(self, layer: Any, image: Any) -> None:
        super().__init__(layer, image)
        self.stretch = np.ones(layer.ndim)
        if isinstance(layer, Points):
            shown = zip(layer.data[layer.shown], layer.size[layer.shown], strict=True)
            self.figures = [_Figure("path", np.array([at, at], float), size) for at, size in shown]
            # A point is round on screen, whatever the layer's scale.
            self.stretch = np.abs(layer.scale / layer.scale[-1])
        else:
            drawn = zip(layer.shape_type, layer.data, layer.edge_width, strict=True)
            self.figures = [_Figure(kind, np.array(at, float), width) for kind, at, width in drawn]
        self.inverse = np.linalg.inv(self.matrix)
        self.half_pixel = np.abs(self.matrix).sum(axis=1) / 2

    def _covered(self, box: Box) -> NDArray[np.bool_]:
        covered = np.zeros(box_shape(box), bool)
        for figure in self.figures:
            varying = np.ptp(figure.vertices, axis=0) > 0
            spanned = np.sort(np.argsort(varying, kind="stable")[-max(varying.sum(), 2) :])
            reach = self.half_pixel.copy()
            reach[spanned] += figure.width / 2 / self.stretch[spanned]
            ends = figure.vertices.min(axis=0) - reach, figure.vertices.max(axis=0) + reach
            if part := overlap(_around((_corners(*ends) - self.shift) @ self.inverse.T), box):
                pixels = np.indices(box_shape(part)).reshape(len(box), -1).T + box_origin(part)
                inside = self._inside(figure, pixels, spanned)
                covered[within(part, box)] |= inside.reshape(box_shape(part))
        return covered

    def _inside(self, figure: _Figure, pixels: NDArray[Any], spanned: NDArray[Any]) -> Any:
        from skimage.measure import points_in_poly

        places = pixels @ self.matrix.T + self.shift
        away = np.delete((places - figure.vertices[0]) / self.half_pixel, spanned, axis=1)
        in_slice = ((away > -1) & (away <= 1)).all(axis=1)
        flat, vertices = ((each * self.stretch)[:, spanned] for each in (places, figure.vertices))
        if figure.kind in ("line", "path"):
            # However thin a line or small a point, it takes the pixels that it lies on.
            radius = max(figure.width / 2, (self.half_pixel * self.stretch)[spanned].min())
            inside = np.zeros(len(pixels), bool)
            for start, end in itertools.pairwise(vertices):
                step = end - start
                along = np.clip((flat - start) @ step / max(step @ step, 1e-30), 0, 1)
                inside |= np.linalg.norm(flat - start - along[:, None] * step, axis=1) <= radius
            first = np.rint(self.inverse @ (figure.vertices[0] - self.shift))
            return inside & in_slice | (pixels == first).all(axis=1)
        if figure.kind == "ellipse":
            radii = (vertices[[1, 3]] - vertices[0]) / 2
            unit = (flat - vertices.mean(axis=0)) @ np.linalg.pinv(radii)
            return in_slice & (np.linalg.norm(unit, axis=1) <= 1)
        return in_slice & points_in_poly(flat[:, -2:], vertices[:, -2:])


def _corners(low: Sequence[float], high: Sequence[float]) -> Floats:
    return np.array(list(itertools.product(*zip(low, high, strict=True))), float)


def _around(places: Floats) -> Box:
    low, high = np.floor(places.min(axis=0)), np.ceil(places.max(axis=0))
    return tuple(slice(int(a), int(b) + 1) for a, b in zip(low, high, strict=True))

"""What a Labels, Shapes or Points layer covers on screen, as a mask over an image's pixels."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from napari_nonlocal.core.boxed import BoxedArray
from napari_nonlocal.core.lazy import as_dask
from napari_nonlocal.core.placement import to_world
from napari_nonlocal.core.stack import full_resolution, is_layer
from napari_nonlocal.core.tiles import Box, box_origin, box_shape, within
from napari_nonlocal.inpainting.sites import overlap

Floats = NDArray[np.float64]
_MOST_COPIED = 2**30
# A long slanted line would have all the pixels of its bounding box tested.
_LONGEST_PIECE = 64


def mask_of(layer: Any, image: Any) -> DrawnMask:
    """The mask that `layer` is on `image`. It reads the layer only as it is sliced."""
    if not is_layer(image):
        raise ValueError(
            f"The layer {layer.name} lies somewhere in the viewer, but an array does not. "
            "Give the image as a layer too, or the mask as an array."
        )
    if layer.ndim > image.ndim:
        raise ValueError(
            f"The mask has {layer.ndim} dimensions, and the image only {image.ndim}. "
            "Draw it while no layer with more dimensions is open."
        )
    kind = layer.as_layer_data_tuple()[2]
    if kind == "labels" or (kind == "image" and not layer.rgb):
        return _LabelsMask(layer, image)
    if kind not in ("shapes", "points"):
        raise ValueError(f"The mask {layer.name} must be a Labels, Shapes or Points layer.")
    if not len(layer.data):
        raise ValueError(f"Mark what to fill in the layer {layer.name}.")
    return _FiguresMask(layer, image, kind)


class DrawnMask(BoxedArray):
    """It has the image's axes, with length 1 along those that the layer lacks."""

    def __init__(self, layer: Any, image: Any) -> None:
        self.name = layer.name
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

    def fixed(self) -> Any:
        """A copy that further drawing leaves alone, or a dask array if that is too large."""
        return np.asarray(self) if self.size <= _MOST_COPIED else as_dask(self, self.chunks)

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
    """A polygon, an ellipse or a straight stroke, in its layer's data coordinates."""

    kind: str
    vertices: Floats
    width: float
    spanned: NDArray[np.intp]
    """The axes along which it has an extent. Along the others it lies in one slice."""


class _FiguresMask(DrawnMask):
    def __init__(self, layer: Any, image: Any, kind: str) -> None:
        super().__init__(layer, image)
        self.stretch = np.ones(layer.ndim)
        if kind == "points":
            shown = zip(layer.data[layer.shown], layer.size[layer.shown], strict=True)
            self.drawn = [("point", at[None], size) for at, size in shown]
            # A point is round on screen, whatever the layer's scale.
            self.stretch = np.abs(layer.scale / layer.scale[-1])
        else:
            self.drawn = list(
                zip(layer.shape_type, map(np.array, layer.data), layer.edge_width, strict=True)
            )
        self.inverse = np.linalg.inv(self.matrix)
        self.half_pixel = np.abs(self.matrix).sum(axis=1) / 2

    @cached_property
    def _figures(self) -> tuple[list[_Figure], NDArray[np.intp]]:
        """With the start and stop of each along each of the image's axes."""
        figures = [each for drawn in self.drawn for each in self._parts(*drawn)]
        boxes = [[(side.start, side.stop) for side in self._box(each)] for each in figures]
        return figures, np.array(boxes, np.intp).reshape(-1, len(self.shift), 2)

    def _parts(self, kind: str, vertices: Floats, width: float) -> Iterator[_Figure]:
        vertices, varying = vertices.astype(float), np.ptp(vertices, axis=0) > 0
        spanned = np.sort(np.argsort(varying, kind="stable")[-max(varying.sum(), 2) :])
        if kind in ("rectangle", "polygon", "ellipse"):
            yield _Figure(kind, vertices, width, spanned)
        if kind == "ellipse":
            return
        outline = vertices if kind in ("line", "path") else np.vstack([vertices, vertices[:1]])
        for start, end in itertools.pairwise(outline):
            count = int(np.abs(self.inverse @ (end - start)).max() // _LONGEST_PIECE) + 2
            for ends in itertools.pairwise(np.linspace(start, end, count)):
                yield _Figure("stroke", np.array(ends), width, spanned)

    def _box(self, figure: _Figure) -> Box:
        reach = self.half_pixel.copy()
        reach[figure.spanned] += figure.width / 2 / self.stretch[figure.spanned]
        ends = figure.vertices.min(axis=0) - reach, figure.vertices.max(axis=0) + reach
        return _around((_corners(*ends) - self.shift) @ self.inverse.T)

    def _covered(self, box: Box) -> NDArray[np.bool_]:
        covered, (figures, boxes) = np.zeros(box_shape(box), bool), self._figures
        starts = np.maximum(boxes[..., 0], box_origin(box))
        stops = np.minimum(boxes[..., 1], [side.stop for side in box])
        for index in np.flatnonzero((starts < stops).all(axis=1)):
            part = tuple(map(slice, starts[index], stops[index]))
            pixels = np.indices(box_shape(part)).reshape(len(box), -1).T + starts[index]
            inside = self._inside(figures[index], pixels)
            covered[within(part, box)] |= inside.reshape(box_shape(part))
        return covered

    def _inside(self, figure: _Figure, pixels: NDArray[Any]) -> Any:
        from skimage.measure import points_in_poly

        places, spanned = pixels @ self.matrix.T + self.shift, figure.spanned
        away = np.delete((places - figure.vertices[0]) / self.half_pixel, spanned, axis=1)
        in_slice = ((away > -1) & (away <= 1)).all(axis=1)
        flat, vertices = ((each * self.stretch)[:, spanned] for each in (places, figure.vertices))
        if figure.kind == "stroke":
            # However thin a line or small a point, it takes the pixels that it lies on.
            radius = max(figure.width / 2, (self.half_pixel * self.stretch)[spanned].min())
            step, offsets = vertices[1] - vertices[0], flat - vertices[0]
            along = np.clip(offsets @ step / max(step @ step, 1e-30), 0, 1)
            inside = np.linalg.norm(offsets - along[:, None] * step, axis=1) <= radius
            first = np.rint(self.inverse @ (figure.vertices[0] - self.shift))
            return inside & in_slice | (pixels == first).all(axis=1)
        if figure.kind == "ellipse":
            radii = (vertices[[1, 3]] - vertices[0]) / 2
            radii *= 1 + figure.width / 2 / np.linalg.norm(radii, axis=1, keepdims=True).clip(1e-30)
            unit = (flat - vertices.mean(axis=0)) @ np.linalg.pinv(radii)
            return in_slice & (np.linalg.norm(unit, axis=1) <= 1)
        return in_slice & points_in_poly(flat[:, -2:], vertices[:, -2:])


def _corners(low: Sequence[float], high: Sequence[float]) -> Floats:
    return np.array(list(itertools.product(*zip(low, high, strict=True))), float)


def _around(places: Floats) -> Box:
    low, high = np.floor(places.min(axis=0)), np.ceil(places.max(axis=0))
    return tuple(slice(int(a), int(b) + 1) for a, b in zip(low, high, strict=True))

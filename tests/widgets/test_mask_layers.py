"""Masks that are drawn in layers, and the Make mask widget."""

import numpy as np
import pytest
from inpainting.scenes import box, texture
from napari.layers import Image, Labels, Points, Shapes

import napari_nonlocal as nl
from napari_nonlocal.inpainting.drawn_masks import mask_of
from napari_nonlocal.samples import images
from napari_nonlocal.widgets import make_mask
from napari_nonlocal.widgets.make_mask import MakeMaskPanel

SHAPE = (40, 48)
ROWS, COLUMNS = np.indices(SHAPE)
PLACES = [
    {},
    {"scale": (0.2, 0.2), "translate": (5, -3)},
    {"scale": (-1, 2)},
    {"rotate": 90, "translate": (7, 1)},
    {"affine": [[1, 0.3, 2], [-0.2, 1, 0], [0, 0, 1]]},
]


@pytest.mark.parametrize("place", PLACES)
def test_labels_with_another_transform_fall_where_they_are_seen(place):
    image = Image(texture(*SHAPE), **place)
    corner = np.array(image.data_to_world((20, 20))) - 6.03
    painted = box((30, 30), slice(8, 17), slice(10, 21))
    labels = Labels(painted.astype(np.uint8), scale=(0.5, 0.5), translate=corner, rotate=10)
    seen = [bool(labels.get_value(image.data_to_world(p), world=True)) for p in np.ndindex(SHAPE)]
    assert any(seen)
    assert np.array_equal(nl.inpaint(image, labels) != image.data, np.reshape(seen, SHAPE))


@pytest.mark.parametrize("place", PLACES)
def test_shapes_with_another_transform_fall_where_they_are_seen(place):
    image = Image(texture(*SHAPE), **place)
    corners = [image.data_to_world(p) for p in [(9.5, 4.5), (9.5, 30.5), (14.5, 30.5), (14.5, 4.5)]]
    drawn = (np.array(corners) - (1, 2)) / 3
    shapes = Shapes([drawn], shape_type="polygon", edge_width=0, scale=(3, 3), translate=(1, 2))
    mask = np.asarray(mask_of(shapes, image))
    assert mask[10:15, 5:31].all()
    assert not mask[~box(SHAPE, slice(9, 16), slice(4, 32))].any()


def test_units_are_converted():
    image = Image(texture(*SHAPE), scale=(0.1, 0.1), units="um")
    points = Points([[1000, 2000]], size=500, units="nm")
    assert np.array_equal(mask_of(points, image), np.hypot(ROWS - 10, COLUMNS - 20) <= 2.5)


def test_lines_have_their_width_and_shapes_their_edge():
    image = Image(texture(*SHAPE))
    line = Shapes([[[10, -500], [10, 500]]], shape_type="line", edge_width=5)
    assert np.array_equal(mask_of(line, image), np.abs(ROWS - 10) <= 2)
    square = Shapes([[[10, 10], [20, 20]]], shape_type="rectangle", edge_width=1)
    assert np.array_equal(mask_of(square, image), box(SHAPE, slice(10, 21), slice(10, 21)))
    disc = Shapes([[[10, 10], [10, 20], [20, 20], [20, 10]]], shape_type="ellipse", edge_width=3)
    assert np.array_equal(mask_of(disc, image), np.hypot(ROWS - 15, COLUMNS - 15) <= 6.5)


def test_a_drawing_stays_in_its_slice():
    image = Image(texture(5, *SHAPE), scale=(2, 1, 1))
    line = Shapes([[[4, 10, 5], [4, 10, 30]]], shape_type="line", edge_width=9)
    for layer in (line, Points([[4, 10, 10]], size=9)):
        assert np.flatnonzero(np.any(mask_of(layer, image), axis=(1, 2))).tolist() == [2]


def test_a_layer_cannot_be_placed_on_an_array():
    with pytest.raises(ValueError, match="Give the image as a layer too"):
        nl.inpaint(texture(*SHAPE), Labels(np.eye(*SHAPE, dtype=int), translate=(3, 0)))


def test_hot_pixels_of_a_movie_give_one_plane_that_can_be_edited(viewer, open_panel, press_run):
    movie = np.stack([images.nuclei(SHAPE, seed=seed).noisy for seed in range(4)])
    movie[:, 7, 9] += 3000
    place = {"scale": (3, 0.2, 0.2), "translate": (0, 4, 5), "axis_labels": ("t", "y", "x")}
    source = viewer.add_image(movie, name="a", **place)
    panel = open_panel(MakeMaskPanel)
    panel.grow.value = 1
    press_run(panel)
    labels = viewer.layers["a mask"]
    assert np.array_equal(labels.data, box(SHAPE, slice(6, 9), slice(8, 11)))
    assert (labels.editable, labels.data.flags.writeable) == (True, True)
    assert nl.inpaint(source, labels).max() < 1000


def test_a_mark_in_one_frame_can_be_repeated_in_all(viewer, open_panel, press_run):
    viewer.add_image(texture(5, *SHAPE), name="a")
    viewer.add_points([[3, 10, 20]], size=5)
    panel = open_panel(MakeMaskPanel)
    panel.kind.value, panel.repeat.value = make_mask.DRAWN, True
    press_run(panel)
    assert np.array_equal(viewer.layers["a mask"].data, np.hypot(ROWS - 10, COLUMNS - 20) <= 2.5)


@pytest.mark.parametrize("kind", make_mask.KINDS[1:])
@pytest.mark.parametrize("rgb", [False, True])
def test_each_kind_of_mask_is_found(kind, rgb, viewer, open_panel, press_run):
    image, expected = texture(*SHAPE, 3).clip(1, 200), box(SHAPE, slice(3, 9), slice(4, 8))
    image[expected] = {make_mask.NAN: np.nan, make_mask.VALUE: 0}.get(kind, 255)
    viewer.add_image(image if rgb else image[..., 0], name="a", rgb=rgb)
    viewer.add_shapes([[[3, 4], [8, 7]]], shape_type="rectangle")
    panel = open_panel(MakeMaskPanel)
    panel.kind.value = kind
    press_run(panel)
    expected = nl.random_mask(SHAPE) if kind == make_mask.RANDOM else expected
    assert np.array_equal(viewer.layers["a mask"].data, expected)

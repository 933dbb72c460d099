import pickle
import tracemalloc

import numpy as np
import pytest
from inpainting.scenes import NAMES, box, damage, error, texture, waves

import napari_nonlocal as nl
from napari_nonlocal.core.boxed import BoxedArray
from napari_nonlocal.core.stack import Stack
from napari_nonlocal.core.tiles import divided, whole
from napari_nonlocal.core.workers import Workers
from napari_nonlocal.inpainting.plan import Plan

every_method = pytest.mark.parametrize("method", NAMES)


@every_method
def test_known_pixels_stay_and_masked_values_do_not_matter(method):
    image, mask = texture(48, 40), damage((48, 40))
    result = nl.inpaint(image, mask, method=method, threads=1)
    assert result.dtype == np.float32
    assert np.array_equal(result[~mask], image[~mask])
    hidden = np.where(mask, np.resize([np.nan, np.inf, -1e30], mask.shape), image).astype("f4")
    hidden.flags.writeable = False
    assert np.array_equal(nl.inpaint(hidden, mask, method=method, threads=3), result)


@every_method
def test_a_flat_image_is_exactly_flat(method):
    mask = damage((40, 40))
    assert (nl.inpaint(np.where(mask, 0, 0.1), mask, method=method) == 0.1).all()


@every_method
def test_edges_and_corners_are_filled(method):
    image = waves(48, 48)
    mask = ~box(image.shape, slice(2, -2), slice(2, -2))
    result = nl.inpaint(np.where(mask, 0, image), mask, method=method)
    assert error(result, image, mask) < image.std()


@every_method
def test_zeros_that_are_known_count_as_known(method):
    image = np.where(np.arange(48) < 24, 0, waves(48, 48))
    mask = box(image.shape, slice(20, 24), slice(5, 9))
    result = nl.inpaint(image, mask, method=method)
    assert np.abs(result[:, :24]).max() < 5


@every_method
def test_a_3d_mask_and_a_missing_slice_are_filled_in_3d(method):
    volume = waves(9, 24, 24, speed=0.5)
    mask = box(volume.shape, 4) | box(volume.shape, slice(6, 8), slice(5, 9), slice(5, 9))
    result = nl.inpaint(np.where(mask, 0, volume), mask, method=method, axes="ZYX")
    assert error(result, volume, mask) < 0.4 * volume.std()


@every_method
def test_a_lost_frame_is_filled_from_its_neighbours(method):
    movie = waves(9, 24, 24, speed=0.5)
    mask = box(movie.shape, 4)
    result = nl.inpaint(np.where(mask, np.nan, movie), mask, method=method, axes="TYX")
    assert error(result, movie, mask) < 0.4 * movie.std()


def test_one_plane_of_a_mask_serves_all_frames_and_keeps_them_apart():
    movie, mask = texture(3, 2, 40, 40), damage((40, 40))
    result = nl.inpaint(movie, mask, axes="TCYX")
    assert np.array_equal(result[2, 1], nl.inpaint(movie[2, 1], mask))


def test_a_plane_that_nothing_links_to_others_gets_a_message():
    with pytest.raises(ValueError, match="name that axis Z"):
        nl.inpaint(texture(4, 20, 20), box((4, 20, 20), 2))


class Spy(BoxedArray):
    def __init__(self, values):
        super().__init__(values.shape, values.dtype)
        self.values, self.count = values, 0

    def read(self, box):
        self.count += self.values[box].size
        return self.values[box]


def test_the_work_follows_the_hole():
    image = np.tile(texture(256, 256), (16, 16))
    mask = box(image.shape, slice(1800, 2300), slice(900, 1400))
    spy, method = Spy(image), nl.Exemplar(iterations=1)
    nl.inpaint(image[:99, :99], mask[1750:1849, 850:949], method=method)
    tracemalloc.start()
    plan = Plan.fit(Stack.of(spy), mask, method, Workers())
    result = plan.apply(Stack.of(spy), mask, Workers())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert spy.count - image.size < 3 * mask.sum()
    assert peak - result.nbytes < 500 * mask.sum()
    assert result[mask].std() == pytest.approx(image.std(), rel=0.25)


def test_a_hole_too_large_is_refused():
    image = np.broadcast_to(np.uint8(1), (9000, 9000))
    mask, stack = ~box(image.shape, slice(8)), Stack.of(image)
    plan = Plan.fit(stack, mask, nl.InpaintAuto(), Workers())
    with pytest.raises(ValueError, match="One hole in the mask spans"):
        plan.apply(stack, mask, Workers(), (slice(99, 109), slice(99, 109)))


def test_an_empty_mask_gives_a_copy():
    image = texture(20, 20)
    result = nl.inpaint(image, np.zeros(image.shape, bool))
    assert np.array_equal(result, image)
    assert not np.shares_memory(result, image)


@pytest.mark.parametrize(
    ("mask", "options", "message"),
    [
        (np.ones((20, 24)), {}, "no known pixel"),
        (np.zeros((24, 20)), {}, r"shape is \(24, 20\)"),
        (np.zeros((1, 24)), {}, "shape is"),
        (None, {}, "mask must be an array"),
        (np.eye(20, 24), {"method": "blur"}, "not a method"),
        (np.eye(20, 24), {"seed": -1}, "seed must"),
        (np.eye(20, 24), {"method": "epll", "prior": 3}, "prior must"),
    ],
)
def test_bad_arguments_get_a_message(mask, options, message):
    with pytest.raises(ValueError, match=message):
        nl.inpaint(texture(20, 24), mask, **options)


def test_an_ambiguous_mask_gets_a_message():
    with pytest.raises(ValueError, match="could be TYX or CYX"):
        nl.inpaint(texture(2, 2, 9, 9), np.zeros((2, 9, 9)), axes="TCYX")


@every_method
@pytest.mark.parametrize(
    ("shape", "axes"),
    [((5, 5), "YX"), ((1, 60), "YX"), ((60, 1), "YX"), ((1, 3), "YX"), ((2, 7, 9), "ZYX")],
)
def test_tiny_images(method, shape, axes):
    image = texture(*shape)
    mask = np.arange(image.size).reshape(shape) % 4 == 1
    result, deviations = nl.inpaint(image, mask, method=method, axes=axes, return_uncertainty=True)
    assert image[~mask].min() <= result.min() <= result.max() <= image[~mask].max()
    assert np.isfinite(deviations).all()


@pytest.mark.parametrize("dtype", ["i1", ">u2", "f2", "i4", "f8"])
def test_any_type_gives_the_same(dtype):
    image, mask = np.rint(texture(40, 40) / 2), damage((40, 40))
    result = nl.inpaint(np.asfortranarray(image.astype(dtype)), mask)
    np.testing.assert_allclose(result, nl.inpaint(image, mask), atol=1e-4)


def test_units_survive_and_large_integers_stay_exact():
    image, mask = np.rint(waves(40, 40)), damage((40, 40))
    large = image.astype(np.int64) * 3 + 2**30
    result = nl.inpaint(large, mask)
    assert np.array_equal(result[~mask], large[~mask])
    np.testing.assert_allclose((result - 2**30) / 3, nl.inpaint(image, mask), atol=0.5)


@pytest.mark.parametrize("denoise", [False, True])
def test_nan_outside_the_mask_stays_and_does_not_spread(denoise):
    image, mask = texture(40, 40), damage((40, 40))
    image[21, 20] = np.nan
    assert np.array_equal(np.isnan(nl.inpaint(image, mask, denoise=denoise)), np.isnan(image))


@every_method
def test_colours_and_alpha_are_filled(method):
    image = waves(40, 40)[..., None] * np.float32([1, 0.5, 0.2, 0]) + np.float32([0, 0, 0, 255])
    mask = damage((40, 40))
    result = nl.inpaint(np.where(mask[..., None], 0, image), mask, method=method, axes="YXS")
    assert (result[..., 3] == 255).all()
    assert error(result[..., 0], image[..., 0], mask) < image[..., 0].std()
    np.testing.assert_allclose(result[..., 1], result[..., 0] / 2, atol=3)


@pytest.mark.parametrize(("shape", "axes"), [((90, 1100), "YX"), ((5, 40, 60), "TYX")])
def test_any_chunking_gives_the_same(shape, axes):
    image, mask = texture(*shape), nl.random_mask(shape, 0.999)
    if axes == "YX":
        mask[20:60, 330:400] = mask[10:45, 440:480] = mask[50:53, 200:500] = True
    else:
        mask[1:3] = True
    stack, method = Stack.of(image, axes), nl.InpaintAuto()
    plan = pickle.loads(pickle.dumps(Plan.fit(stack, mask, method, Workers())))
    expected = nl.inpaint(image, mask, axes=axes)
    for region in divided(whole(shape), (2, 4) if axes == "YX" else (2, 1, 2)):
        assert np.array_equal(plan.apply(stack, mask, Workers(), region), expected[region])


@every_method
def test_progress_rises_and_can_cancel(method):
    image, mask, seen = texture(40, 40), damage((40, 40)), []
    nl.inpaint(image, mask, method=method, progress=seen.append)
    assert seen == sorted(seen)
    assert any(0.2 < each < 0.9 for each in seen)

    def cancel(done):
        if done > 0.2:
            raise nl.Cancelled

    with pytest.raises(nl.Cancelled):
        nl.inpaint(image, mask, method=method, progress=cancel)

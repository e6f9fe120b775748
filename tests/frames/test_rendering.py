import numpy as np
import pytest

from harness_rpc.errors import BadRequest
from harness_rpc.frames import Placement, as_frame, check_options, describe, render
from harness_rpc.v1 import image_pb2 as pb
from tests.frames.images import LAYOUTS, kind_of, laid_out, noise, same_bits


def rendered(pixels, **options):
    frame, options, image = as_frame(pixels), pb.ImageOptions(**options), pb.Image()
    out = np.empty(describe(frame, options, image), frame.pixels.dtype)
    render(frame, options, out)
    assert (image.height, image.width) == out.shape[:2]
    return out, image


def rect(x, y, width, height):
    return {"x": x, "y": y, "width": width, "height": height}


def area_weights(sources, targets):
    edges = np.arange(targets + 1) * sources / targets
    return np.diff(np.clip(edges[:, None] - np.arange(sources), 0, 1), axis=0) * targets / sources


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_crop_is_cut_to_the_frame_in_every_layout(layout):
    random = np.random.default_rng(0)
    for _ in range(20):
        pixels = noise(random, 31, 47, kind_of(layout))
        x, y = random.integers(-10, 30, 2).tolist()
        out, image = rendered(laid_out(random, pixels, layout), crop=rect(x, y, 25, 15))
        assert same_bits(out, pixels[max(y, 0) : y + 15, max(x, 0) : x + 25])
        assert Placement.of(image) == ((max(x, 0), max(y, 0)), (1, 1))


@pytest.mark.parametrize("layout", ["rgb", "bgrx", "grey"])
def test_shrinking_gives_each_pixel_the_mean_of_its_area(layout):
    random = np.random.default_rng(0)
    for height, width in [*random.integers(1, 90, (60, 2)), (500, 611), (1, 300), (300, 1)]:
        pixels = noise(random, height, width, kind_of(layout))
        side = random.integers(1, max(height, width) + 1)
        out, _ = rendered(laid_out(random, pixels, layout), max_side=side)
        assert max(out.shape[:2]) == side
        down, across = area_weights(height, len(out)), area_weights(width, out.shape[1])
        means = np.einsum("ay,yx...,bx->ab...", down, pixels, across, optimize=True)
        assert np.abs(out - means).max() <= 0.501


def test_shrunk_depth_invents_no_distance_between_two_surfaces():
    depth = np.full((100, 100), 9, np.float32)
    depth[:, :51] = 1
    out, _ = rendered(depth, max_side=30)
    assert out.tolist() == [[1] * 15 + [9] * 15] * 30


@pytest.mark.parametrize("options", [{}, {"max_side": 5000}, {"crop": rect(-5, -5, 99, 99)}])
def test_a_whole_image_is_never_enlarged_and_has_no_placement(options):
    pixels = noise(np.random.default_rng(0), 20, 30)
    out, image = rendered(pixels, **options)
    assert same_bits(out, pixels)
    assert not image.HasField("placement")
    assert Placement.of(image).to_source(3, 4) == (3, 4)


def test_a_small_target_in_a_cropped_and_scaled_image_maps_back_onto_itself():
    screen = np.zeros((1080, 1920), np.uint8)
    screen[700:706, 1500:1506] = 255
    out, image = rendered(screen, crop=rect(333, 211, 1400, 801), max_side=500)
    y, x = np.unravel_index(out.argmax(), out.shape)
    x, y = Placement.of(image).to_source(x + 0.5, y + 0.5)
    assert screen[int(y), int(x)] == 255


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"format": 9}, "unknown image format 9"),
        ({"quality": 101}, "quality is 101"),
        ({"crop": rect(0, 0, 0, 5)}, "0x5 is empty"),
    ],
)
def test_options_that_no_frame_can_meet_are_refused(options, words):
    check_options(pb.ImageOptions(format=pb.IMAGE_FORMAT_JPEG, quality=100, crop=rect(-1, 0, 1, 1)))
    with pytest.raises(BadRequest, match=words):
        check_options(pb.ImageOptions(**options))


@pytest.mark.parametrize("crop", [rect(30, 0, 5, 5), rect(-5, 0, 5, 5), rect(0, 2**31 - 1, 9, 9)])
def test_a_crop_outside_the_frame_is_refused(crop):
    with pytest.raises(BadRequest, match="outside the image of 30x20"):
        rendered(np.zeros((20, 30, 3), np.uint8), crop=crop)


@pytest.mark.parametrize(
    "out",
    [
        np.empty((21, 30, 3), np.uint8),
        np.empty((20, 30), np.uint8),
        np.empty((20, 60, 3), np.uint8)[:, ::2],
        np.ndarray((20, 30, 3), np.uint8, bytes(1800)),
    ],
)
def test_an_unfit_output_is_refused_not_overrun(out):
    with pytest.raises(ValueError, match=r"no larger|contiguous|read-only"):
        render(as_frame(np.zeros((20, 30, 3), np.uint8)), pb.ImageOptions(), out)

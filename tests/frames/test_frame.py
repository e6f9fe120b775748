import base64
import io

import numpy as np
import pygame
import pytest
from PIL import Image

from harness_rpc.frames import Frame, as_frame
from harness_rpc.v1 import image_pb2 as pb
from tests.frames.images import LAYOUTS, kind_of, laid_out, noise, same_bits

RGB = noise(np.random.default_rng(0), 5, 7)


def data_url(image, format="png"):
    file = io.BytesIO()
    image.save(file, format)
    return f"data:image/{format};base64,{base64.b64encode(file.getvalue()).decode()}"


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_copy_is_upright_rgb_in_its_own_memory_at_every_width(layout):
    random = np.random.default_rng(1)
    for height, width in [*((3, width) for width in range(1, 40)), (1, 1), (1, 9), (1001, 701)]:
        pixels = noise(random, height, width, kind_of(layout))
        frame = laid_out(random, pixels, layout)
        copy = frame.copy()
        assert (copy.width, copy.height, copy.pixel_type) == (width, height, frame.pixel_type)
        frame.pixels[...] = 0
        assert same_bits(copy.pixels, pixels)


def test_an_array_is_typed_by_its_shape_and_dtype_and_not_copied():
    for array, pixel_type in [
        (RGB, pb.PIXEL_TYPE_RGB),
        (np.zeros((5, 7, 4), np.uint8), pb.PIXEL_TYPE_RGB),
        (RGB[:, :, 0], pb.PIXEL_TYPE_GREY),
        (RGB[:, :, :1], pb.PIXEL_TYPE_GREY),
        (np.zeros((5, 7), np.float32), pb.PIXEL_TYPE_DEPTH),
    ]:
        frame = as_frame(array)
        assert (frame.width, frame.height, frame.pixel_type) == (7, 5, pixel_type)
        assert np.shares_memory(frame.pixels, array)
        assert as_frame(frame) is frame


@pytest.mark.parametrize("dtype", ["f8", "f2", ">f4"])
def test_depth_of_any_float_type_becomes_float32(dtype):
    assert same_bits(as_frame(np.full((2, 3), 1.5, dtype)).pixels, np.full((2, 3), 1.5, "<f4"))


@pytest.mark.parametrize("mode", Image.MODES)
def test_a_pillow_image_of_any_mode_is_taken(mode):
    frame = as_frame(Image.new(mode, (7, 5)))
    assert (frame.width, frame.height) == (7, 5)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "CMYK", "YCbCr", "L", "LA", "1", "I"])
def test_a_pillow_image_keeps_its_colours(mode):
    image = Image.fromarray(RGB).convert(mode)
    plain = image.convert("L" if mode in ("L", "LA", "1", "I") else "RGB")
    assert same_bits(as_frame(image).pixels, np.asarray(plain))


def test_sixteen_bit_grey_is_scaled_not_clipped():
    image = Image.fromarray(np.array([[0, 0x8000, 0xFFFF]], np.uint16))
    assert as_frame(image).pixels.tolist() == [[0, 128, 255]]


def test_a_data_url_is_decoded():
    assert same_bits(as_frame(data_url(Image.fromarray(RGB))).pixels, RGB)


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (RGB / 255, "must be uint8"),
        (np.zeros((3, 48, 64), np.uint8), "channels last"),
        (np.zeros((2, 5, 7, 3), np.uint8), r"not \(2, 5, 7, 3\)"),
        (np.zeros(7, np.uint8), r"not \(7,\)"),
        (np.zeros((5, 7), np.uint16), "not uint16"),
        (np.zeros((0, 7, 3), np.uint8), "7x0 is out of range"),
        (np.zeros((1, 16385), np.uint8), "16384 a side"),
        (np.broadcast_to(np.uint8(0), (9000, 9000)), "67108864 pixels"),
        (Image.new("I", (2, 2), 300), "0 to 255"),
        (RGB.tolist(), "not a list"),
        (None, "not a NoneType"),
        ("screen.png", "data URL"),
        ("data:image/png;base64,AAAA", "holds no PNG"),
        (data_url(Image.fromarray(RGB))[:130], "can't be read"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_is_no_image_is_refused_with_its_cause(image, words):
    with pytest.raises(ValueError, match=words):
        as_frame(image)


def test_a_layout_must_be_known_and_fit_the_array():
    assert same_bits(Frame(RGB, "BGR").pixels, RGB[:, :, ::-1])
    with pytest.raises(ValueError, match="'yuv': use rgb, bgr"):
        Frame(RGB, "yuv")
    with pytest.raises(ValueError, match=r"\(height, width, 4\), not uint8 of shape \(5, 7, 3\)"):
        Frame(RGB, "bgrx")
    with pytest.raises(ValueError, match="not a bytes"):
        Frame(RGB.tobytes())


@pytest.mark.parametrize("depth", [24, 32])
def test_a_pygame_surface_is_taken_upright_and_is_not_left_locked(depth):
    surface = pygame.Surface((7, 5), depth=depth)
    pygame.surfarray.blit_array(surface, RGB.swapaxes(0, 1))
    frame = as_frame(surface)
    assert np.array_equal(frame.pixels, RGB)
    assert not surface.get_locked()
    assert np.array_equal(as_frame(surface.subsurface(2, 1, 4, 3)).pixels, RGB[1:4, 2:6])


@pytest.mark.parametrize("depth", [8, 16])
def test_a_pygame_surface_of_few_colours_becomes_rgb(depth):
    surface = pygame.Surface((7, 5), depth=depth)
    surface.fill("red")
    assert (as_frame(surface).pixels == (255, 0, 0)).all()

import io
import zlib

import numpy as np
import pytest
from PIL import Image

from harness_rpc.errors import CorruptFrame
from harness_rpc.frames import ImageDecoder, as_frame, encode_jpeg, encode_png
from harness_rpc.v1 import image_pb2 as pb
from tests.frames.images import blocks, encoded, kind_of, laid_out, noise, same_bits

PNG, JPEG = pb.IMAGE_FORMAT_PNG, pb.IMAGE_FORMAT_JPEG
ROWS, COLUMNS = np.mgrid[:91, :123]
GRADIENT = np.dstack([2 * ROWS, 2 * COLUMNS, 255 - ROWS - COLUMNS]).astype(np.uint8)


def deflated_rows(png):
    """zlib checks the Adler-32, which Pillow may skip."""
    at, stream = 8, b""
    while at < len(png):
        end = at + 8 + int.from_bytes(png[at : at + 4])
        assert zlib.crc32(png[at + 4 : end]).to_bytes(4) == png[end : end + 4]
        stream += png[at + 8 : end] if png[at + 4 : at + 8] == b"IDAT" else b""
        at = end + 4
    return zlib.decompress(stream)


@pytest.mark.parametrize("layout", ["rgb", "bgrx", "grey"])
def test_a_png_is_exact_and_valid_under_both_filters(layout):
    random, filters = np.random.default_rng(0), set()
    for height, width in (1, 1), (2, 7), (33, 65), (701, 803), (40, 16384):
        rough = noise(random, height, width, kind_of(layout))
        smooth = np.cumsum(rough % 3, axis=0, dtype=np.uint8) + rough[0]
        for pixels in smooth, blocks(random, height, width, kind_of(layout)), rough:
            png = encode_png(laid_out(random, pixels, layout).pixels)
            assert same_bits(np.asarray(Image.open(io.BytesIO(png))), pixels)
            rows = deflated_rows(png)
            filters |= set(rows[:: len(rows) // height])
    assert filters == {0, 2}


@pytest.mark.parametrize("layout", ["rgb", "bgrx", "grey"])
def test_a_jpeg_is_close_to_its_source_and_grows_with_its_quality(layout):
    pixels = GRADIENT[:, :, 0] if layout == "grey" else GRADIENT
    frame = laid_out(np.random.default_rng(0), pixels, layout)
    low, high = (ImageDecoder().decode(encoded(frame, format=JPEG, quality=q)) for q in (20, 0))
    assert len(low.data) < len(high.data)
    assert np.abs(high.array().astype(int) - pixels).mean() < 2


def test_a_request_for_nothing_special_gets_a_png_that_knows_its_place():
    crop = {"x": 20, "y": 10, "width": 100, "height": 50}
    file = ImageDecoder().decode(encoded(GRADIENT, format=0, crop=crop, max_side=50))
    assert (file.format, file.width, file.height) == ("png", 50, 25)
    assert (file.origin, file.scale) == ((20, 10), (0.5, 0.5))
    assert file.data_url().startswith("data:image/png;base64,")
    assert same_bits(as_frame(file.data_url()).pixels, file.array())


@pytest.mark.parametrize("format", [PNG, JPEG])
def test_depth_asked_for_as_a_file_arrives_exact(format):
    depth = noise(np.random.default_rng(0), 9, 11, "depth")
    assert same_bits(ImageDecoder().decode(encoded(depth, format=format)), depth)


@pytest.mark.parametrize("encode", [encode_png, encode_jpeg])
def test_the_file_encoders_refuse_depth(encode):
    with pytest.raises(ValueError, match="can't hold depth"):
        encode(np.zeros((4, 4), np.float32))


@pytest.mark.parametrize("format", [PNG, JPEG])
def test_a_file_that_is_cut_or_not_the_stated_size_is_corrupt(format):
    cut, resized = encoded(GRADIENT, format=format), encoded(GRADIENT, format=format)
    content = cut.WhichOneof("content")
    setattr(cut, content, getattr(cut, content)[:-200])
    resized.width = 1
    with pytest.raises(CorruptFrame, match="not whole"):
        ImageDecoder().decode(cut)
    with pytest.raises(CorruptFrame, match="it holds 123x91"):
        ImageDecoder().decode(resized).array()

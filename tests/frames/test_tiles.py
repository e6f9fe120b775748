import itertools
import tracemalloc
from copy import deepcopy

import numpy as np
import pytest
import zstandard

from harness_rpc.errors import CorruptFrame
from harness_rpc.frames import ImageDecoder, ImageEncoder, Placement, as_frame
from harness_rpc.v1 import image_pb2 as pb
from tests.frames import reference
from tests.frames.images import (
    KINDS,
    LAYOUTS,
    LINKS,
    blocks,
    clip,
    encoded,
    kind_of,
    laid_out,
    noise,
    same_bits,
)


@pytest.fixture
def random():
    return np.random.default_rng(0)


class Stream:
    def __init__(self, **options):
        self.encoder, self.decoder, self.options = ImageEncoder(), ImageDecoder(), options

    def encode(self, original, **options):
        return encoded(original, self.encoder, **self.options, **options)

    def send(self, original, frame=None, **options):
        """Checks that the image arrives exact; gives the message."""
        image = self.encode(frame or original, **options)
        self.received = self.decoder.decode(image)
        assert same_bits(self.received, original)
        return image


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_images_arrive_bit_for_bit_across_changes_of_size(random, layout, link):
    stream, compressions = Stream(link_megabits=link), set()
    for height, width in (1, 1), (1, 70), (70, 1), (17, 65), (16, 64), (257, 259), (5, 16384):
        for original in clip(random, height, width, kind_of(layout)):
            image = stream.send(original, laid_out(random, original, layout))
            compressions |= {image.tiles.compression} if image.HasField("tiles") else set()
    assert compressions == {LINKS.index(link)}


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("kind", KINDS)
def test_large_images_arrive_bit_for_bit_in_stripes(random, kind, link):
    stream = Stream(link_megabits=link)
    images = [stream.send(original) for original in clip(random, 723, 1283, kind, length=14)]
    assert len(images[0].tiles.stripes) > 1


@pytest.mark.parametrize("kind", KINDS)
def test_the_protos_comments_suffice_to_decode(random, kind):
    stream, base, predictions = Stream(link_megabits=1), None, set()
    first = np.zeros_like(noise(random, 150, 5300, kind))
    first[-70:, -900:] = blocks(random, 70, 900, kind)
    patched = first.copy()
    patched[-40:-30, -50:-20] = 7
    for original in first, patched, np.roll(patched, -9, 0), np.roll(patched, (-9, -5), (0, 1)):
        image = stream.send(original)
        base = reference.decode(image, base)
        assert base.tobytes() == original.tobytes()
        predictions |= {(move.dx, move.dy) for move in image.tiles.moves}
    assert predictions >= {(0, 9), (5, 0)}


def test_cameras_formats_and_links_mix_on_one_stream(random):
    stream = Stream()
    clips = {kind: clip(random, 270, 250, kind, length=60) for kind in KINDS}
    for _ in range(60):
        camera = str(random.choice(KINDS))
        format = pb.IMAGE_FORMAT_RAW if random.random() < 0.2 else pb.IMAGE_FORMAT_LOSSLESS
        link = random.choice(LINKS)
        stream.send(next(clips[camera]), camera=camera, format=format, link_megabits=link)


def test_a_camera_may_change_its_pixel_type(random):
    stream = Stream(link_megabits=1)
    for kind in *KINDS, *KINDS:
        stream.send(blocks(random, 20, 70, kind))


def test_a_scaled_crop_is_the_same_as_tiles_and_as_raw(random):
    stream = Stream(crop={"x": 5, "y": 7, "width": 400, "height": 300}, max_side=250)
    for original in clip(random, 350, 450):
        image, raw = stream.encode(original), stream.encode(original, format=pb.IMAGE_FORMAT_RAW)
        assert stream.decoder.decode(image).tobytes() == raw.raw
        assert Placement.of(image).origin == (5, 7)


def test_a_worker_may_draw_every_image_in_one_buffer(random):
    stream, buffer = Stream(), np.empty((200, 300, 3), np.uint8)
    for original in clip(random, 200, 300, length=30):
        buffer[...] = original
        stream.send(buffer)


def test_only_what_changed_is_sent(random):
    stream, original = Stream(), blocks(random, 720, 1280)
    stream.send(original)
    assert stream.send(original).ByteSize() < 64
    original[300:310, 500:508] = noise(random, 10, 8)
    assert stream.send(original).ByteSize() < 1000


@pytest.mark.parametrize(("dx", "dy"), [(0, 37), (0, -120), (21, 0), (-3, 0)])
def test_a_scroll_under_a_fixed_header_is_sent_as_a_move(random, dx, dy):
    page, stream = blocks(random, 1100, 1400), Stream()
    first, second = (page[150 + y :, 50 + x :][:720, :1280].copy() for x, y in [(0, 0), (dx, dy)])
    second[:50] = first[:50]
    key, image = stream.send(first), stream.send(second)
    assert [(move.dx, move.dy) for move in image.tiles.moves] == [(dx, dy)]
    assert image.ByteSize() < key.ByteSize() / 4


def test_tiny_images_and_noise_go_raw_on_loopback_until_they_stand_still(random):
    assert Stream().send(blocks(random, 84, 84)).HasField("raw")
    stream = Stream()
    stream.send(blocks(random, 200, 300))
    for _ in range(3):
        original = noise(random, 200, 300)
        assert stream.send(original).HasField("raw")
    stream.send(original)
    assert stream.send(original).ByteSize() < 64


def test_arrays_never_change_while_any_view_of_them_is_held(random):
    stream, held = Stream(), []
    views = [lambda a: a, lambda a: a[5:, ::2], memoryview, lambda a: a.T[0], np.ravel]
    for original in clip(random, 150, 200, length=300):
        stream.send(original)
        view = views[random.integers(len(views))](stream.received)
        held.append((view, view.tobytes()))
        while held and random.random() < 0.45:
            view, content = held.pop(random.integers(len(held)))
            assert view.tobytes() == content
    assert len(held) > 20
    assert all(view.tobytes() == content for view, content in held)


@pytest.mark.parametrize("format", [pb.IMAGE_FORMAT_RAW, pb.IMAGE_FORMAT_LOSSLESS])
def test_an_array_can_not_be_made_writable(random, format):
    pixels = ImageDecoder().decode(encoded(blocks(random, 200, 300), format=format))
    with pytest.raises(ValueError, match="WRITEABLE"):
        pixels.setflags(write=True)


def test_the_decoder_reuses_the_memory_of_arrays_that_are_gone(random):
    encoder, decoder, original = ImageEncoder(), ImageDecoder(), blocks(random, 400, 600)
    images = [encoded(original := np.roll(original, 1, 0), encoder) for _ in range(20)]
    for image in images[:5]:
        pixels = decoder.decode(image)
    tracemalloc.start()
    for image in images[5:]:
        pixels = decoder.decode(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < pixels.nbytes / 2


def test_tiles_out_of_sequence_are_refused_and_a_new_encoder_recovers(random):
    stream, originals = Stream(), [blocks(random, 200, 300) for _ in range(4)]
    stream.send(originals[0])
    second = stream.send(originals[1])
    lost, late = stream.encode(originals[2]), stream.encode(originals[3])
    stranger = Stream()
    stranger.send(originals[3])
    for decoder, image in [
        (stream.decoder, late),
        (stream.decoder, second),
        (stranger.decoder, second),
        (ImageDecoder(), second),
    ]:
        with pytest.raises(CorruptFrame, match="did not arrive"):
            decoder.decode(image)
    assert same_bits(stream.decoder.decode(lost), originals[2])
    stream.encoder = ImageEncoder()
    stream.send(originals[0])


def black(camera="screen", **stripe):
    """A key frame of 64x16 grey pixels, or one with a stripe that lies."""
    image = pb.Image(camera=camera, width=64, height=16, pixel_type=pb.PIXEL_TYPE_GREY)
    image.tiles.stripe_height, image.tiles.compression = 16, pb.COMPRESSION_ZSTD
    image.tiles.stripes.add(**{"layout": b"\1\0\0", "layout_size": 3, **stripe})
    image.tiles.checksum = reference.checksum(image)
    return image


BOMB = zstandard.compress(bytes(2**24))
RGB = pb.PIXEL_TYPE_RGB


@pytest.mark.parametrize(
    ("image", "words"),
    [
        (black(residuals=BOMB, residuals_size=2**24), "more bytes than its pixels could need"),
        (black(residuals=BOMB, residuals_size=9), "does not hold the 9 bytes"),
        (pb.Image(width=2**32 - 1, height=9, pixel_type=RGB, tiles={}), "out of range"),
        (pb.Image(width=16384, height=16384, pixel_type=RGB, tiles={}), "out of range"),
        (pb.Image(width=8192, height=8192, pixel_type=RGB, tiles={}), "impossible"),
        (pb.Image(width=8192, height=8192, pixel_type=RGB, raw=b"abc"), "has 3 bytes"),
        (pb.Image(width=1, height=1, raw=b"a"), "unknown pixel type 0"),
        (pb.Image(width=1, height=1, pixel_type=RGB, slot=1), "no pixels"),
        (pb.Image(width=1, height=1, pixel_type=RGB, png=b"", placement={}), "impossible scale"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_image_that_lies_is_refused_with_no_large_allocation(image, words):
    tracemalloc.start()
    with pytest.raises(CorruptFrame, match=words):
        ImageDecoder().decode(image)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2**20


def test_a_stream_can_not_make_the_decoder_keep_images_without_end():
    decoder = ImageDecoder()
    for camera in range(256):
        assert not decoder.decode(black(str(camera))).any()
    with pytest.raises(CorruptFrame, match="256 cameras"):
        decoder.decode(black("one more"))


def in_parts(stream, original):
    """The messages of one image: the parts that are sent ahead, then the rest."""
    messages, image = [], pb.Image()
    options = pb.ImageOptions(format=pb.IMAGE_FORMAT_LOSSLESS, link_megabits=10)
    stream.encoder.encode(
        "screen", as_frame(original), options, image, lambda m: messages.append(deepcopy(m))
    )
    return [*messages, image]


def test_an_image_in_parts_is_the_same_image(random, monkeypatch):
    # With threads, the first stripe may be finished last, and then there are no parts.
    threads = itertools.cycle([False, False, True, True])
    monkeypatch.setattr("harness_rpc.frames.tile_encoder.worth_threads", lambda *_: next(threads))
    stream, whole, counts = Stream(), Stream(link_megabits=10), set()
    for original in clip(random, 723, 1283, length=10):
        *parts, last = in_parts(stream, original)
        for part in parts:
            stream.decoder.decode_part(part)
        assert same_bits(stream.decoder.decode(last), original)
        tiles = whole.encode(original).tiles
        assert [s for each in (*parts, last) for s in each.tiles.stripes] == tiles.stripes[:]
        assert last.tiles.checksum == tiles.checksum
        counts.add(len(parts))
    assert 0 in counts and max(counts) > 1


def test_parts_that_are_lost_repeated_or_damaged_are_refused(random, monkeypatch):
    monkeypatch.setattr("harness_rpc.frames.tile_encoder.worth_threads", lambda *_: False)
    stream, original = Stream(), blocks(random, 400, 1283)
    first, second, last = in_parts(stream, original)
    damaged, other_header = deepcopy(second), deepcopy(second)
    damaged.tiles.stripes[0].layout_size += 1
    other_header.tiles.compression = pb.COMPRESSION_LZ4
    for parts in (
        [],
        [first],
        [second],
        [first, second, second],
        [first, damaged],
        [first, other_header],
        [first, second, last],
    ):
        with pytest.raises(CorruptFrame):
            for part in parts:
                stream.decoder.decode_part(part)
            stream.decoder.decode(last)
    with pytest.raises(CorruptFrame):
        stream.decoder.decode(first)
    for part in first, second:
        stream.decoder.decode_part(part)
    assert same_bits(stream.decoder.decode(last), original)

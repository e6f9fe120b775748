"""The image codecs

The codecs alone, in one process, on frames spread over each scene. Ours use both cores; the peers
have no setting for that. OpenCV and Pillow write PNG with their defaults, which are OpenCV's
fastest compression and Pillow's usual size, and OpenCV is handed BGR so that it converts nothing.

Lossless bytes are the mean size of a whole `Image` message over one loop of the scene, its key
frame included. Zstandard packs every eighth frame whole, at its default level, 3. A round is one
loop of the scene, or three of its frames for PNG.
"""

import io
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from statistics import mean
from time import perf_counter

import cv2
import numpy as np
import zstandard
from PIL import Image

from benchmarks import scenes
from benchmarks.options import Options
from benchmarks.report import Comparison, Table, compared, size, with_spread
from harness_rpc.frames import Frame, ImageDecoder, ImageEncoder, encode_png
from harness_rpc.latency.sampling import Timing
from harness_rpc.v1 import image_pb2 as pb

LINKS = {"loopback": 0, "1 Gbit/s or less": 1000}
PNG_FRAMES = 3


def pillow_png(frame: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "png")
    return file.getvalue()


def opencv_png(bgr: np.ndarray) -> np.ndarray:
    return cv2.imencode(".png", bgr)[1]


def on_next(encode: Callable, frames: Iterator[np.ndarray]) -> object:
    return encode(next(frames))


def png(names: list[str], options: Options) -> Iterator[Table]:
    rows, comparisons = [], []
    for name in names:
        clip = scenes.load(name)
        frames = [clip[len(clip) // 2 * index // PNG_FRAMES] for index in range(PNG_FRAMES)]
        for frame in frames:
            np.testing.assert_array_equal(Image.open(io.BytesIO(encode_png(frame))), frame)
        encoders = {
            "ours": partial(on_next, encode_png, cycle(frames)),
            "OpenCV": partial(on_next, opencv_png, cycle([f[:, :, ::-1].copy() for f in frames])),
            "Pillow": partial(on_next, pillow_png, cycle(frames)),
        }
        sizes = {who: mean(len(encode()) for _ in frames) for who, encode in encoders.items()}
        times = options.sample(encoders, PNG_FRAMES)
        rows.append([name, *(f"{with_spread(times[who])}, {size(sizes[who])}" for who in times)])
        what = f"Encode a PNG: {scenes.TITLES[name]}"
        comparisons.append(
            Comparison(what, times["ours"], "OpenCV", times["OpenCV"], name == "web")
        )
    yield Table(["Scene", "Ours", "OpenCV", "Pillow"], rows, "PNG, time and size of a frame:")
    yield compared(comparisons)


def stream(frames: list[np.ndarray], megabits: int, rounds: int) -> tuple[Timing, Timing, float]:
    """The times to encode and to decode, and the mean bytes. The first loop checks and warms up."""
    options = pb.ImageOptions(format=pb.IMAGE_FORMAT_LOSSLESS, link_megabits=megabits)
    encoder, decoder = ImageEncoder(), ImageDecoder()

    def send(frame: np.ndarray) -> tuple[float, float, pb.Image, np.ndarray]:
        image, start = pb.Image(), perf_counter()
        encoder.encode("screen", Frame(frame), options, image)
        middle = perf_counter()
        pixels = decoder.decode(image)
        return middle - start, perf_counter() - middle, image, pixels

    encoding, decoding, sizes = Timing(), Timing(), []
    for frame in frames:
        *_, image, pixels = send(frame)
        assert np.array_equal(pixels, frame)
        sizes.append(image.ByteSize())
    for _ in range(rounds):
        encodes, decodes = zip(*(send(frame)[:2] for frame in frames), strict=True)
        encoding.add_round(encodes)
        decoding.add_round(decodes)
    return encoding, decoding, mean(sizes)


def lossless(names: list[str], options: Options) -> Table:
    rows = []
    for name in names:
        frames = scenes.load(name)
        frames = frames[: options.count(len(frames))]
        whole = mean(len(zstandard.compress(frame.data)) for frame in frames[::8])
        for link, megabits in LINKS.items():
            *times, sent = stream(frames, megabits, options.rounds())
            rows.append([name, link, *map(with_spread, times), size(sent), size(whole)])
    columns = ["Scene", "Link", "Encode", "Decode", "Bytes", "Zstandard's bytes"]
    return Table(columns, rows, "Lossless, for each frame:")


def run(options: Options):
    yield from png(options.scenes(scenes.REAL), options)
    yield lossless(options.scenes(("tiny", *scenes.REAL, "noise")), options)

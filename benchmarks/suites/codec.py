"""The image codecs

The codecs alone, in one process, on frames spread over each scene. Ours use both cores; the peers
have no setting for that. OpenCV and Pillow write PNG with their defaults, which are OpenCV's
fastest compression and Pillow's usual size, and OpenCV is handed BGR so that it converts nothing.

Lossless bytes are the mean size of a whole `Image` message over one loop of the scene, its key
frame included. Zstandard packs each whole frame at its default level, 3.
"""

import io
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from statistics import mean
from time import perf_counter

import cv2
import numpy as np
import zstandard
from PIL import Image

from benchmarks import scenes
from benchmarks.options import Options
from benchmarks.report import Table, Target, duration, size, targets
from benchmarks.sampling import Timing, interleave
from harness_rpc.frames import Frame, ImageDecoder, ImageEncoder, encode_png
from harness_rpc.v1 import image_pb2 as pb

LINKS = {"loopback": 0, "1 Gbit/s or less": 1000}
PNG_FRAMES = 8


def pillow_png(frame: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "png")
    return file.getvalue()


def opencv_png(bgr: np.ndarray) -> np.ndarray:
    return cv2.imencode(".png", bgr)[1]


def each_of(encode: Callable, frames: Sequence[np.ndarray]) -> Callable[[], list]:
    return lambda: [encode(frame) for frame in frames]


def png(names: list[str], options: Options) -> Iterator[Table]:
    rows, ratios = [], []
    for name in names:
        clip = scenes.load(name)
        frames = [clip[len(clip) // 2 * index // PNG_FRAMES] for index in range(PNG_FRAMES)]
        encoders = {
            "ours": each_of(encode_png, frames),
            "OpenCV": each_of(opencv_png, [frame[:, :, ::-1].copy() for frame in frames]),
            "Pillow": each_of(pillow_png, frames),
        }
        files = {who: encode() for who, encode in encoders.items()}
        for frame, file in zip(frames, files["ours"], strict=True):
            np.testing.assert_array_equal(Image.open(io.BytesIO(file)), frame)
        sizes = {who: mean(map(len, files[who])) for who in files}
        timings = interleave(encoders, options.seconds(0.3), rounds=3)
        times = {who: timing.p50 / PNG_FRAMES for who, timing in timings.items()}
        rows.append([name, *(f"{duration(times[who])}, {size(sizes[who])}" for who in encoders)])
        ratios += [
            Target(f"PNG speed: {name}", "OpenCV", times["OpenCV"] / times["ours"], at_least=5),
            Target(f"PNG size: {name}", "Pillow", sizes["ours"] / sizes["Pillow"], at_most=1.4),
        ]
    yield Table(["Scene", "Ours", "OpenCV", "Pillow"], rows, "PNG, time and size of a frame:")
    yield targets(ratios)


def stream(frames: list[np.ndarray], link_megabits: int) -> tuple[Timing, Timing, float]:
    """The times to encode and to decode, and the mean bytes. The first loop checks and warms up."""
    options = pb.ImageOptions(format=pb.IMAGE_FORMAT_LOSSLESS, link_megabits=link_megabits)
    encoder, decoder = ImageEncoder(), ImageDecoder()
    encoding, decoding, sizes = Timing(), Timing(), []
    for index, frame in zip(range(3 * len(frames)), cycle(frames)):
        image = pb.Image()
        start = perf_counter()
        encoder.encode("screen", Frame(frame), options, image)
        middle = perf_counter()
        pixels = decoder.decode(image)
        end = perf_counter()
        if index >= len(frames):
            encoding.samples.append(middle - start)
            decoding.samples.append(end - middle)
        elif np.array_equal(pixels, frame):
            sizes.append(image.ByteSize())
        else:
            raise AssertionError(f"frame {index} arrived changed")
    return encoding, decoding, mean(sizes)


def lossless(names: list[str]) -> Iterator[Table]:
    rows, ratios = [], []
    for name in names:
        frames = scenes.load(name)
        whole = mean(len(zstandard.compress(frame.data)) for frame in frames)
        for link, megabits in LINKS.items():
            encoding, decoding, sent = stream(frames, megabits)
            times = duration(encoding.p50), duration(decoding.p50)
            rows.append([name, link, *times, size(sent), size(whole)])
            if name == "web":
                what = f"Fewer bytes: scrolling page, {link}"
                ratios.append(Target(what, "Zstandard on whole frames", whole / sent, at_least=3))
    columns = ["Scene", "Link", "Encode", "Decode", "Bytes", "Zstandard's bytes"]
    yield Table(columns, rows, "Lossless, for each frame:")
    yield targets(ratios)


def run(options: Options):
    yield from png(options.scenes(scenes.REAL), options)
    yield from lossless(options.scenes(("tiny", *scenes.REAL, "noise")))

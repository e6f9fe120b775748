"""Made-up images that reach every path of the codecs, and ways to lay them out."""

import numpy as np

from harness_rpc.frames import Frame, ImageEncoder, as_frame
from harness_rpc.v1 import image_pb2 as pb

KINDS = ("rgb", "grey", "depth")
LAYOUTS = ("rgb", "bgr", "rgbx", "rgba", "bgrx", "bgra", "grey", "depth")
# One link for each compression: none, LZ4 and Zstandard.
LINKS = (0, 2500, 1)


def kind_of(layout):
    return layout if layout in KINDS else "rgb"


def noise(random, height, width, kind="rgb"):
    if kind == "depth":  # Any bits at all: NaNs, infinities and both zeros must survive.
        return random.integers(0, 2**32, (height, width), np.uint32).view(np.float32)
    return random.integers(0, 256, (height, width, 3)[: 3 if kind == "rgb" else 2], np.uint8)


def blocks(random, height, width, kind="rgb"):
    """Runs of equal pixels, across and down, as a game's magnified textures have."""
    rows = np.cumsum(random.random(height) < 0.5)
    columns = np.cumsum(random.random(width) < 0.5)
    return np.ascontiguousarray(noise(random, height + 1, width + 1, kind)[rows][:, columns])


def clip(random, height, width, kind="rgb", length=10):
    """Images that each follow from the last by a scroll, a patch, a cut or nothing."""
    pixels = blocks(random, height, width, kind)
    for _ in range(length):
        yield pixels
        pixels = pixels.copy()
        y, x = random.integers(height), random.integers(width)
        match random.integers(7):
            case 0:
                pixels = np.roll(pixels, random.integers(-20, 21), axis=0)
            case 1:
                pixels = np.roll(pixels, random.integers(-20, 21), axis=1)
            case 2:
                patch = pixels[y : y + 20, x : x + 90]
                patch[...] = noise(random, *patch.shape[:2], kind)
            case 3:
                pixels.view(np.uint8).reshape(-1)[random.integers(pixels.nbytes)] ^= 1
            case 4:
                pixels = random.choice([blocks, noise])(random, height, width, kind)
            case 5:
                pixels[y:, :x] = pixels[0, 0]


def laid_out(random, pixels, layout):
    """A Frame of `pixels` in that layout, with a random way up and random strides."""
    if layout.startswith("bgr"):
        pixels = pixels[:, :, ::-1]
    if layout in ("rgbx", "rgba", "bgrx", "bgra"):
        pixels = np.dstack([pixels, noise(random, *pixels.shape[:2], "grey")])
    bottom_up = bool(random.integers(2))
    if bottom_up:
        pixels = pixels[::-1]
    height, width, *channels = pixels.shape
    match random.integers(6):
        case 0:
            memory = np.empty((height, width + 5, *channels), pixels.dtype)[:, 2:-3]
        case 1:
            memory = np.empty((2 * height, 2 * width, *channels), pixels.dtype)[::2, ::-2]
        case 2:
            memory = np.empty(pixels.shape, pixels.dtype, order="F")
        case _:
            memory = np.empty(pixels.shape, pixels.dtype)
    memory[...] = pixels
    return Frame(memory, layout, bottom_up)


def encoded(pixels, encoder=None, camera="screen", **options):
    """The message as it comes off the wire; lossless unless `format` says otherwise."""
    image = pb.Image()
    options = pb.ImageOptions(**{"format": pb.IMAGE_FORMAT_LOSSLESS, **options})
    (encoder or ImageEncoder()).encode(camera, as_frame(pixels), options, image)
    return pb.Image.FromString(image.SerializeToString())


def same_bits(a, b):
    return a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes()

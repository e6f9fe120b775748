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
    picture = blocks(random, height, width, kind)
    for _ in range(length):
        yield picture
        picture = picture.copy()
        y, x = random.integers(height), random.integers(width)
        match random.integers(7):
            case 0:
                picture = np.roll(picture, random.integers(-20, 21), axis=0)
            case 1:
                picture = np.roll(picture, random.integers(-20, 21), axis=1)
            case 2:
                patch = picture[y : y + 20, x : x + 90]
                patch[...] = noise(random, *patch.shape[:2], kind)
            case 3:
                picture.view(np.uint8).reshape(-1)[random.integers(picture.nbytes)] ^= 1
            case 4:
                picture = random.choice([blocks, noise])(random, height, width, kind)
            case 5:
                picture[y:, :x] = picture[0, 0]


def laid_out(random, picture, layout):
    """A Frame of `picture` in that layout, with a random way up and random strides."""
    if layout.startswith("bgr"):
        picture = picture[:, :, ::-1]
    if layout in ("rgbx", "rgba", "bgrx", "bgra"):
        picture = np.dstack([picture, noise(random, *picture.shape[:2], "grey")])
    bottom_up = bool(random.integers(2))
    if bottom_up:
        picture = picture[::-1]
    height, width, *channels = picture.shape
    match random.integers(6):
        case 0:
            memory = np.empty((height, width + 5, *channels), picture.dtype)[:, 2:-3]
        case 1:
            memory = np.empty((2 * height, 2 * width, *channels), picture.dtype)[::2, ::-2]
        case 2:
            memory = np.empty(picture.shape, picture.dtype, order="F")
        case _:
            memory = np.empty(picture.shape, picture.dtype)
    memory[...] = picture
    return Frame(memory, layout, bottom_up)


def encoded(picture, encoder=None, camera="screen", **options):
    """The message as it comes off the wire; lossless unless `format` says otherwise."""
    image = pb.Image()
    options = pb.ImageOptions(**{"format": pb.IMAGE_FORMAT_LOSSLESS, **options})
    (encoder or ImageEncoder()).encode(camera, as_frame(picture), options, image)
    return pb.Image.FromString(image.SerializeToString())


def same_bits(a, b):
    return a.shape == b.shape and a.dtype == b.dtype and a.tobytes() == b.tobytes()

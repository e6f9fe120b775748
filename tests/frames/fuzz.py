"""Feeds the decoder damaged images: `python -m tests.frames.fuzz SECONDS [SEED]`.

Damage in transit must be refused or do no harm. Damage by a hostile sender, who corrects the
checksum, reaches the native code: that must be refused, or decode as the reference decoder has it.
Either way the stream must go on afterwards. The images pass through every other kernel too.
"""

import itertools
import sys
import time
from collections import Counter

import numpy as np
from google.protobuf.message import DecodeError

from harness_rpc.errors import CorruptFrame
from harness_rpc.frames import ImageDecoder, ImageEncoder
from harness_rpc.v1 import image_pb2 as pb
from tests.frames import reference
from tests.frames.images import LAYOUTS, clip, encoded, kind_of, laid_out, same_bits

EXTREMES = (0, 1, 2, 3, 15, 16, 17, 32, 63, 64, 65, 255, 16384, 16385, 2**31 - 1)


def mangled(random, data):
    data = bytearray(data)
    # A layout's first bytes choose the predictions, so they get more than their share.
    at = int(random.random() ** 3 * len(data))
    match random.integers(6) if data else 0:
        case 0:
            data[at:at] = random.bytes(random.integers(1, 20))
        case 1:
            del data[at : at + random.choice([1, 3, 16, len(data)])]
        case 2:
            data[at] = random.integers(8)
        case 3:
            data[at : at + 8] = b"\xff" * len(data[at : at + 8])
        case _:
            data[at] ^= 1 << random.integers(8)
    return bytes(data)


def forged(random, original):
    image = pb.Image.FromString(original.SerializeToString())
    tiles = image.tiles
    stripe = tiles.stripes[random.integers(len(tiles.stripes))]
    number = int(random.choice(EXTREMES))
    match random.integers(14):
        case 0:
            setattr(image, random.choice(["width", "height", "pixel_type"]), number)
        case 1:
            setattr(tiles, random.choice(["stripe_height", "compression", "base"]), number)
        case 2:
            setattr(stripe, random.choice(["layout_size", "residuals_size"]), number)
        case 3:
            tiles.ClearField(str(random.choice(["base", "moves", "stripes"])))
        case 4:
            move = tiles.moves[0] if tiles.moves else tiles.moves.add()
            setattr(move, random.choice(["dx", "dy"]), number * int(random.choice([-1, 1])))
        case 5:
            stripe.layout = mangled(random, stripe.layout)
        case 6:
            stripe.residuals = mangled(random, stripe.residuals)
        case choice:
            part = "residuals" if choice == 7 else "layout"
            size = getattr(stripe, f"{part}_size")
            data = reference.unpacked(getattr(stripe, part), size, tiles.compression)
            data = mangled(random, data)
            setattr(stripe, part, data)
            setattr(stripe, f"{part}_size", len(data))
    tiles.checksum = reference.checksum(image)
    return image


def replayed(history):
    decoder = ImageDecoder()
    for image in history:
        decoder.decode(image)
    return decoder


def attack_tiles(random, history, image, truth, base, tally):
    decoder = replayed(history)
    for attempt in range(24):
        hostile = attempt % 4
        try:
            if hostile:
                damaged = forged(random, image)
            else:
                damaged = pb.Image.FromString(mangled(random, image.SerializeToString()))
            pixels = decoder.decode(damaged)
        except DecodeError:
            continue
        except CorruptFrame as error:
            tally[str(error).split(": ")[-1].translate(dict.fromkeys(b"-0123456789"))] += 1
            continue
        tally["decoded"] += 1
        if damaged.HasField("raw"):  # The tag was hit, and the length happens to fit.
            continue
        expected = reference.decode(damaged, base) if hostile else truth
        assert pixels.tobytes() == expected.tobytes()
        decoder = replayed(history)
    assert same_bits(decoder.decode(image), truth)


def attack_file(random, frame, tally):
    format = random.choice([pb.IMAGE_FORMAT_PNG, pb.IMAGE_FORMAT_JPEG])
    image = encoded(frame, format=format, max_side=random.integers(200))
    if (content := image.WhichOneof("content")) != "raw":
        setattr(image, content, mangled(random, getattr(image, content)))
        try:
            assert ImageDecoder().decode(image).array().shape[:2] == (image.height, image.width)
        except CorruptFrame:
            tally[f"bad {content}"] += 1


def fuzz(seed, tally):
    """One stream. `tally` counts the reasons for refusal."""
    random = np.random.default_rng(seed)
    layout, link = str(random.choice(LAYOUTS)), random.choice([1, 1, 1600])
    height, width = random.integers(1, 50), random.integers(1, 200)
    if link > 1:  # LZ4 is used only above a certain size.
        height, width = height + 170, width + 240
    encoder, history, base = ImageEncoder(), [], None
    for truth in clip(random, height, width, kind_of(layout), length=2 if link > 1 else 5):
        frame = laid_out(random, truth, layout)
        image = encoded(frame, encoder, link_megabits=link)
        attack_file(random, frame, tally)
        if image.HasField("tiles"):
            attack_tiles(random, history, image, truth, base, tally)
            history.append(image)
            base = truth.view(np.uint8).reshape(height, width, -1)


if __name__ == "__main__":
    end = time.monotonic() + float(sys.argv[1])
    first = int(sys.argv[2]) if len(sys.argv) > 2 else time.time_ns() % 10**9
    print(f"Fuzzing from seed {first}", flush=True)
    tally = Counter()
    for seed in itertools.takewhile(lambda _: time.monotonic() < end, itertools.count(first)):
        try:
            fuzz(seed, tally)
        except Exception as error:
            error.add_note(f"The seed was {seed}.")
            raise
    for reason, count in tally.most_common():
        print(f"{count:8}  {' '.join(reason.split())}")
    print(f"No fault in {tally.total()} damaged images.")

from collections import Counter

from tests.frames.fuzz import fuzz


def test_damaged_images_are_refused_or_decoded_as_the_format_says():
    tally = Counter()
    for seed in range(24):
        fuzz(seed, tally)
    assert set(tally) >= {
        "decoded",
        "their checksum is wrong",
        "a stripe is cut short",
        "a stripe has bytes left over",
        "a tile is predicted from pixels that don't exist",
        "a correction names an impossible pixel",
        "a stripe is not valid LZ",
        "a stripe is not valid Zstandard",
        "bad png",
    }

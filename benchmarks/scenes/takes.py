"""Two captures of each scene, so that nothing is tuned on the frames whose figures are published.

Whoever does tune on the held-out take should give it new values and a new prefix.
"""

import os
from typing import NamedTuple

# Set for a whole run, as every process that replays a scene must load the same take.
HELD_OUT_VARIABLE = "HARNESS_HELD_OUT_SCENES"


class Take(NamedTuple):
    prefix: str  # of its files in the cache
    doom_map: str
    camera: tuple[float, float, float]  # the robot's: distance, azimuth and elevation
    swing: tuple[float, ...]  # of the arm's joints, in radians
    article_start: int  # pixels from the page's top
    strides: tuple[int, ...]  # pixels scrolled between frames: keys, wheel notches and swipes
    notes_topic: str
    sentence: str
    photo: str


PRACTICE = Take(
    prefix="",
    doom_map="map01",
    camera=(2.2, 70, -35),
    swing=(0.9, 0.5, -0.3, 0.7, 0.6, 0.6, 0.8),
    article_start=0,
    strides=(40, 53, 100, 120, 120, 100, 67, 40, 17),
    notes_topic="execmodel",
    sentence="Each key that is pressed changes a few tiles.",
    photo="coffee",
)
HELD_OUT = Take(
    prefix="held-out-",
    doom_map="map07",
    camera=(1.9, 105, -25),
    swing=(-0.7, 0.6, 0.4, 0.8, -0.5, 0.7, -0.6),
    article_start=5000,
    strides=(24, 57, 114, 133, 96, 114, 48, 31, 9, 72),
    notes_topic="types",
    sentence="Nobody had seen these words before, had they?",
    photo="chelsea",
)


def current() -> Take:
    return HELD_OUT if os.environ.get(HELD_OUT_VARIABLE) else PRACTICE

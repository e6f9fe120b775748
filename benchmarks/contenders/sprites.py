"""A game of any size that nothing was tuned to: squares that drift across a photograph."""

import numpy as np
import skimage.data
from PIL import Image

SIDE, PIXELS_PER_SQUARE = 24, 40_000


class Sprites:
    def __init__(self, width: int, height: int, numbers: int) -> None:
        self.backdrop = np.array(Image.fromarray(skimage.data.coffee()).resize((width, height)))
        self.room = np.array([height, width]) - SIDE
        self.count, self.numbers = width * height // PIXELS_PER_SQUARE + 1, numbers

    def profile(self):
        height, width, _ = self.backdrop.shape
        return {"kind": "game", "name": "sprites", "control_hz": 20, "screen": [width, height]}

    def reset(self):
        rng = np.random.default_rng(0)
        self.places = rng.integers(self.room, size=(self.count, 2))
        self.speeds = rng.integers(1, 9, (self.count, 2))
        self.readings, self.screen = rng.random(self.numbers), self.backdrop.copy()

    def tick(self, command):
        for y, x in self.places.tolist():
            self.screen[y : y + SIDE, x : x + SIDE] = self.backdrop[y : y + SIDE, x : x + SIDE]
        self.places = (self.places + self.speeds) % self.room
        for y, x in self.places.tolist():
            self.screen[y : y + SIDE, x : x + SIDE] = 255

    def state(self):
        return {"ended": False, "readings": self.readings}

    def observe(self):
        return {"images": {"screen": self.screen}}

    def outcome(self):
        return {"success": False}

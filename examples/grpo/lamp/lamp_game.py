"""A game of one move. Its text is always the same, so a blind model wins half of the time."""

import random

import numpy as np

COLOURS = {"r": (230, 30, 30), "g": (30, 230, 30)}


class Lamp:
    def profile(self):
        return {"kind": "game", "name": "lamp", "control_hz": 20, "screen": [32, 32]}

    def reset(self, task="play", seed=0):
        self.colour, self.pressed = random.Random(seed).choice("rg"), None
        return {"instruction": "Tap r if the lamp is red, and g if it is green."}

    def tick(self, command):
        self.pressed = command["keys"]

    def state(self):
        return {"ended": self.pressed is not None}

    def observe(self):
        return {"images": {"screen": np.full((32, 32, 3), COLOURS[self.colour], np.uint8)}}

    def outcome(self):
        success = list(self.pressed or ()) == [self.colour]
        return {"success": success, "reward": float(success)}

"""A game whose parts take known times, and whose state tells what was done to it."""

import time

import numpy as np

TICK_SECONDS = 0.002
SIDE = 64


class Slow:
    def __init__(self, **pace):
        self.pace, self.resets, self.held = pace, 0, False

    def profile(self):
        controls = {"keys": ["w"], "buttons": []}
        return {"kind": "game", "name": "slow", "control_hz": 60, "controls": controls, **self.pace}

    def reset(self):
        self.resets, self.keys = self.resets + 1, 0

    def tick(self, command):
        time.sleep(TICK_SECONDS)
        self.keys, self.held = self.keys + len(command["keys"]), True

    def coast(self):
        pass

    def release_controls(self):
        self.held = False

    def state(self):
        return {"ended": False, "resets": self.resets, "keys": self.keys, "held": self.held}

    def observe(self):
        noise = np.random.default_rng(self.keys).integers(256, size=(SIDE, SIDE, 3), dtype=np.uint8)
        return {"images": {"screen": noise}}

    def outcome(self):
        return {"success": False, "reward": 0.0}

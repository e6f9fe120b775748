"""A worker that can be told to behave differently from one step on."""

import json
from pathlib import Path

import numpy as np


class Drifting:
    def __init__(self, change="", at=0, orders=None):
        """`orders` is a file that gives the other two anew at each reset."""
        self.change, self.at, self.orders = change, at, orders

    def changed(self, what):
        return self.change == what and self.steps >= self.at

    def profile(self):
        return {"kind": "game", "name": "drifting", "control_hz": 10, "screen": [65, 47]}

    def reset(self, seed=0):
        if self.orders:
            self.change, self.at = json.loads(Path(self.orders).read_text())
        self.steps, self.x = 0, seed
        return {"instruction": "Stop" if self.changed("instruction") else "Go"}

    def check_command(self, command):
        refuses = self.changed("verdict") or (command["dx"] < 0 and not self.changed("lenient"))
        return [{"check": "way", "message": "not that way"}] * refuses

    def tick(self, command):
        if self.changed("worker"):
            raise RuntimeError("worn out")
        self.steps, self.x = self.steps + 1, self.x + command["dx"]
        return {"reward": 1 + self.changed("reward")}

    def state(self):
        place = [self.x, float("nan"), 1 + 2**-52 * self.changed("state")]
        return {"ended": self.changed("ended"), "place": place} | (
            {"bag": []} if self.changed("empty") else {}
        )

    def observe(self):
        if self.change == "blind" and self.steps < self.at:
            raise RuntimeError("the camera is warming up")
        screen = np.full((47, 65, 3), 20 * self.steps, np.uint8)
        screen[30, 9, 2] += self.changed("frames")
        return {"images": {"screen": screen, "depth": np.full((4, 4), np.nan, np.float32)}}

    def outcome(self):
        elements = [{"id": "e2" if self.changed("ids") else "e1", "name": "Cart"}]
        return {"success": not self.changed("outcome"), "final_state": {"elements": elements}}

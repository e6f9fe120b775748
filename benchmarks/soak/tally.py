"""A game whose state and image depend on every command that it ever ran, and on their order."""

import random
import zlib

import numpy as np

FACTORY = f"{__name__}:Tally"
WIDTH, HEIGHT, PATCH = 160, 96, 12


class Tally:
    def profile(self):
        return {"kind": "game", "name": "tally", "control_hz": 60, "screen": [WIDTH, HEIGHT]}

    def reset(self, task="play", seed=0):
        self.ran, self.checksum = 0, seed
        self.screen = np.zeros((HEIGHT, WIDTH, 3), np.uint8)

    def tick(self, command):
        """Paints a patch and at times scrolls, so that frames travel as changes to earlier ones."""
        self.ran += 1
        value = self.checksum = zlib.crc32(b"%d" % command["dx"], self.checksum)
        if value % 64 == 0:
            self.screen[:] = np.roll(self.screen, 8, axis=0)
        x, y = value % (WIDTH - PATCH), (value >> 8) % (HEIGHT - PATCH)
        self.screen[y : y + PATCH, x : x + PATCH] = tuple(value.to_bytes(4, "big")[:3])

    def state(self):
        return {"ended": False, "ran": self.ran, "checksum": self.checksum}

    def observe(self):
        return {"images": {"screen": self.screen}}

    def outcome(self):
        return {"success": True, "reward": float(self.ran)}


class Mirror(Tally):
    """What the worker must show, worked out on the client's side."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self.reset()

    def next_command(self) -> dict[str, int]:
        self.tick(command := {"dx": self._rng.randint(-300, 300)})
        return command

    def agrees_with(self, view) -> bool:
        said = view.step, view.state["ran"], view.state["checksum"]
        return said == (self.ran, self.ran, self.checksum)

    def looks_like(self, view) -> bool:
        return view.images["screen"].tobytes() == self.screen.tobytes()

    def plays(self, env) -> bool:
        """One tick, and whether all came back right."""
        result = env.tick(self.next_command(), observe=True)
        return self.agrees_with(result) and self.looks_like(result)

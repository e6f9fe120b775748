"""Workers whose every image can be told from its step."""

import time

import numpy as np

from tests.protocol.probe import Probe, image_at


def scene(step, width=96, height=80):
    """A pattern that scrolls under a moving block: moves, changed tiles and unchanged ones."""
    rows, columns = np.ogrid[:height, :width]
    rows = rows + 3 * step * (rows > 20)
    pixels = np.dstack([rows * 7 + columns, rows // 4 ^ columns // 4, rows * columns // 9])
    pixels[4:12, step % width : step % width + 8] = step
    return (pixels % 256).astype(np.uint8)


class Scrolling(Probe):
    """Draws in the caller's slot where it can, and counts how often it is observed."""

    looks = 0

    def state(self):
        return {"ended": self.ended, "ticks": len(self.commands)}

    def observe(self, canvas):
        self.looks += 1
        screen = canvas("screen", self.size[1], self.size[0])
        screen[:] = scene(len(self.commands), *self.size)
        return {"images": {"screen": screen}}

    def outcome(self):
        return {"success": self.ended, "looks": self.looks}


class Blinking(Scrolling):
    def observe(self, canvas):
        if len(self.commands) == 2:
            raise RuntimeError("the camera is off")
        return super().observe(canvas)


class Live(Probe):
    """A desktop whose screen is new at each look."""

    looks = 0

    def profile(self):
        return {"kind": "desktop", "name": "live", "screen": self.size, "sandboxed": True}

    def tick(self, command): ...

    def observe(self):
        self.looks += 1
        self.buffer[:] = image_at(0, self.looks, *self.size)
        return {"images": {"screen": self.buffer}}


class Introspective(Probe):
    def state(self):
        import sys

        return {"mcap": "mcap" in sys.modules}


class SlowToDraw(Scrolling):
    """Its first image uses up the drawing budget of the whole test."""

    def observe(self, canvas):
        began = time.process_time()
        while not self.looks and time.process_time() - began < 0.5:
            pass
        return super().observe(canvas)

"""The environment behind every contender: each command moves a scene on by one frame."""

import numpy as np

from benchmarks import scenes

# A player who walks, strafes now and then, and keeps moving the mouse.
COMMANDS = [
    {"keys": ["w", "a"] if step // 16 % 2 else ["w"], "dx": step - 32} for step in range(64)
]


class Replay:
    def __init__(self, scene: str) -> None:
        self.frames = scenes.load(scene)
        self.steps = 0

    def advance(self, steps: int = 1) -> None:
        self.steps += steps

    @property
    def frame(self) -> np.ndarray | None:
        return self.frames[self.steps % len(self.frames)] if self.frames else None

"""A replayed scene as a harness-rpc worker. The task names the scene."""

from itertools import pairwise

import numpy as np

from benchmarks.contenders.replay import Replay


class ReplayWorker:
    def __init__(self, **pace):
        self.pace = pace

    def profile(self):
        return {
            "kind": "game",
            "name": "replay",
            "control_hz": 60,
            "controls": {"keys": ["w", "a", "s", "d"], "buttons": ["left"]},
            **self.pace,
        }

    def reset(self, task):
        self.replay = Replay(task)

    def tick(self, command):
        self.replay.advance()

    def coast(self):
        self.replay.advance()

    def state(self):
        return {"ended": False}

    def observe(self):
        return {"images": {"screen": self.replay.frame} if self.replay.frames else {}}

    def outcome(self):
        return {"success": False, "reward": 0.0}


class InPlaceWorker(ReplayWorker):
    """Repaints only what has changed since it last drew on that canvas, as a compositor does.

    A program knows where it draws; a replay has to work that out, which it does at the reset.
    """

    def reset(self, task):
        super().reset(task)
        frames = self.replay.frames
        self.damage = [changed_box(*pair) for pair in pairwise(frames + frames[:1])]
        # By the canvas's id: the step that it shows, and the canvas, so that its id stays its own.
        self.drawn = {}

    def observe(self, canvas):
        frame, now = self.replay.frame, self.replay.steps
        if frame is None:
            return {"images": {}}
        height, width, _ = frame.shape
        screen = canvas("screen", height, width)
        if id(screen) not in self.drawn:
            screen[:] = frame
        elif (then := self.drawn[id(screen)][0]) < now:
            boxes = [self.damage[step % len(self.damage)] for step in range(then, now)]
            tops, bottoms, lefts, rights = zip(*boxes, strict=True)
            stale = np.s_[min(tops) : max(bottoms), min(lefts) : max(rights)]
            screen[stale] = frame[stale]
        self.drawn[id(screen)] = now, screen
        return {"images": {"screen": screen}}


def changed_box(before: np.ndarray, after: np.ndarray) -> tuple[int, int, int, int]:
    """Top, bottom, left and right of what differs; inside out where nothing does."""
    height, width, channels = before.shape
    differs = (before != after).reshape(height, -1)
    rows = np.flatnonzero(differs.any(axis=1)).tolist()
    if not rows:
        return height, 0, width, 0
    columns = (np.flatnonzero(differs.any(axis=0)) // channels).tolist()
    return rows[0], rows[-1] + 1, columns[0], columns[-1] + 1

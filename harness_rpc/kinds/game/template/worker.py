"""A game: walk the blue square to the yellow one."""

import random

import numpy as np

from harness_rpc import BadRequest

COLUMNS, ROWS, CELL = 16, 9, 40
FLOOR, PLAYER, GOAL = (28, 32, 48), (80, 170, 255), (255, 206, 84)


class GameWorker:
    def __init__(self, step_limit):
        self.step_limit = step_limit

    def profile(self):
        return {
            "kind": "game",
            "name": "$name",
            "control_hz": 20,
            "screen": [COLUMNS * CELL, ROWS * CELL],
            "step_limit": self.step_limit,
        }

    def reset(self, task="play", seed=0):
        if task != "play":
            raise BadRequest(f"there is no task {task!r}; there is: play")
        chance = random.Random(seed)
        self.player = (1, chance.randrange(ROWS))
        self.goal = (chance.randrange(COLUMNS // 2, COLUMNS), chance.randrange(ROWS))
        return {"instruction": "Walk the blue square to the yellow one with w, a, s and d."}

    def tick(self, command):
        """Gets only commands that passed the shield, with keys, buttons, dx and dy filled in."""
        keys, (x, y) = command["keys"], self.player
        x += ("d" in keys) - ("a" in keys)
        y += ("s" in keys) - ("w" in keys)
        if 0 <= x < COLUMNS and 0 <= y < ROWS:
            self.player = (x, y)

    def state(self):
        """The agent reads this, so the score stays out of it."""
        return {"ended": self.player == self.goal}

    def observe(self):
        screen = np.full((ROWS * CELL, COLUMNS * CELL, 3), FLOOR, np.uint8)
        for (x, y), colour in ((self.goal, GOAL), (self.player, PLAYER)):
            screen[y * CELL : (y + 1) * CELL, x * CELL : (x + 1) * CELL] = colour
        return {"images": {"screen": screen}}

    def outcome(self):
        """Only the run can read this."""
        success = self.player == self.goal
        return {"success": success, "reward": float(success)}

    def snapshot(self):
        return self.player, self.goal

    def restore(self, snapshot):
        self.player, self.goal = snapshot


def create_environment(step_limit=100):
    return GameWorker(step_limit)

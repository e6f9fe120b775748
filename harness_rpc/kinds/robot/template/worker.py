"""An arm of two joints on a table, seen from above. Put your simulator or robot in its place."""

import numpy as np
from PIL import Image, ImageDraw

from harness_rpc import BadRequest

LINK_M = 0.3
REACHED_M = 0.02
SIDE_PX, PX_PER_M = 480, 360


def elbow_and_hand(joints):
    """Both places as (x, y), in metres from the shoulder."""
    angles = np.cumsum(joints)
    return np.cumsum(LINK_M * np.column_stack([np.cos(angles), np.sin(angles)]), axis=0)


class Arm:
    def __init__(self, step_limit):
        self.step_limit = step_limit

    def profile(self):
        """The joints and their limits are in the embodiment."""
        return {
            "kind": "robot",
            "name": "$name",
            "cameras": {"top": [SIDE_PX, SIDE_PX]},
            "step_limit": self.step_limit,
        }

    def reset(self, task="play", seed=0):
        if task != "play":
            raise BadRequest(f"there is no task {task!r}; there is: play")
        chance = np.random.default_rng(seed % 2**64)
        self.joints = np.array([-1.0, 0.6])
        self.goal = elbow_and_hand(chance.uniform([0, 0.5], [1.5, 2]))[1]
        return {"instruction": f"Move the hand to x={self.goal[0]:.3f} y={self.goal[1]:.3f}"}

    def tick(self, command):
        """Gets only joint targets that passed the shield, as an array. The motors lag a little."""
        self.joints = self.joints + 0.6 * (command - self.joints)

    def state(self):
        """The shield measures jumps from `joints`. The agent reads this too: no score here."""
        return {"ended": self.reached(), "joints": self.joints}

    def fk(self, joints):
        """With this the shield can check the hand's motion. No joints means the measured ones."""
        joints = self.joints if joints is None else joints
        x, y = elbow_and_hand(joints)[1]
        turn = sum(joints) / 2
        return {"poses": {"arm": [x, y, 0, np.cos(turn), 0, 0, np.sin(turn)]}}

    def observe(self):
        places = np.array([self.goal, (0, 0), *elbow_and_hand(self.joints)])
        goal, *arm = (SIDE_PX / 2 + places * (PX_PER_M, -PX_PER_M)).tolist()
        image = Image.new("RGB", (SIDE_PX, SIDE_PX), "#ece8df")
        draw = ImageDraw.Draw(image)
        draw.line([tuple(place) for place in arm], "#e8833a", 14)
        for (x, y), colour in [(goal, "#3aa76d"), *((place, "#33384a") for place in arm)]:
            draw.ellipse((x - 11, y - 11, x + 11, y + 11), colour)
        return {"images": {"top": image}}

    def outcome(self):
        """Only the run can read this."""
        return {"success": self.reached(), "reward": float(self.reached())}

    def snapshot(self):
        return self.joints, self.goal

    def restore(self, snapshot):
        self.joints, self.goal = snapshot

    def reached(self):
        return bool(np.linalg.norm(elbow_and_hand(self.joints)[1] - self.goal) < REACHED_M)


def create_environment(step_limit=100):
    return Arm(step_limit)

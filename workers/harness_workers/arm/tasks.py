"""The four tasks: how each arranges the scene for a seed, and when it succeeds."""

import math
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

COLOURS = ("red", "yellow", "blue")
CUBE_SIDE_M = 0.04
# Things are laid within these corners, and this far apart so that a gripper fits between them.
AREA = (0.27, -0.19), (0.5, 0.19)
SPACING_M = 0.12
BALL_HEIGHTS_M = 0.07, 0.2
REACH_TOLERANCE_M = 0.02
PAD_TOLERANCE_M = 0.025
STACK_TOLERANCE_M = 0.015
LIFTED_M = 0.015
AT_REST_M_S = 0.02

INSTRUCTIONS = {
    "reach": "Bring the point between the fingertips to the purple ball and hold it there.",
    "push": "Push the {0} cube onto the green pad without lifting it, and leave it there.",
    "pick_and_place": "Pick up the {0} cube, put it on the green pad and let go.",
    "stack": "Stack the {0} cube on the {1} cube and let go.",
}


@dataclass
class ArmTask:
    """One episode's goal. It holds plain values only, so that a snapshot can copy it."""

    name: str
    cube_colour: str  # the colour of the cube to move
    base_colour: str  # the colour of the cube to stack it on
    lifted: bool = False

    @property
    def instruction(self) -> str:
        return INSTRUCTIONS[self.name].format(self.cube_colour, self.base_colour)

    @property
    def failed(self) -> bool:
        return self.name == "push" and self.lifted

    def distance(self, data: Any) -> float:
        """The distance in metres from the hand or the cube to its goal."""
        if self.name == "reach":
            return math.dist(data.site("grip").xpos, data.body("ball").xpos)
        return math.dist(_cube(data, self.cube_colour)[:3], self._goal_position(data))

    def judge(self, model: Any, data: Any) -> bool:
        """Whether the goal is met at this moment. Call it after each period."""
        if self.name == "reach":
            return self.distance(data) <= REACH_TOLERANCE_M
        cube = _cube(data, self.cube_colour)
        # A cube that tumbles rises by less than this, and one in the air touches only fingers.
        self.lifted |= bool(cube[2] > CUBE_SIDE_M / 2 + LIFTED_M)
        place = self._goal_position(data)
        tolerance = STACK_TOLERANCE_M if self.name == "stack" else PAD_TOLERANCE_M
        if math.dist(cube[:2], place[:2]) > tolerance or abs(cube[2] - place[2]) > 0.004:
            return False
        support = f"{self.base_colour}_cube" if self.name == "stack" else "world"
        return (
            self.lifted == (self.name != "push")
            and math.hypot(*data.joint(f"{self.cube_colour}_cube").qvel[:3]) <= AT_REST_M_S
            and _touching(model, data, f"{self.cube_colour}_cube") == {support}
        )

    def _goal_position(self, data: Any) -> list[float]:
        if self.name == "stack":
            return [*_cube(data, self.base_colour)[:2], 1.5 * CUBE_SIDE_M]
        return [*data.body("pad").xpos[:2], CUBE_SIDE_M / 2]


def arrange_scene(name: str, seed: int, model: Any, data: Any) -> ArmTask:
    rng = np.random.default_rng([list(INSTRUCTIONS).index(name), seed % 2**64])
    colours = [COLOURS[index] for index in rng.permutation(len(COLOURS))]
    # For a push the other cubes stay at the side, out of its way.
    used = colours[:1] if name == "push" else colours
    goal, *spots = _scatter(rng, len(used) + 1)
    for colour, spot in zip(used, spots, strict=True):
        half_turn = rng.uniform(-math.pi, math.pi) / 2
        quaternion = math.cos(half_turn), 0, 0, math.sin(half_turn)
        _cube(data, colour)[:] = *spot, CUBE_SIDE_M / 2, *quaternion
    if name == "reach":
        data.mocap_pos[model.body("ball").mocapid] = *goal, rng.uniform(*BALL_HEIGHTS_M)
    elif name != "stack":
        data.mocap_pos[model.body("pad").mocapid] = *goal, 0.0006
    return ArmTask(name, colours[0], colours[1])


def _scatter(rng: np.random.Generator, count: int) -> Any:
    while True:
        spots = rng.uniform(*AREA, (count, 2))
        if all(math.dist(*pair) >= SPACING_M for pair in combinations(spots, 2)):
            return spots


def _cube(data: Any, colour: str) -> Any:
    return data.joint(f"{colour}_cube").qpos


def _touching(model: Any, data: Any, name: str) -> set[str]:
    body, pairs = model.body(name).id, model.geom_bodyid[data.contact.geom]
    return {model.body(other).name for other in pairs[(pairs == body).any(axis=1)].flat} - {name}

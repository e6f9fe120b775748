"""The reference agent. It knows only the instruction, the cameras and its own joints."""

import math
import re
from contextlib import suppress
from typing import Any

import numpy as np

from harness_rpc import EpisodeEnded

from .perception import Points, find_ball, find_cube, find_pad

CAMERAS = ["front", "front_depth"]
# Heights of the hand, in metres.
GRIP_Z, STACK_Z, CLEAR_Z = 0.02, 0.062, 0.115
# Each finger's distance from the middle.
OPEN, FORK, SHUT = 0.04, 0.006, 0.0
# From the middle of the hand to that of a cube that it pushes.
PUSH_REACH_M = 0.029
# A push turns its corner as near as it can to this distance from the base.
EASY_RADIUS_M = 0.38


class Hand:
    def __init__(self, env: Any) -> None:
        self._env = env
        self._home = self._targets = env.profile()["home"]

    def move(self, spot: Points, z: float, yaw: float = 0, seconds: float | None = None) -> None:
        """In a straight line, pointing down. Contact is what it is for, so collisions are fine."""
        down = [0, -math.sin(yaw / 2), math.cos(yaw / 2), 0]
        self._follow(self._env.plan(pose=[*spot, z, *down], straight=True, seconds=seconds))

    def go_home(self) -> None:
        self._follow(self._env.plan(joints=[*self._home[:-1], self._targets[-1]]))

    def grip(self, opening: float, periods: int = 4) -> None:
        self._targets = [*self._targets[:-1], opening]
        self.wait(periods)

    def wait(self, periods: int) -> None:
        self._env.ticks([self._targets] * periods)

    def _follow(self, plan: dict[str, Any]) -> None:
        if not plan["waypoints"]:
            raise RuntimeError(plan["reason"])
        self._env.ticks(plan["waypoints"])
        self._targets = plan["waypoints"][-1]


def reach(env: Any, hand: Hand) -> None:
    ball = find_ball(env.observe(cameras=CAMERAS))
    hand.move(ball[:2], ball[2])


def carry(env: Any, hand: Hand, colour: str, onto: str) -> None:
    view = env.observe(cameras=CAMERAS)
    spot, yaw = find_cube(view, colour)
    place, turn = (find_pad(view), yaw) if onto == "green" else find_cube(view, onto)
    hand.move(spot, CLEAR_Z, yaw)
    hand.move(spot, GRIP_Z, yaw)
    hand.grip(SHUT)
    hand.move(spot, CLEAR_Z, yaw)
    hand.move(place, CLEAR_Z, turn)
    hand.move(place, GRIP_Z + 0.002 if onto == "green" else STACK_Z, turn, seconds=0.5)
    hand.wait(2)
    hand.grip(OPEN)
    hand.move(place, CLEAR_Z, turn)


def push(env: Any, hand: Hand, colour: str) -> None:
    """Pushes squarely on one face and then on another, with the fingers as a fork."""
    pad = find_pad(env.observe(cameras=CAMERAS))
    hand.grip(FORK, 1)
    while True:
        spot, yaw = find_cube(env.observe(cameras=CAMERAS), colour)
        legs = []
        for turn in (yaw, yaw - math.copysign(math.pi / 2, yaw)):
            axis = np.array([math.cos(turn), math.sin(turn)])
            corner = spot + axis * ((pad - spot) @ axis)
            legs.append((abs(math.hypot(*corner) - EASY_RADIUS_M), turn, axis))
        for _, turn, axis in sorted(legs):
            if abs(length := (pad - spot) @ axis) < 0.008:
                continue
            ahead = axis * np.sign(length)
            behind, spot = spot - ahead * (PUSH_REACH_M + 0.012), spot + axis * length
            end = spot - ahead * PUSH_REACH_M
            hand.move(behind, 0.07, turn)
            hand.move(behind, GRIP_Z - 0.002, turn)
            hand.move(end, GRIP_Z - 0.002, turn, seconds=0.4 + 6 * abs(length))
            hand.move(end - ahead * 0.01, 0.07, turn)
        hand.wait(6)
        hand.go_home()


def agent(env: Any) -> None:
    hand = Hand(env)
    colours = re.findall(r"(\w+) (?:cube|pad)", env.instruction)
    with suppress(EpisodeEnded):
        if not colours:
            reach(env, hand)
        elif env.instruction.startswith("Push"):
            push(env, hand, colours[0])
        else:
            carry(env, hand, *colours)
        hand.wait(20)

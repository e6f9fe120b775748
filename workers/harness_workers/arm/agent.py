"""The reference agent. It knows only the instruction, the cameras and its own joints."""

import math
import re
from contextlib import suppress

import numpy as np

from harness_rpc import Env, EpisodeEnded
from harness_rpc.skills import Robot

from .perception import Points, find_ball, find_cube, find_pad

CAMERAS = ["front", "front_depth"]
# Heights of the hand, in metres.
GRIP_Z, STACK_Z, CLEAR_Z = 0.02, 0.062, 0.115
OPEN, FORK, SHUT = 1, 0.15, 0
# From the middle of the hand to that of a cube that it pushes.
PUSH_REACH_M = 0.029
# A push has two legs. Their corner is chosen near this distance from the base.
EASY_RADIUS_M = 0.38


class ArmSkills(Robot):
    """The robot's skills, and moves with the gripper pointing down."""

    def move(self, spot: Points, z: float, yaw: float = 0, seconds: float | None = None) -> None:
        """Moves the hand in a straight line, pointing down. It may touch things."""
        down = [0, -math.sin(yaw / 2), math.cos(yaw / 2), 0]
        self.move_straight([*spot, z, *down], seconds=seconds, touch=True)

    def go_home(self) -> None:
        self.move_joints(self.profile["home"][:-1], touch=True)


def reach(env: Env, arm: ArmSkills) -> None:
    ball = find_ball(env.observe(cameras=CAMERAS))
    arm.move(ball[:2], ball[2])


def carry(env: Env, arm: ArmSkills, colour: str, onto: str) -> None:
    view = env.observe(cameras=CAMERAS)
    spot, yaw = find_cube(view, colour)
    place, turn = (find_pad(view), yaw) if onto == "green" else find_cube(view, onto)
    arm.move(spot, CLEAR_Z, yaw)
    arm.move(spot, GRIP_Z, yaw)
    arm.gripper(SHUT)
    arm.move(spot, CLEAR_Z, yaw)
    arm.move(place, CLEAR_Z, turn)
    arm.move(place, GRIP_Z + 0.002 if onto == "green" else STACK_Z, turn, seconds=0.5)
    arm.gripper(OPEN)
    arm.move(place, CLEAR_Z, turn)


def push(env: Env, arm: ArmSkills, colour: str) -> None:
    """Pushes squarely on one face and then on another, with the fingers as a fork."""
    pad = find_pad(env.observe(cameras=CAMERAS))
    arm.gripper(FORK)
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
            arm.move(behind, 0.07, turn)
            arm.move(behind, GRIP_Z - 0.002, turn)
            arm.move(end, GRIP_Z - 0.002, turn, seconds=0.4 + 6 * abs(length))
            arm.move(end - ahead * 0.01, 0.07, turn)
        arm.wait(0.3)
        arm.go_home()


def agent(env: Env) -> None:
    arm = ArmSkills(env)
    colours = re.findall(r"(\w+) (?:cube|pad)", env.instruction)
    with suppress(EpisodeEnded):
        if not colours:
            reach(env, arm)
        elif env.instruction.startswith("Push"):
            push(env, arm, colours[0])
        else:
            carry(env, arm, *colours)
        arm.wait(1)

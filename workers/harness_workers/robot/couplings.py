"""Joints that a model ties to driven ones, as in a telescoping arm or a parallel linkage."""

from typing import Any, NamedTuple

import numpy as np

from .engine import mujoco


class Follower(NamedTuple):
    """It stands at `offset + slope * command[place]`."""

    place: int
    offset: float
    slope: float


def followers(model: Any, places: dict[int, int]) -> dict[int, Follower]:
    """By joint: the driven ones, which have these `places`, and all that linear equalities add."""
    found = {joint: Follower(place, 0, 1) for joint, place in places.items()}
    ties = (model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)) & (model.eq_obj2id >= 0)
    ties &= model.eq_active0 & (model.eq_data[:, 1] != 0) & ~model.eq_data[:, 2:5].any(axis=1)
    rules = []
    for tie in np.flatnonzero(ties):
        one, other = int(model.eq_obj1id[tie]), int(model.eq_obj2id[tie])
        rest, others_rest = model.qpos0[model.jnt_qposadr[[one, other]]]
        shift, slope = model.eq_data[tie, :2]
        offset = rest + shift - slope * others_rest
        rules += [(one, other, offset, slope), (other, one, -offset / slope, 1 / slope)]
    while new := [rule for rule in rules if rule[0] not in found and rule[1] in found]:
        for joint, leader, offset, slope in new:
            led = found[leader]
            found[joint] = Follower(led.place, offset + slope * led.offset, slope * led.slope)
    return found

"""Joints that a model ties to driven ones, as in a telescoping arm or a parallel linkage."""

from collections.abc import Set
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


def dragged(model: Any, site: int, known: Set[int]) -> set[int]:
    """The joints above a site that an equality moves with the `known` ones, in some other way."""
    found: set[int] = set()
    for tie in np.flatnonzero(model.eq_active0 & (model.eq_type <= int(mujoco.mjtEq.mjEQ_JOINT))):
        ends = [int(model.eq_obj1id[tie]), int(model.eq_obj2id[tie])]
        if model.eq_type[tie] == mujoco.mjtEq.mjEQ_JOINT:
            loop = set(ends)
        else:  # a connect or a weld
            by_site = model.eq_objtype[tie] == mujoco.mjtObj.mjOBJ_SITE
            one, other = model.site_bodyid[ends] if by_site else ends
            loop = _joints_above(model, one) ^ _joints_above(model, other)
        if loop & known:
            found |= loop - known
    return found & _joints_above(model, model.site_bodyid[site])


def _joints_above(model: Any, body: int) -> set[int]:
    own = set(np.flatnonzero(model.jnt_bodyid == body).tolist())
    return own | _joints_above(model, model.body_parentid[body]) if body else own

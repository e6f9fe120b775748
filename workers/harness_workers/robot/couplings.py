"""Joints that a model ties to driven ones, as in a telescoping arm or a parallel linkage."""

from collections.abc import Iterator, Set
from typing import Any, NamedTuple

import numpy as np

from .engine import mujoco


class JointCoupling(NamedTuple):
    """A joint whose position is `offset + slope * command[slot]`."""

    slot: int
    offset: float
    slope: float


def couplings(model: Any, indices: dict[int, int]) -> dict[int, JointCoupling]:
    """By joint id: the driven joints, and all that linear equalities tie to them."""
    found = {joint: JointCoupling(slot, 0, 1) for joint, slot in indices.items()}
    linear = (model.eq_type == int(mujoco.mjtEq.mjEQ_JOINT)) & (model.eq_obj2id >= 0)
    linear &= model.eq_active0 & (model.eq_data[:, 1] != 0) & ~model.eq_data[:, 2:5].any(axis=1)
    rules = []
    for equality in np.flatnonzero(linear):
        one, other = int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])
        rest, others_rest = model.qpos0[model.jnt_qposadr[[one, other]]]
        shift, slope = model.eq_data[equality, :2]
        offset = rest + shift - slope * others_rest
        rules += [(one, other, offset, slope), (other, one, -offset / slope, 1 / slope)]
    while new := [rule for rule in rules if rule[0] not in found and rule[1] in found]:
        for joint, leader, offset, slope in new:
            led = found[leader]
            found[joint] = JointCoupling(led.slot, offset + slope * led.offset, slope * led.slope)
    return found


def nonlinearly_coupled(model: Any, site: int, known: Set[int]) -> set[int]:
    """The joints above a site that a loop or a nonlinear equality moves with the `known` ones."""
    found = {joint for loop in loops(model) if loop & known for joint in loop - known}
    return found & _joints_above(model, model.site_bodyid[site])


def loops(model: Any) -> Iterator[set[int]]:
    """For each equality, the joints that it ties together."""
    active = model.eq_active0 & (model.eq_type <= int(mujoco.mjtEq.mjEQ_JOINT))
    for equality in np.flatnonzero(active):
        ends = [int(model.eq_obj1id[equality]), int(model.eq_obj2id[equality])]
        if model.eq_type[equality] == mujoco.mjtEq.mjEQ_JOINT:
            yield set(ends)
        else:  # a connect or a weld
            by_site = model.eq_objtype[equality] == mujoco.mjtObj.mjOBJ_SITE
            one, other = model.site_bodyid[ends] if by_site else ends
            yield _joints_above(model, one) ^ _joints_above(model, other)


def _joints_above(model: Any, body: int) -> set[int]:
    own = set(np.flatnonzero(model.jnt_bodyid == body).tolist())
    return own | _joints_above(model, model.body_parentid[body]) if body else own

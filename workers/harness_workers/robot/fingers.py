"""Turns a gripper's one value, which is its first finger's control, into that of each other."""

from typing import Any

import numpy as np

from .couplings import couplings
from .engine import mujoco
from .servos import servo_of

SAME = (-0.0, 1.0)  # adding -0.0 leaves every bit of a number as it is


def finger_map(model: Any, fingers: list[int], finger: int) -> tuple[float, float]:
    """The shift and the scale from the gripper's value to one of its actuators' control.

    An equality between the joints decides. Otherwise one range is laid over the other, reversed if
    the fingers would else move the same way.
    """
    first = fingers[0]
    if finger == first:
        return SAME
    leader, joint = joint_of(model, first), joint_of(model, finger)
    alignment = 0.0
    if leader is not None and joint is not None:
        if tie := couplings(model, {leader: 0}).get(joint):
            return tie.offset, tie.slope
        alignment = _alignment(model, leader, joint) if len(fingers) == 2 else 0.0
    ours, theirs = control_range(model, first), control_range(model, finger)
    mirrored = np.allclose(theirs, -ours[::-1]) and not np.allclose(theirs, ours)
    reverse = mirrored if abs(alignment) < 0.5 else alignment > 0
    if not np.isfinite([ours, theirs]).all():
        return (0.0, -1.0) if reverse else SAME
    start, end = theirs[::-1] if reverse else theirs
    scale = (end - start) / (ours[1] - ours[0])
    return start - scale * ours[0], scale


def joint_of(model: Any, actuator: int) -> int | None:
    """The joint whose position is this actuator's control, if there is one."""
    joint = int(model.actuator_trnid[actuator, 0])
    return joint if servo_of(model, joint) == actuator else None


def control_range(model: Any, actuator: int) -> Any:
    """What both the actuator and its joint allow."""
    control, ends = model.actuator_ctrladr[actuator], np.array([-np.inf, np.inf])
    if model.actuator_ctrllimited[control]:
        ends = model.actuator_ctrlrange[control]
    if (joint := joint_of(model, actuator)) is not None and model.jnt_limited[joint]:
        ends = ends.clip(*model.jnt_range[joint])
    return ends


def _alignment(model: Any, one: int, other: int) -> float:
    """The cosine between the ways that two fingers move as their joints' values grow.

    It is 0 unless both are mounted on one part, and so are no two joints of one finger.
    """
    bodies = model.jnt_bodyid[[one, other]]
    if len(set(model.body_weldid[model.body_parentid[bodies]])) > 1:
        return 0
    data, ways = mujoco.MjData(model), []
    mujoco.mj_fwdKinematics(model, data)
    for joint, body in zip((one, other), bodies, strict=True):
        way = data.xaxis[joint]
        if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE:
            way = np.cross(way, data.subtree_com[body] - data.xanchor[joint])
        ways.append(way / (np.linalg.norm(way) or 1))
    return float(ways[0] @ ways[1])

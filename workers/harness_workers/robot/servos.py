"""Finds a joint's position servo, or adds one. An added one acts on its joint and nothing else."""

import math
from typing import Any

import numpy as np

from .couplings import couplings
from .engine import mujoco

# An added servo follows its target at least this fast, in radians a second.
BANDWIDTH = 40.0
# It gives way by this much under the greatest load that is to be expected.
_GIVE = {int(mujoco.mjtJoint.mjJNT_HINGE): 0.05, int(mujoco.mjtJoint.mjJNT_SLIDE): 0.01}
_GRAVITY = 9.81
# MuJoCo can switch off the actuators of groups 0 to 30. We take the last of those, and the next.
GROUP_OFF, _GROUP_ALWAYS_ON = 30, 31
_HOLDER = "holding:"  # begins the name of an added motor


def servo_of(model: Any, joint: int) -> int | None:
    """The actuator whose control is this joint's position, if there is one."""
    for actuator in actuators_on(model, joint):
        gain, bias = model.actuator_gainprm[actuator], model.actuator_biasprm[actuator]
        gear = model.actuator_gear[model.actuator_outadr[actuator], 0]
        if follows_target(model, actuator) and (bias[0], bias[1], gear) == (0, -gain[0], 1):
            return actuator
    return None


def follows_target(model: Any, actuator: int) -> bool:
    """Whether each value of its control has one position at which it rests."""
    return bool(
        model.actuator_gaintype[actuator] == mujoco.mjtGain.mjGAIN_FIXED
        and model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_AFFINE
        and model.actuator_dyntype[actuator] != mujoco.mjtDyn.mjDYN_INTEGRATOR
        and model.actuator_gainprm[actuator, 0]
        and model.actuator_biasprm[actuator, 1]
    )


def actuators_on(model: Any, joint: int) -> list[int]:
    """The enabled actuators that drive a joint directly."""
    on_a_joint = model.actuator_trntype <= int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    found = np.flatnonzero(on_a_joint & (model.actuator_trnid[:, 0] == joint)).tolist()
    off = {group for group in range(_GROUP_ALWAYS_ON) if model.opt.disableactuator >> group & 1}
    return [actuator for actuator in found if model.actuator_group[actuator] not in off]


def is_floating(model: Any, joint: int, driven: list[int]) -> bool:
    """Whether a joint that nothing holds lies between this one and the world."""
    held = couplings(model, dict.fromkeys(driven, 0))
    dof = model.jnt_dofadr[joint]
    while (dof := model.dof_parentid[dof]) >= 0:
        above = int(model.dof_jntid[dof])
        servoed = any(follows_target(model, each) for each in actuators_on(model, above))
        braked = model.dof_damping[dof] > BANDWIDTH * model.dof_M0[dof]
        if not (above in held or servoed or braked):
            return True
    return False


def add_servo(spec: Any, model: Any, joint: int, floating: bool) -> None:
    """Adds a critically damped servo that is no stronger than the actuators that it replaces.

    On a fixed base it gets a motor for `HoldingTorques`. What a floating robot's joint must bear
    depends on what the robot stands on, so that has none.
    """
    name, dof = model.joint(joint).name, model.jnt_dofadr[joint]
    tied = couplings(model, {joint: 0}).items()
    inertia = sum(model.dof_M0[model.jnt_dofadr[each]] * tie.slope**2 for each, tie in tied)
    low, high = _strength(model, joint)
    if math.isfinite(high - low) and low < high:
        spec.joint(name).actfrcrange = low, high
        spec.joint(name).actfrclimited = mujoco.mjtLimited.mjLIMITED_TRUE
    load = min(_greatest_load(model, joint), max(-low, high))
    # Any stiffer, and it would act within one step, which MuJoCo's contacts can't allow for.
    firm = min(load / _GIVE[model.jnt_type[joint]], inertia / model.opt.timestep**2)
    kp = max(BANDWIDTH * (BANDWIDTH * inertia + model.dof_damping[dof]), firm)
    blank = mujoco.MjSpec()  # the model's own defaults would lend it their gear and their ranges
    on_joint = {"trntype": mujoco.mjtTrn.mjTRN_JOINT, "target": name, "group": _GROUP_ALWAYS_ON}
    servo = spec.add_actuator(blank.default, **on_joint)
    servo.set_to_position(kp=kp, kv=2 * math.sqrt(kp * inertia))
    if not floating:
        spec.add_actuator(blank.default, name=_HOLDER + name, **on_joint)
    for key in spec.keys:
        if len(key.ctrl):
            key.ctrl = [*key.ctrl, *[0] * (1 if floating else 2)]
    if spec.option.integrator != mujoco.mjtIntegrator.mjINT_IMPLICIT:
        spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST


class HoldingTorques:
    """Gives each added servo on a fixed base the torque that would hold its joint where it is."""

    def __init__(self, model: Any) -> None:
        self._model = model
        motors = [i for i in range(model.nactuator) if model.actuator(i).name.startswith(_HOLDER)]
        joints = model.actuator_trnid[motors, 0]
        self._controls, self._dofs = model.actuator_ctrladr[motors], model.jnt_dofadr[joints]
        self._own_gravcomp = model.jnt_actgravcomp[joints]  # which is not among the passive forces

    def apply(self, data: Any) -> None:
        """Call with `data`'s body poses up to date."""
        if not self._dofs.size:
            return
        velocities = data.qvel.copy()
        data.qvel[:] = 0
        mujoco.mj_fwdVelocity(self._model, data)
        data.qvel[:] = velocities
        torques = (data.qfrc_bias - data.qfrc_passive)[self._dofs]
        data.ctrl[self._controls] = torques - self._own_gravcomp * data.qfrc_gravcomp[self._dofs]


def _strength(model: Any, joint: int) -> tuple[float, float]:
    """The least and the most force that the model's actuators, if it has any, put on a joint."""
    ranges = []
    for actuator in actuators_on(model, joint):
        control, ends = model.actuator_ctrladr[actuator], np.array([-np.inf, np.inf])
        is_motor = (
            model.actuator_gaintype[actuator] == mujoco.mjtGain.mjGAIN_FIXED
            and model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_NONE
            and model.actuator_dyntype[actuator] != mujoco.mjtDyn.mjDYN_INTEGRATOR
        )
        if is_motor and model.actuator_ctrllimited[control]:
            ends = model.actuator_gainprm[actuator, 0] * model.actuator_ctrlrange[control]
        if model.actuator_forcelimited[actuator]:
            ends = ends.clip(*model.actuator_forcerange[actuator])
        if gear := model.actuator_gear[model.actuator_outadr[actuator], 0]:
            ranges.append(np.sort(gear * ends))
    total = np.sum(ranges or [np.array([-np.inf, np.inf])], axis=0)
    if model.jnt_actfrclimited[joint]:
        total = total.clip(*model.jnt_actfrcrange[joint])
    return float(total[0]), float(total[1])


def _greatest_load(model: Any, joint: int) -> float:
    """The whole robot's weight; for a hinge, at the far end of the link that it turns."""
    body = model.jnt_bodyid[joint]
    weight = float(_GRAVITY * model.body_subtreemass[model.body_rootid[body]])
    if model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_SLIDE:
        return weight
    ends = [*model.body_pos[model.body_parentid == body], model.body_ipos[body]]
    lever = np.linalg.norm(ends - model.jnt_pos[joint], axis=1).max()
    return weight * max(float(lever), *model.geom_rbound[model.geom_bodyid == body], 0)

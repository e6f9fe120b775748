"""Compiles a model, with the servos and cameras that its embodiment needs and it lacks."""

import math
from typing import Any

import numpy as np

from harness_rpc import ConfigError

from .description import CameraMount, RobotDescription
from .engine import find, mujoco, names

# How fast an added servo follows its target, in radians a second.
SERVO_BANDWIDTH = 40.0
# MuJoCo can switch off the actuators of groups 0 to 30. We take the last of those, and the next.
_GROUP_OFF, _GROUP_ALWAYS_ON = 30, 31


def build_model(description: RobotDescription) -> Any:
    try:
        spec = mujoco.MjSpec.from_file(str(description.model_file))
        original = spec.compile()
        joints = _driven_joints(original, description)
        competing = []
        for joint in joints:
            others = _actuators_on(original, joint)
            if (servo := servo_of(original, joint)) is None:
                _add_servo(spec, original, joint)
                competing += others + _tendon_actuators_on(original, joint)
            else:
                competing += [i for i in others if i != servo and follows_target(original, i)]
        for name, mount in description.table.cameras.items():
            if isinstance(mount, CameraMount):
                find(original, "body", mount.body)
                _add_camera(spec, name, mount)
        model = spec.compile()
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise ConfigError(f"{description.model_file} does not load: {cause}") from None
    named = {part for group in description.groups for part in group.fingers}
    competing = [actuator for actuator in competing if model.actuator(actuator).name not in named]
    model.actuator_group[competing] = _GROUP_OFF
    model.opt.disableactuator |= 1 << _GROUP_OFF if competing else 0
    model.opt.disableflags &= ~int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
    # Which bodies sleep is no part of MuJoCo's state, so a snapshot would not go on exactly.
    model.opt.enableflags &= ~int(mujoco.mjtEnableBit.mjENBL_SLEEP)
    _disable_mocap_welds(model, moved_by(model, joints))
    # A period is a whole number of steps, none longer than the model's own.
    steps = math.ceil(description.period / model.opt.timestep - 1e-9)
    model.opt.timestep = description.period / steps
    return model


def servo_of(model: Any, joint: int) -> int | None:
    """The actuator whose control is this joint's position, if there is one."""
    for actuator in _actuators_on(model, joint):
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


def moved_by(model: Any, joints: list[int]) -> set[int]:
    """The bodies that these joints move."""
    moved = set(model.jnt_bodyid[joints].tolist())
    for body, parent in enumerate(model.body_parentid.tolist()):  # parents come first
        if parent in moved:
            moved.add(body)
    return moved


def _disable_mocap_welds(model: Any, driven: set[int]) -> None:
    """Disables welds from the robot to mocap bodies, which would fight the servos."""
    for weld in np.flatnonzero(model.eq_type == int(mujoco.mjtEq.mjEQ_WELD)):
        ends = [model.eq_obj1id[weld], model.eq_obj2id[weld]]
        by_site = model.eq_objtype[weld] == mujoco.mjtObj.mjOBJ_SITE
        bodies = model.site_bodyid[ends] if by_site else ends
        if driven.intersection(bodies) and (model.body_mocapid[bodies] >= 0).any():
            model.eq_active0[weld] = False


def _actuators_on(model: Any, joint: int) -> list[int]:
    """The enabled actuators that drive a joint directly."""
    on_a_joint = model.actuator_trntype <= int(mujoco.mjtTrn.mjTRN_JOINTINPARENT)
    found = np.flatnonzero(on_a_joint & (model.actuator_trnid[:, 0] == joint)).tolist()
    off = {group for group in range(_GROUP_ALWAYS_ON) if model.opt.disableactuator >> group & 1}
    return [actuator for actuator in found if model.actuator_group[actuator] not in off]


def _tendon_actuators_on(model: Any, joint: int) -> list[int]:
    """The actuators that pull a joint by a fixed tendon, as is common for two fingers."""
    wraps = (model.wrap_type == int(mujoco.mjtWrap.mjWRAP_JOINT)) & (model.wrap_objid == joint)
    tendons = np.searchsorted(model.tendon_adr, np.flatnonzero(wraps), side="right") - 1
    on_a_tendon = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_TENDON)
    return list(np.flatnonzero(on_a_tendon & np.isin(model.actuator_trnid[:, 0], tendons)))


def _driven_joints(model: Any, description: RobotDescription) -> list[int]:
    wanted = []
    actuators = names(model, "actuator")
    for group in description.groups:
        wanted += group.joints + [part for part in group.fingers if part not in actuators]
    joints = [find(model, "joint", name) for name in dict.fromkeys(wanted)]
    for joint in joints:
        if model.jnt_type[joint] < int(mujoco.mjtJoint.mjJNT_SLIDE):
            raise ConfigError(f"the joint {model.joint(joint).name!r} is not a hinge or a slide")
    return joints


def _add_servo(spec: Any, model: Any, joint: int) -> None:
    """Adds a critically damped position servo, and gravity compensation for what it moves."""
    dof = model.jnt_dofadr[joint]
    inertia, damping = model.dof_M0[dof], model.dof_damping[dof]
    blank = mujoco.MjSpec()  # the model's own defaults would lend it their gear and their ranges
    spec.add_actuator(
        blank.default,
        trntype=mujoco.mjtTrn.mjTRN_JOINT,
        target=model.joint(joint).name,
        group=_GROUP_ALWAYS_ON,
    ).set_to_position(
        kp=SERVO_BANDWIDTH * (SERVO_BANDWIDTH * inertia + damping),
        kv=2 * SERVO_BANDWIDTH * inertia,
    )
    body = spec.joint(model.joint(joint).name).parent
    for moved in (body, *body.find_all("body")):
        moved.gravcomp = 1
    for key in spec.keys:
        if len(key.ctrl):
            key.ctrl = [*key.ctrl, 0]
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST


def _add_camera(spec: Any, name: str, mount: CameraMount) -> None:
    ahead = np.subtract(mount.look_at, mount.position)
    right = np.cross(ahead, mount.up or (0, 0, 1))
    if not right.any():
        raise ConfigError(f"the camera {name!r} looks along its 'up' or at itself; change one")
    axes = [*right, *np.cross(right, ahead)]
    spec.body(mount.body).add_camera(name=name, pos=mount.position, xyaxes=axes, fovy=mount.fovy)

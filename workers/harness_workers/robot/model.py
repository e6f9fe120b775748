"""Compiles a model, with the servos and cameras that its embodiment needs and it lacks."""

import math
from typing import Any

import numpy as np

from harness_rpc import ConfigError

from .description import Description, Mount
from .engine import find, mujoco, names

# How fast an added servo follows its target, in radians a second.
SERVO_BANDWIDTH = 40.0


def build_model(description: Description) -> Any:
    try:
        spec = mujoco.MjSpec.from_file(str(description.model_file))
        published = spec.compile()
        joints = _driven_joints(published, description)
        for joint in joints:
            if servo_of(published, joint) is None:
                _add_servo(spec, published, joint)
        for name, mount in description.table.cameras.items():
            if isinstance(mount, Mount):
                find(published, "body", mount.body)
                _add_camera(spec, name, mount)
        model = spec.compile()
    except ValueError as error:
        cause = " ".join(str(error).split())
        raise ConfigError(f"{description.model_file} does not load: {cause}") from None
    _cut_strings(model, moved_by(model, joints))
    # A period is a whole number of steps, none longer than the model's own.
    steps = math.ceil(description.period / model.opt.timestep - 1e-9)
    model.opt.timestep = description.period / steps
    return model


def servo_of(model: Any, joint: int) -> int | None:
    """The actuator whose control is this joint's position, if there is one."""
    for actuator in _actuators_on(model, joint):
        gain, bias = model.actuator_gainprm[actuator], model.actuator_biasprm[actuator]
        if follows_target(model, actuator) and (
            bias[0] == 0 and bias[1] == -gain[0] and model.actuator_gear[actuator, 0] == 1
        ):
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


def _cut_strings(model: Any, driven: set[int]) -> None:
    """Many models drag the hand along by a weld to a mocap body, which would fight the servos."""
    for weld in np.flatnonzero(model.eq_type == int(mujoco.mjtEq.mjEQ_WELD)):
        ends = [model.eq_obj1id[weld], model.eq_obj2id[weld]]
        by_site = model.eq_objtype[weld] == mujoco.mjtObj.mjOBJ_SITE
        bodies = model.site_bodyid[ends] if by_site else ends
        if driven.intersection(bodies) and (model.body_mocapid[bodies] >= 0).any():
            model.eq_active0[weld] = False


def _actuators_on(model: Any, joint: int) -> list[int]:
    on_a_joint = model.actuator_trntype == int(mujoco.mjtTrn.mjTRN_JOINT)
    return [int(i) for i in np.flatnonzero(on_a_joint & (model.actuator_trnid[:, 0] == joint))]


def _driven_joints(model: Any, description: Description) -> list[int]:
    wanted = []
    actuators = names(model, "actuator")
    for group in description.groups:
        wanted += group.joints
        if gripper := group.gripper:
            parts = description.table.grippers.get(gripper, [gripper])
            wanted += [part for part in parts if part not in actuators]
    joints = [find(model, "joint", name) for name in dict.fromkeys(wanted)]
    for joint in joints:
        if model.jnt_type[joint] < int(mujoco.mjtJoint.mjJNT_SLIDE):
            raise ConfigError(f"the joint {model.joint(joint).name!r} is not a hinge or a slide")
    return joints


def _add_servo(spec: Any, model: Any, joint: int) -> None:
    """Critically damped for the joint's inertia. What it moves is relieved of its own weight."""
    for replaced in _actuators_on(model, joint):
        spec.actuators[replaced].gainprm[:] = 0
        spec.actuators[replaced].biasprm[:] = 0
    dof = model.jnt_dofadr[joint]
    inertia, damping = model.dof_M0[dof], model.dof_damping[dof]
    spec.add_actuator(
        trntype=mujoco.mjtTrn.mjTRN_JOINT, target=model.joint(joint).name
    ).set_to_position(
        kp=SERVO_BANDWIDTH * (SERVO_BANDWIDTH * inertia + damping),
        kv=2 * SERVO_BANDWIDTH * inertia,
    )
    body = spec.joint(model.joint(joint).name).parent
    for moved in (body, *body.find_all("body")):
        moved.gravcomp = 1
    for key in spec.keys:
        key.ctrl = []
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST


def _add_camera(spec: Any, name: str, mount: Mount) -> None:
    ahead = np.subtract(mount.look_at, mount.position)
    right = np.cross(ahead, mount.up or (0, 0, 1))
    if not right.any():
        raise ConfigError(f"the camera {name!r} looks along its 'up' or at itself; change one")
    axes = [*right, *np.cross(right, ahead)]
    spec.body(mount.body).add_camera(name=name, pos=mount.position, xyaxes=axes, fovy=mount.fovy)

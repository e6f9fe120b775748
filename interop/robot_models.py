"""Serves published MJCF and URDF models, with plain MuJoCo on the same file as the oracle.

Under random targets, plain MuJoCo must give the same accelerations for the same state and the same
forces on the joints. One value must move all fingers of each gripper.
"""

import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import mujoco
import numpy as np

from harness_workers.robot.loading import read_spec
from harness_workers.robot.worker import MujocoRobot

REQUIREMENTS = (".[robot]", "gymnasium")
# Only their files are read, and robosuite's own requirements conflict with ours.
MODEL_PACKAGES = ("dm_control==1.0.54", "pybullet==3.2.7", "robosuite==1.5.2")

ROBOTS = {
    "gymnasium/envs/mujoco/assets/{}.xml": (
        "ant half_cheetah hopper humanoid humanoidstandup inverted_pendulum pusher_v5 reacher "
        "swimmer walker2d"
    ),
    "dm_control/suite/{}.xml": "cartpole cheetah finger hopper humanoid humanoid_CMU walker",
    "robosuite/models/assets/robots/{}/robot.xml": (
        "baxter iiwa jaco kinova3 panda sawyer ur5e xarm7"
    ),
    "pybullet_data/{}.urdf": (
        "a1/a1 kuka_iiwa/model mini_cheetah/mini_cheetah xarm/xarm6_robot franka_panda/panda"
    ),
}
_HAND = "robosuite/models/assets/grippers/{}.xml".format
GRIPPERS = {
    _HAND("panda_gripper"): ["finger_joint1", "finger_joint2"],
    _HAND("rethink_gripper"): ["r_finger_joint", "l_finger_joint"],
    _HAND("robotiq_gripper_140"): ["finger_1", "finger_2"],
    _HAND("jaco_three_finger_gripper"): ["thumb", "index", "pinky"],
    _HAND("bd_gripper"): ["arm_f1x"],
    "pybullet_data/franka_panda/panda.urdf": ["panda_finger_joint1"],
    "pybullet_data/xarm/xarm6_with_gripper.urdf": ["drive_joint"],
}


def locate(name: str, scratch: Path) -> Path:
    """robosuite's files are parts of a scene, so they get the settings of its base.xml."""
    package, _, rest = name.partition("/")
    file = Path(folder := find_spec(package).submodule_search_locations[0], rest)
    if package != "robosuite":
        return file
    tree, base = ElementTree.parse(file), ElementTree.parse(Path(folder, "models/assets/base.xml"))
    base.find("compiler").set("meshdir", str(file.parent))
    base.find("compiler").set("texturedir", str(file.parent))
    tree.getroot()[:0] = base.find("compiler"), base.find("option")
    tree.write(scratch / "model.xml")
    return scratch / "model.xml"


def serve(file: Path, joints: Sequence[str] = (), fingers: Sequence[str] = ()) -> MujocoRobot:
    gripper = ', gripper = "grip"' if fingers else ""
    text = 'name = "it"\nkind = "robot"\ncontrol_hz = 50\n'
    text += f'groups = [{{name = "g", joints = {list(joints)}{gripper}}}]\n'
    text += f'worker.model = "{file}"\n' + (f"worker.grippers.grip = {fingers}" if fingers else "")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "embodiment.toml").write_text(text)
        return MujocoRobot(Path(folder, "embodiment.toml"))


def hold(robot: MujocoRobot, targets: np.ndarray, periods: int) -> np.ndarray:
    for _ in range(periods):
        robot.tick(targets)
    assert not robot.state()["ended"], robot.outcome()["reason"]
    return np.array(robot.state()["joints"])


def check_robot(file: Path) -> str:
    spec = read_spec(file)  # MuJoCo alone can't load most of these URDFs
    plain = spec.compile()
    scalar = np.flatnonzero(plain.jnt_type >= int(mujoco.mjtJoint.mjJNT_SLIDE))
    joints = plain.actuator_trnid[:, 0] if plain.nu else scalar
    robot = serve(file, [plain.joint(joint).name for joint in joints])
    ours, profile, random = robot.data, robot.profile(), np.random.default_rng(0)
    excluded = set(robot.model.exclude_signature) - set(plain.exclude_signature)
    for pair in excluded:
        names = (plain.body(body).name for body in divmod(pair, 1 << 16))
        spec.add_exclude(bodyname1=next(names), bodyname2=next(names))
    plain = spec.compile()
    plain.opt.timestep = robot.model.opt.timestep
    plain.opt.disableflags |= int(mujoco.mjtDisableBit.mjDSBL_ACTUATION)
    data, dofs, worst, errors = mujoco.MjData(plain), plain.jnt_dofadr[joints], 0.0, []
    for _ in range(10):
        targets = profile["home"] + random.uniform(-0.3, 0.3, len(joints))
        targets = targets.clip(profile["action_low"], profile["action_high"])
        for _ in range(5):
            measured = hold(robot, targets, 5)
            mujoco.mj_forward(robot.model, ours)
            data.qpos, data.qvel, data.qacc_warmstart = ours.qpos, ours.qvel, ours.qacc_warmstart
            data.qfrc_applied[dofs] = ours.qfrc_actuator[dofs]
            mujoco.mj_forward(plain, data)
            worst = max(worst, np.abs(ours.qacc - data.qacc).max() / (1 + np.abs(data.qacc).max()))
        errors.append(np.abs(measured - targets))
    assert worst < 1e-6, f"accelerations differ by {worst:.2g}"
    assert np.median(errors) < 0.03, f"joints miss their targets by {np.median(errors):.2g}"
    return f"differs by {worst:.0e}, misses by {np.median(errors):.0e}, {len(excluded)} excluded"


def check_gripper(file: Path, fingers: list[str]) -> str:
    """A gripper with servos of its own must move as it does on an arm in plain MuJoCo."""
    robot, spec = serve(file, fingers=fingers), read_spec(file)
    spec.bodies[1].add_joint(armature=1e6)
    plain = spec.compile()
    data = mujoco.MjData(plain)
    (low,), (high,) = (robot.profile()[key] for key in ("action_low", "action_high"))
    positions = []
    for target in (0.75 * low + 0.25 * high, 0.25 * low + 0.75 * high):
        measured = hold(robot, np.array([target]), 100)
        positions.append(robot.data.actuator_length.copy())
        if plain.nu:
            data.ctrl = robot.data.ctrl
            mujoco.mj_step(plain, data, round(2 / plain.opt.timestep))
            ours, expected = positions[-1], data.actuator_length
        else:
            ours, expected = measured, target
        assert np.allclose(ours, expected, atol=0.02 * (high - low)), f"{ours} is not {expected}"
    assert np.ptp(positions, axis=0).min() > (high - low) / 5, f"a finger is stuck: {positions}"
    return f"goes from {low:g} to {high:g}"


def main() -> None:
    install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps"]
    subprocess.run([*install, *MODEL_PACKAGES], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        for pattern, names in ROBOTS.items():
            for name in map(pattern.format, names.split()):
                print(name, check_robot(locate(name, Path(scratch))), flush=True)
        for name, fingers in GRIPPERS.items():
            print(name, check_gripper(locate(name, Path(scratch)), fingers), flush=True)


if __name__ == "__main__":
    main()

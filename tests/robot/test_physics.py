"""Models as they are published: their physics is plain MuJoCo's, and they follow or are refused."""

from importlib.util import find_spec
from pathlib import Path

import mujoco
import numpy as np
import pytest

from harness_rpc import ConfigError
from harness_workers.robot.worker import MujocoRobot

GYMNASIUM = Path(find_spec("gymnasium").origin).parent / "envs/mujoco/assets"


def embodiment(joints, model="model.xml", fingers=None, more=""):
    gripper = ', gripper = "grip"' if fingers else ""
    text = f'groups = [{{name = "g", joints = {joints}{gripper}}}]\n[worker]\nmodel = "{model}"\n'
    return text + (f"grippers.grip = {fingers}\n" if fingers else "") + more


def hold(robot, targets, periods=50):
    for _ in range(periods):
        robot.tick(np.array(targets, float))
    return robot.state()["joints"]


@pytest.mark.parametrize("name", ["humanoid", "ant", "hopper", "inverted_double_pendulum"])
def test_plain_mujoco_given_the_same_joint_forces_accelerates_alike(build, name):
    """Also, those forces are within the strength of the model's own motors."""
    plain = mujoco.MjModel.from_xml_path(str(GYMNASIUM / f"{name}.xml"))
    joints, data = plain.actuator_trnid[:, 0], mujoco.MjData(plain)
    robot = build(embodiment([plain.joint(j).name for j in joints], GYMNASIUM / f"{name}.xml"))
    plain.opt.timestep, profile = robot.model.opt.timestep, robot.profile()
    random = np.random.default_rng(0)
    for _ in range(20):
        hold(robot, random.uniform(profile["action_low"], profile["action_high"]), 5)
        mujoco.mj_forward(robot.model, ours := robot.data)
        data.qpos, data.qvel, data.qacc_warmstart = ours.qpos, ours.qvel, ours.qacc_warmstart
        data.ctrl = ours.qfrc_actuator[plain.jnt_dofadr[joints]] / plain.actuator_gear[:, 0]
        mujoco.mj_forward(plain, data)
        assert ours.qacc == pytest.approx(data.qacc, rel=1e-6, abs=1e-6)


def test_a_free_robot_falls_with_all_of_its_weight(build):
    model = """<mujoco><worldbody><body pos="0 0 20"><freejoint/><geom size=".1" mass="1"/>
      <body pos="0 0 -.4"><joint name="hip" axis="0 1 0"/><geom size=".1" pos=".2 0 0" mass="9"/>
    </body></body></worldbody>
    <actuator><motor joint="hip" ctrlrange="-99 99"/></actuator></mujoco>"""
    robot = build(embodiment(["hip"]), model)
    assert hold(robot, [0]) == pytest.approx([0], abs=1e-6)
    assert 20 - robot.data.qpos[2] == pytest.approx(4.905, abs=0.02)


LEVER = """<mujoco><compiler angle="radian"/><worldbody>
  <body name="lever"><joint name="a" axis="0 1 0" {joint}/><geom pos=".5 0 0" size=".05" mass="2"/>
  </body>{world}</worldbody>{rest}</mujoco>"""


def lever(joint="", world="", rest=""):
    return LEVER.format(joint=joint, world=world, rest=rest)


def test_a_fixed_arm_bears_its_weight_and_its_springs_without_sagging(build):
    robot = build(embodiment(["a"]), lever('stiffness="30"'))
    assert hold(robot, [0.4]) == pytest.approx([0.4], abs=1e-5)


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (lever(rest='<actuator><motor joint="a" ctrlrange="-1 1"/></actuator>'), "at most 1"),
        (lever(rest='<actuator><position joint="a" kp="1" kv="5"/></actuator>'), "raise its kp"),
        (lever(rest='<actuator><position joint="a" kp="60"/></actuator>'), "damping"),
        (lever(rest='<actuator><position joint="a" kp="1e9"/></actuator>'), "diverged"),
        (
            lever(world='<geom name="post" pos=".5 0 0" size=".3"/>'),
            "'(post|lever)' presses on '(post|lever)'",
        ),
    ],
    ids=["weak", "soft", "undamped", "unstable", "stuck"],
)
def test_a_joint_that_cannot_follow_is_refused_with_the_cause(build, model, words):
    with pytest.raises(ConfigError, match=words):
        build(embodiment(["a"]), model)


def test_a_urdf_whose_links_overlap_at_rest_follows(build, tmp_path, capsys):
    (tmp_path / "meshes").mkdir()
    corners = [
        f"v {x} {y} {z}" for x in (-0.05, 0.05) for y in (-0.05, 0.05) for z in (-0.05, 0.05)
    ]
    (tmp_path / "meshes/cube.obj").write_text("\n".join(corners))
    link = """<link name="{}"><inertial><mass value=".1"/>
      <inertia ixx="1e-4" iyy="1e-4" izz="1e-4" ixy="0" ixz="0" iyz="0"/></inertial>
      <collision><geometry><mesh filename="package://own/meshes/cube.obj"/></geometry></collision>
    </link>"""
    (tmp_path / "arm.urdf").write_text(
        f"""<robot name="own">{link.format("base")}{link.format("shoulder")}
        <joint name="pan" type="revolute"><parent link="base"/><child link="shoulder"/>
          <origin xyz=".03 0 .07"/><axis xyz="0 0 1"/>
          <limit lower="-2" upper="2" effort="10" velocity="10"/></joint></robot>"""
    )
    robot = build(embodiment(["pan"], "arm.urdf", more='hands.g = "shoulder"'))
    assert hold(robot, [0.25]) == pytest.approx([0.25], abs=1e-4)
    assert robot.fk()["poses"]["g"][:3] == pytest.approx([0.03, 0, 0.07])
    assert "base and shoulder overlap at rest" in capsys.readouterr().err


HAND = """<mujoco><compiler angle="radian"/><worldbody><body name="palm">
  <geom type="box" size=".1 .2 .02"/>
  <body name="l" pos="0 .05 0"><joint name="l" {}/><geom pos=".1 0 0" size=".01"/></body>
  <body name="r" pos="0 -.05 0"><joint name="r" {}/><geom pos=".1 0 0" size=".01"/></body>
</body></worldbody>{}</mujoco>"""
SLIDE, HINGE = 'type="slide" axis="0 {} 0" range="{}"', 'axis="0 0 {}" range="{}"'
MIMIC = '<equality><joint joint1="r" joint2="l" polycoef="0 -1"/></equality>'
SERVOS = '<actuator><position name="l" joint="l" kp="9" dampratio="1" inheritrange="1"/>'
SERVOS += '<position name="r" joint="r" kp="9" dampratio="1" inheritrange="1"/></actuator>'


@pytest.mark.parametrize(
    ("left", "right", "rest", "fingers"),
    [
        (SLIDE.format(1, "0 .04"), SLIDE.format(-1, "0 .04"), "", "lr"),
        (SLIDE.format(1, "0 .04"), SLIDE.format(1, "-.04 0"), "", "lr"),
        (SLIDE.format(1, "-.01 .04"), SLIDE.format(1, "-.04 .01"), SERVOS, "lr"),
        (SLIDE.format(1, "-.03 .03"), SLIDE.format(1, "-.03 .03"), "", "lr"),
        (HINGE.format(1, "-.3 .3"), HINGE.format(1, "-.3 .3"), "", "lr"),
        (HINGE.format(1, "0 .7"), HINGE.format(1, "-1 1"), MIMIC, "lr"),
        (HINGE.format(1, "0 .7"), HINGE.format(1, "-1 1"), MIMIC, "l"),
    ],
)
def test_one_value_moves_both_fingers_apart(build, left, right, rest, fingers):
    robot = build(embodiment([], fingers=list(fingers)), HAND.format(left, right, rest))
    profile = robot.profile()
    assert [*profile["action_low"], *profile["action_high"]] == list(robot.model.jnt_range[0])
    assert hold(robot, [0.025]) == pytest.approx([0.025], abs=1e-4)
    one, other = robot.data.geom_xpos[1:, 1]
    assert one > 0.052 and other == pytest.approx(-one, abs=1e-4)


# Past 1 rad it meets a spring that is far too stiff for the time step.
WALL = '<tendon><fixed springlength="-1 1" stiffness="1e14"><joint joint="a" coef="1"/></fixed></tendon>'  # noqa: E501


class Survivor(MujocoRobot):
    """A task that pays for each period, and knows nothing of divergence."""

    def coast(self):
        super().coast()
        return {"reward": 1.0}

    def state(self):
        return super().state() | {"ended": False}

    def outcome(self):
        return {"success": True}


def test_a_divergence_is_a_loss_if_commands_caused_it_and_else_an_error(files):
    robot = Survivor(files(embodiment(["a"]), lever(rest=WALL)))
    results = []
    while not robot.state()["ended"] and len(results) < 100:
        results.append(robot.tick(np.array([1.5])))
    assert results[-2:] == [{"reward": 1.0}, None] and 0.5 < robot.state()["joints"][0] < 1.5
    outcome = robot.outcome()
    assert (
        not outcome["success"] and "agent's commands the simulation diverged" in outcome["reason"]
    )

    robot.reset()
    assert robot.outcome()["success"] and not robot.state()["ended"]
    robot.data.qpos[0] = 1.2  # as a task that lays out a bad scene would
    with pytest.raises(FloatingPointError, match="diverged"):
        robot.tick(np.array([0.0]))

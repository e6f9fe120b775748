import math

import numpy as np
import pytest

import harness_rpc
from harness_rpc import ConfigError

FRANKA = f"""
groups = [{{ name = "panda", gripper = "fingers", joints = {[f"robot:panda0_joint{n}" for n in range(1, 8)]} }}]
cameras = {{ left_cap = [160, 120] }}
[worker]
package = "gymnasium_robotics"
model = "envs/assets/kitchen_franka/kitchen_assets/kitchen_env_model.xml"
home = [0.15, -1.7, 1.8, -2.4, 0.26, 0.7, 1.6, 0.04]
hands = {{ panda = "end_effector" }}
grippers = {{ fingers = ["r_gripper_finger_joint", "l_gripper_finger_joint"] }}
"""  # noqa: E501
# Its published model has no actuators on the arm at all.
FETCH = """
cameras = { head_camera_rgb = [160, 120] }
[[groups]]
name = "fetch"
gripper = "fingers"
joints = [
    "robot0:shoulder_pan_joint", "robot0:shoulder_lift_joint", "robot0:upperarm_roll_joint",
    "robot0:elbow_flex_joint", "robot0:forearm_roll_joint", "robot0:wrist_flex_joint",
    "robot0:wrist_roll_joint",
]
[worker]
package = "gymnasium_robotics"
model = "envs/assets/fetch/pick_and_place.xml"
hands = { fetch = "robot0:grip" }
grippers = { fingers = ["robot0:l_gripper_finger_joint", "robot0:r_gripper_finger_joint"] }
"""
LIMB = """
<body name="{side}_upper" pos="0 {y} 0.5">
  <joint name="{side}_shoulder" axis="0 0 1" range="-2 2"/>
  <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.02"/>
  <body name="{side}_lower" pos="0.3 0 0">
    <joint name="{side}_elbow" axis="0 0 1"/>
    <geom type="capsule" fromto="0 0 0 0.3 0 0" size="0.02"/>
    <site name="{side}_tip" pos="0.3 0 0"/>
  </body>
</body>"""
# Torque motors, of which one is geared, a servo, and a joint with nothing.
PAIR = f"""
<mujoco>
  <compiler angle="radian"/>
  <worldbody>{LIMB.format(side="left", y=0.2)}{LIMB.format(side="right", y=-0.2)}</worldbody>
  <actuator>
    <motor joint="left_shoulder" gear="20"/>
    <position joint="left_elbow" kp="50" gear="3"/>
    <position joint="right_shoulder" kp="300" kv="15" ctrlrange="-1.5 3" timeconst="0.02"/>
  </actuator>
  <keyframe><key qpos="0.5 -0.3 -0.5 0.3" ctrl="0 0 0"/></keyframe>
</mujoco>"""
TWO_ARMS = """
groups = [
    { name = "left", joints = ["left_shoulder", "left_elbow"] },
    { name = "right", joints = ["right_shoulder", "right_elbow"] },
]
[worker]
model = "model.xml"
hands = { left = "left_tip", right = "right_tip" }
"""


@pytest.mark.parametrize(
    ("text", "tolerance"), [(FRANKA, 0.05), (FETCH, 0.015)], ids=["Franka", "Fetch"]
)
def test_a_published_robot_goes_where_its_plan_says(files, text, tolerance):
    with harness_rpc.launch("robot", embodiment=files(text)) as worker:
        env = worker.reset()
        profile = env.profile()
        assert {"fk", "ik", "plan", "snapshot"} <= set(profile["calls"])
        env.ticks([profile["home"]] * 25)
        (start,) = env.fk()["poses"].values()
        goal = np.add(start, [-0.1, -0.1, 0.1, 0, 0, 0, 0])
        plan = env.plan(pose=goal)
        assert plan["success"], plan["reason"]
        shut = [*plan["waypoints"][-1][:-1], 0.0]
        result = env.ticks(plan["waypoints"] + [shut] * 75, observe=True)
        assert result.executed
        (end,) = env.fk()["poses"].values()
        assert math.dist(end[:3], goal[:3]) < tolerance
        assert result.state["joints"][-1] < 0.005
        assert next(iter(result.images.values())).std() > 10
        assert not worker.outcome().success


def test_two_arms_move_together_or_alone_and_may_hit_each_other(files):
    with harness_rpc.launch("robot", embodiment=files(TWO_ARMS, PAIR)) as worker:
        env = worker.reset()
        profile = env.profile()
        assert profile["action_low"] == [-2, -2 * math.pi, -1.5, -2 * math.pi]
        assert profile["action_high"] == [2, 2 * math.pi, 2, 2 * math.pi]
        home = [0.5, -0.3, -0.5, 0.3]
        assert env.tick(home).state["joints"] == pytest.approx(home, abs=1e-6)
        assert env.ik([0.4, 0.3, 0.5], group="left")["joints"][2:] == pytest.approx(home[2:])

        goals = {"left": [0.4, 0.3, 0.5], "right": [0.35, -0.4, 0.5]}
        plan = env.plan(poses=goals, straight=True)
        assert plan["success"]
        assert env.ticks(plan["waypoints"] + plan["waypoints"][-1:] * 30).executed
        for group, pose in env.fk()["poses"].items():
            assert math.dist(pose[:3], goals[group]) < 0.001
        crossing = env.plan(poses={"left": [0.5, -0.05, 0.5], "right": [0.5, 0.05, 0.5]})
        assert crossing["reason"].startswith("left_lower would hit right_lower")


def test_a_robot_with_no_hand_offers_no_kinematics_and_coasts_by_the_clock(files):
    text = "max_hz = 50\n" + TWO_ARMS.partition("hands")[0]
    with harness_rpc.launch("robot", embodiment=files(text, PAIR)) as worker:
        env = worker.reset()
        assert env.profile()["calls"] == ["snapshot", "restore"]
        assert env.tick([0.7, -0.3, -0.5, 0.3]).state["joints"][0] < 0.6
        next(view for view in env.frames() if abs(view.state["joints"][0] - 0.7) < 0.001)
        assert env.step == 1


SERVO = '<position joint="a" kp="50" kv="2" {}/>'
ONE_JOINT = """
<mujoco>
  <compiler angle="radian"/>{}
  <worldbody>
    <body><joint name="a" range="-2 2"/><geom size="0.1"/></body>
    <body pos="1 0 0"><joint name="b" damping="1"/><geom size="0.1"/></body>
    <body pos="2 0 0"><joint name="ball" type="ball"/><geom size="0.1"/></body>
  </worldbody>
  <tendon><fixed name="cord"><joint joint="a" coef="1"/></fixed></tendon>
  <actuator><position joint="b" kp="50" gear="1"/>{}</actuator>
  <keyframe><key qpos="1 0.7 1 0 0 0" ctrl="0.7"/></keyframe>
</mujoco>"""
ONE_GROUP = 'groups = [{name = "g", joints = ["a"]}]\nworker.model = "model.xml"'


@pytest.mark.parametrize(
    ("settings", "actuators"),
    [
        ("", '<pid joint="a" kp="50" kv="2"/>'),
        ("", '<orientation joint="ball" kp="1"/>' + SERVO.format("")),
        ("", '<position jointinparent="a" kp="50" kv="2"/>'),
        ("", '<position tendon="cord" kp="50"/>'),
        ("", SERVO.format("") * 2),
        ("", SERVO.format('delay="0.04" nsample="30"')),
        ('<default><motor ctrlrange="-1 1"/></default>', '<motor joint="a"/>'),
        ('<default><general gear="100"/></default>', ""),
        ('<option actuatorgroupdisable="1"/>', SERVO.format('group="1"')),
        ('<option><flag actuation="disable"/></option>', ""),
    ],
)
def test_a_joint_holds_still_and_follows_whatever_actuators_it_had(build, settings, actuators):
    robot = build(ONE_GROUP, ONE_JOINT.format(settings, actuators))
    assert (robot.profile()["action_low"], robot.profile()["action_high"]) == ([-2], [2])
    for target, periods in ((1.0, 1), (1.5, 100)):
        for _ in range(periods):
            robot.tick(np.array([target]))
        assert robot.state()["joints"] == pytest.approx([target], abs=1e-3)
    assert robot.data.ctrl[0] == 0.7  # the keyframe's, for the joint that nobody drives


def test_a_snapshot_goes_on_exactly_in_a_model_whose_bodies_may_sleep(build):
    box = '<geom type="plane" size="9 9 1" pos="0 0 -1"/><body pos="3 0 -0.88"><freejoint/>'
    box += '<geom type="box" size="0.1 0.1 0.1"/></body></worldbody>'
    model = ONE_JOINT.format('<option><flag sleep="enable"/></option>', "")
    robot = build(ONE_GROUP, model.replace("</worldbody>", box))
    for _ in range(30):
        snapshot = robot.snapshot()
        robot.coast()
        first = robot.snapshot()
        robot.restore(snapshot)
        robot.coast()
        assert np.array_equal(robot.snapshot(), first)


def test_fk_and_ik_move_the_joints_that_are_tied_to_a_driven_one(build):
    tube = '<body><joint name="{}" type="slide" axis="1 0 0" ref="{}"/><geom size="0.05"/>'
    model = f"""
    <mujoco>
      <default><geom contype="0"/><joint damping="20"/></default>
      <worldbody>
        {tube.format("a", 0)}{tube.format("b", 0.3)}{tube.format("c", 0)}
        <site name="tip"/></body></body></body>
      </worldbody>
      <equality>
        <joint joint1="c" joint2="b" polycoef="0.1 2"/>
        <joint joint1="a" joint2="b" polycoef="0 0.5"/>
      </equality>
    </mujoco>"""
    robot = build(ONE_GROUP + '\nworker.hands.g = "tip"', model)
    found = robot.ik({"g": np.array([0.8, 0, 0])})
    assert found["success"] and found["joints"] == pytest.approx([0.1], abs=1e-4)
    foretold = robot.fk(found["joints"])["poses"]["g"][:3]
    for _ in range(200):
        robot.tick(found["joints"])
    assert robot.data.site("tip").xpos == pytest.approx(foretold, abs=1e-3)


@pytest.mark.parametrize(
    "tie",
    [
        '<connect site1="left_tip" site2="right_tip"/>',
        '<joint joint1="left_elbow" joint2="left_shoulder" polycoef="0 0 1"/>',
    ],
)
def test_a_hand_that_fk_would_misplace_is_refused(build, tie):
    model = PAIR.replace("<actuator>", f"<equality>{tie}</equality><actuator>")
    build(TWO_ARMS, model)  # with every joint driven, nothing is unknown
    with pytest.raises(ConfigError, match=r"can't find the hand of left.*'left_elbow'"):
        build(TWO_ARMS.replace(', "left_elbow"', ""), model)


def test_a_gripper_is_measured_in_the_units_of_its_command(build):
    model = """
    <mujoco>
      <worldbody><body><joint name="a" type="slide" axis="1 0 0" damping="20"/><geom size="0.05"/>
      </body></worldbody>
      <tendon><fixed name="cord"><joint joint="a" coef="0.5"/></fixed></tendon>
      <actuator><general name="grip" tendon="cord" ctrlrange="0 255" gainprm="0.2"
                         biastype="affine" biasprm="0 -1000 0"/></actuator>
    </mujoco>"""
    text = 'groups = [{name = "g", joints = [], gripper = "grip"}]\nworker.model = "model.xml"'
    robot = build(text, model)
    for _ in range(50):
        robot.tick(np.array([200.0]))
    assert robot.state()["joints"] == pytest.approx([200], abs=0.1)


def test_a_simulation_that_commands_make_diverge_is_a_lost_episode(files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wall = '<tendon><fixed springlength="-0.7 0" stiffness="1e14">'
    wall += '<joint joint="right_shoulder" coef="1"/></fixed></tendon><actuator>'
    embodiment = files(TWO_ARMS, PAIR.replace("<actuator>", wall))
    with harness_rpc.launch("robot", embodiment=embodiment) as worker:
        assert worker.reset().ticks([[0.5, -0.3, -0.75, 0.3]] * 50).ended
        assert "the simulation diverged" in worker.outcome().reason
        assert not worker.reset().tick([0.5, -0.3, -0.5, 0.3]).ended
    assert not list(tmp_path.glob("MUJOCO_LOG*"))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"left_elbow"', '"left_elbo"', "no joint 'left_elbo'; did you mean 'left_elbow'"),
        ('"left_tip"', '"tip"', "no site 'tip'"),
        ("left = ", "lefty = ", "'worker.hands.lefty'; did you mean 'left'"),
        ("model.xml", "other.xml", "there is no file"),
        ("model.xml", "embodiment.toml", "does not load"),
        ("model =", "modell =", "did you mean 'model'"),
        ("hands", 'package = "no_such_thing"\nhands', "no package 'no_such_thing'"),
        ("hands", "home = [0]\nhands", "has 1 values; 'groups' make 4"),
        ("hands", "home = [3, 0, 0, 0]\nhands", "left_shoulder 3; its range is -2 to 2"),
        ("hands", 'home = "rest"\nhands', "no key 'rest'"),
        ("groups", "action_low = [-9, -1, -1, -1]\ngroups", "beyond the model's limit of -2"),
        ("groups", 'cameras = ["top"]\ngroups', "no camera 'top'"),
        ('"right_elbow"', '"left_elbow"', "twice"),
        ('["left_shoulder", "left_elbow"]', "2", "by the model's names"),
    ],
)
def test_a_wrong_embodiment_gets_one_line_that_names_the_cause(build, old, new, words):
    with pytest.raises(ConfigError, match=words) as caught:
        build(TWO_ARMS.replace(old, new, 1), PAIR)
    assert "embodiment.toml" in str(caught.value)
    assert "\n" not in str(caught.value)

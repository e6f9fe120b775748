import numpy as np
import pytest

from harness_rpc.skills import NoPath, Rejected, Robot, SkillError, pixel_to_world
from harness_rpc.skills.geometry import pose_between, pose_error

DOWN = [0, 0, 1, 0]


@pytest.fixture(params=["template:robot", "arm"])
def robot(request, serve):
    """One has only `fk`, and the other `ik` and `plan` too."""
    return Robot(serve(request.param).reset("reach" if request.param == "arm" else None))


@pytest.fixture
def arm(serve):
    return Robot(serve("arm").reset("stack"))


def nearby(robot):
    return robot.pose()[:3] + np.array([-0.08, 0.1, 0])


def track(robot, monkeypatch):
    hands, ticks = [], robot.ticks

    def noting(commands):
        hands.extend(robot.env.fk(command)["poses"]["arm"][:3] for command in commands)
        return ticks(commands)

    monkeypatch.setattr(robot, "ticks", noting)
    return hands


def test_joints_arrive_and_take_the_time_given(robot):
    count = len(robot.profile["groups"][0]["joints"])
    goal = robot.joints()[:count] - np.eye(count)[0] * 0.8
    assert 40 <= robot.move_joints(goal, seconds=2).step <= 50
    assert robot.joints()[:count] == pytest.approx(goal, abs=0.01)


def test_too_short_a_time_is_stretched_to_pass_the_shield(robot):
    count = len(robot.profile["groups"][0]["joints"])
    goal = robot.joints()[:count] - np.eye(count)[0] * 0.9
    assert robot.move_joints(goal, seconds=0.01).step > 3


def test_a_straight_move_keeps_to_its_line(robot, monkeypatch):
    start, goal, hands = robot.pose()[:3], nearby(robot), track(robot, monkeypatch)
    robot.move_straight(goal)
    direction = (goal - start) / np.linalg.norm(goal - start)
    assert np.linalg.norm(np.cross(hands - start, direction), axis=1).max() < 0.003
    assert robot.pose()[:3] == pytest.approx(goal, abs=0.004)


def test_the_servo_keeps_its_speed_and_arrives(robot):
    start, goal = robot.pose()[:3], nearby(robot)
    robot.servo(goal, speed=0.2)
    aimed = robot.env.fk(robot.target)["poses"]["arm"][:3]
    assert np.linalg.norm(aimed - start) == pytest.approx(0.01, abs=0.002)
    for _ in range(25):
        robot.servo(goal, speed=0.2)
    assert robot.pose()[:3] == pytest.approx(goal, abs=0.004)


def test_a_goal_that_can_not_be_met_moves_nothing(robot):
    for move in (robot.move_to, robot.move_straight):
        with pytest.raises(NoPath):
            move([3, 0, 0])
    with pytest.raises(NoPath, match="can't be 9; its range is"):
        robot.move_joints([9] * len(robot.profile["groups"][0]["joints"]))
    with pytest.raises(SkillError, match="did you mean 'arm'"):
        robot.move_to([0.3, 0, 0], group="arms")
    assert robot.env.step == 0


def test_the_gripper_keeps_its_target_while_the_arm_moves(arm):
    arm.gripper(0.25)
    arm.move_to(nearby(arm))
    assert (arm.target[-1], arm.joints()[-1]) == pytest.approx((0.01, 0.01), abs=0.001)


def test_a_rejected_change_to_the_callers_array_is_not_the_target(arm):
    arm.tick(command := arm.target)
    command[0] += 1
    with pytest.raises(Rejected):
        arm.tick(command)
    assert arm.wait(0).executed


def test_contact_is_refused_unless_it_is_meant(arm):
    view = arm.env.observe()
    red, green, blue = np.moveaxis(view.images["front"].astype(int), 2, 0)
    rows, columns = np.nonzero((red > 3 * green) & (red > 3 * blue))
    x, y, _ = np.median(pixel_to_world(view, "front", columns, rows), axis=0)
    arm.gripper(0)
    arm.move_to([x, y, 0.12, *DOWN])
    with pytest.raises(NoPath, match=r"would hit .*`touch`"):
        arm.move_straight([x, y, 0.035, *DOWN])
    assert arm.move_straight([x, y, 0.035, *DOWN], touch=True).executed


def test_depth_and_height_agree_on_the_table_whole_scaled_or_cropped(arm):
    point = np.array([0.3, -0.33, 0])
    for options in ({}, {"max_side": 200}, {"crop": (11, 7, 300, 230)}):
        view = arm.env.observe(cameras=["front_depth"], **options)
        intrinsics, to_world = view.calibration["front_depth"]
        seen = intrinsics @ (np.linalg.inv(to_world) @ [*point, 1])[:3]
        origin, scale = view.placement["front_depth"]
        x, y = (seen[:2] / seen[2] + 0.5 - origin) * scale - 0.5
        assert pixel_to_world(view, "front_depth", x, y, z=0) == pytest.approx(point, abs=1e-6)
        assert pixel_to_world(view, "front_depth", x, y) == pytest.approx(point, abs=0.01)
    with pytest.raises(SkillError, match="wrist comes with no depth image"):
        arm.pixel_to_world("wrist", 5, 5)


def test_part_of_the_way_leaves_the_rest_of_the_shortest_turn():
    chance = np.random.default_rng(0)
    for _ in range(100):
        start, goal = poses = chance.normal(size=(2, 7))
        poses[:, 3:] /= np.linalg.norm(poses[:, 3:], axis=1, keepdims=True)
        whole = pose_error(start, goal)
        assert np.linalg.norm(whole[3:]) <= np.pi
        assert pose_error(pose_between(start, goal, 0.3), goal) == pytest.approx(0.7 * whole)


def test_a_plain_vector_takes_an_action_for_a_time(serve):
    robot = Robot(serve("Cart").reset())
    robot.apply([0.5], seconds=0.3)
    assert serve("Cart").outcome().details["commands"] == [[0.5]] * 3

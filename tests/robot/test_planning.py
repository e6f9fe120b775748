import math

import numpy as np
import pytest

from harness_workers.arm import perception
from harness_workers.arm.agent import ArmSkills

DOWN = [0, 0, 1, 0]


def hand_at(env, joints=None):
    return np.array(env.fk(joints)["poses"]["arm"])


def test_ik_undoes_fk_and_moves_nothing(arm):
    env, rng = arm.reset("stack"), np.random.default_rng(0)
    profile, before = env.profile(), env.state()
    for joints in rng.uniform(profile["action_low"], profile["action_high"], (15, 7)) * 0.9:
        pose = hand_at(env, joints)
        for goal in (pose, pose[:3]):
            found = env.ik(goal)
            assert found["success"], found
            reached = hand_at(env, found["joints"])
            assert math.dist(reached[:3], pose[:3]) <= 1e-4
            assert len(goal) == 3 or abs(reached[3:] @ pose[3:]) > 1 - 1e-6
            assert np.array_equal(
                np.clip(found["joints"], profile["action_low"], profile["action_high"]),
                found["joints"],
            )
    assert env.state() == before


@pytest.mark.parametrize("pose", [[2, 0, 0.2], [0.7, 0, 0.2, *DOWN], [1e300, -1e300, 0]])
def test_a_pose_out_of_reach_is_no_success(arm, pose):
    env = arm.reset("stack")
    found = env.ik(pose)
    assert not found["success"]
    assert found["position_error_m"] > 0.01
    for plan in (env.plan(pose=pose), env.plan(pose=pose, straight=True)):
        assert (plan["success"], plan["waypoints"]) == (False, [])
        assert "out of reach" in plan["reason"]


def test_every_waypoint_passes_the_shield(arm):
    """Also at the shortest time, into the table, and with the arm still moving."""
    rng, followed = np.random.default_rng(1), 0
    for seed in range(4):
        env = arm.reset("stack", seed)
        profile = env.profile()
        for _ in range(15):
            goal = [
                {"joints": rng.uniform(profile["action_low"], profile["action_high"]) * 0.6},
                {"pose": rng.uniform([0.05, -0.45, -0.02], [0.6, 0.45, 0.5])},
                {"pose": [*rng.uniform([0.2, -0.3, 0.005], [0.5, 0.3, 0.2]), *DOWN]},
            ][rng.integers(3)]
            seconds = [None, 0.01, 0.5][rng.integers(3)]
            plan = env.plan(**goal, straight=bool(rng.integers(2)), seconds=seconds)
            assert plan["waypoints"] or plan["reason"]
            if plan["waypoints"]:
                result = env.ticks(plan["waypoints"])
                assert result.count == len(plan["waypoints"]), result
                followed += 1
    assert followed >= 30


def test_a_straight_plan_keeps_to_its_line_and_its_time(arm):
    env = arm.reset("stack")
    start, goal = hand_at(env)[:3], np.array([0.45, 0.2, 0.15])
    plan = env.plan(pose=[*goal, *DOWN], straight=True, seconds=2)
    assert plan["success"]
    assert len(plan["waypoints"]) == 2 * env.profile()["control_hz"]
    along = (goal - start) / math.dist(goal, start)
    for joints in plan["waypoints"]:
        assert np.linalg.norm(np.cross(hand_at(env, joints)[:3] - start, along)) < 0.001
    env.ticks(plan["waypoints"] + plan["waypoints"][-1:] * 5)
    assert math.dist(hand_at(env)[:3], goal) < 0.001


def test_a_goal_that_the_shield_would_reject_gets_its_reason_and_no_waypoints(arm):
    env = arm.reset("stack")
    for goal, words in (
        ({"joints": [0, 0, 3, 0, 0, 0, 0]}, "elbow would be 3"),
        ({"pose": [0.3, 0.45, 0.2]}, "leave its workspace"),
    ):
        plan = env.plan(**goal)
        assert (plan["success"], plan["waypoints"]) == (False, [])
        assert words in plan["reason"]


def test_a_plan_names_what_it_would_hit_and_when(arm):
    env = arm.reset("push", 0)
    plan = env.plan(pose=[0.3, -0.3, 0.006, *DOWN], straight=True)
    assert not plan["success"]
    assert {(hit["first"], hit["second"]) for hit in plan["collisions"]} == {
        ("left_finger", "table"),
        ("right_finger", "table"),
    }
    first = plan["collisions"][0]["waypoint"]
    heights = [hand_at(env, plan["waypoints"][index])[2] for index in (first - 1, first)]
    assert heights[0] > 0.0099 and heights[1] < 0.0105  # the fingertips reach 1 cm further


def test_a_plan_sees_a_cube_between_two_waypoints(arm):
    env = arm.reset("push", 0)
    colour, hand = env.instruction.split()[2], ArmSkills(env)
    spot, _ = perception.find_cube(env.observe(), colour)
    hand.gripper(0)
    for height in (0.1, 0.03):
        hand.move(spot - [0, 0.06], height)
    plan = env.plan(pose=[*spot + np.array([0, 0.06]), 0.03, *DOWN], straight=True, seconds=0.01)
    assert len(plan["waypoints"]) <= 3
    assert {hit["second"] for hit in plan["collisions"]} == {f"{colour}_cube"}


def test_what_the_gripper_holds_goes_with_it_and_stays_gripped(arm):
    env = arm.reset("stack", 0)
    view, hand, words = env.observe(), ArmSkills(env), env.instruction.split()
    (spot, yaw), (other, _) = (perception.find_cube(view, words[index]) for index in (2, 6))
    hand.move(spot, 0.1, yaw)
    hand.move(spot, 0.02, yaw)
    hand.gripper(0)
    lift = env.plan(pose=[*spot, 0.12], straight=True)
    assert lift["success"], lift
    assert {waypoint[-1] for waypoint in lift["waypoints"]} == {0.0}
    assert env.ik([*spot, 0.12])["joints"][-1] == 0.0
    env.ticks(lift["waypoints"])
    hand.move(other, 0.12)
    hand.wait(0.2)
    # Low enough for the cube to strike the other one, and too high for the fingers to.
    down = env.plan(pose=[*other, 0.054, *DOWN], straight=True)
    assert [(hit["first"], hit["second"]) for hit in down["collisions"]] == [
        (f"{words[2]}_cube", f"{words[6]}_cube")
    ]

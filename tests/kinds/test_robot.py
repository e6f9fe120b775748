import math

import numpy as np
import pytest

from harness_rpc._bounds import JointBounds
from harness_rpc.errors import BadRequest, WorkerError
from tests.kinds.rig import Rig, World

VECTOR = {"kind": "robot", "control_hz": 50, "action_low": [-1, -1, 0], "action_high": [1, 1, 1]}
ARM = VECTOR | {"groups": [{"name": "arm", "joints": ["waist", "elbow"], "gripper": True}]}
BOX = {"workspace": {"arm": {"low": [-0.5, -0.5, 0], "high": [0.5, 0.5, 0]}}}


def gantry(joints):
    """The hand is at (waist, elbow, 0). It scribbles on its argument, as a worker might."""
    pose = [*joints[:2], 0, 1, 0, 0, 0]
    joints[:] = 9
    return {"poses": {"arm": pose}}


def arm(joints=(0, 0, 0), **calls):
    world = World({"joints": list(joints)}, **calls)
    return Rig(ARM | {"shield": BOX if calls else {}}, world)


def test_the_worker_gets_the_targets_bit_for_bit():
    rig, target = arm(fk=gantry), np.array([-0.0, 0.1 + 0.2 - 0.25, 5e-324])
    assert rig.send(target) == []
    assert rig.plain.tobytes() == target.tobytes()


@pytest.mark.parametrize(
    ("target", "checks"),
    [
        ([0, 0], ["shape"]),
        ([], ["shape"]),
        (np.zeros((1, 3)), ["shape"]),
        (np.zeros(3, bool), ["shape"]),
        ([0, 0, True], ["shape"]),
        ([0, 0, "0"], ["shape"]),
        ({"targets": [0, 0, 0]}, ["shape"]),
        ([math.nan, 7, math.inf], ["finite", "finite"]),
        ([0.9, 0, 1.0011], ["joint_limit"]),
        ([0, 0, 1.001], []),
        ([0, 0, -0.001], []),
        ([0.3, -0.3, 1], []),
        ([0.300001, -0.31, 1], ["joint_jump", "joint_jump"]),
        (np.zeros(6, np.float32)[::2], []),
    ],
)
def test_the_first_check_that_fails_is_given_for_each_joint(target, checks):
    assert arm().send(target) == checks


def test_a_jump_must_be_far_from_both_the_last_target_and_the_measured_joint():
    rig = arm([0, 0.1, 0])
    assert rig.send([0, 0.4, 0]) == []
    assert rig.send([0, 0.7, 0]) == []
    assert rig.send([0, -0.2, 0]) == []
    assert rig.send([0, 0.5, 0]) == ["joint_jump"]
    assert str(rig.reasons[0]) == (
        "joint_jump: elbow is 0.7 rad from its last target and 0.4 rad from where it is; "
        "the limit is 0.3 (max_joint_jump_rad)"
    )
    assert rig.send([0, 0.5, 0]) == ["joint_jump"], "a rejected target became the baseline"


def test_a_worker_cannot_move_the_baseline_through_its_command():
    rig = arm()
    rig.send([0.1, 0, 0])
    rig.plain[0] = 0.9
    assert rig.send([0.9, 0, 0]) == ["joint_jump"]


def test_a_joint_outside_its_range_may_stay_or_move_back_in():
    assert [arm([1.2, 0, 0]).send([goal, 0, 0]) for goal in (1.1, 1.2, 1.21, -1.1)] == [
        [],
        [],
        ["joint_limit"],
        ["joint_limit"],
    ]


def test_a_hand_may_not_go_further_outside_its_box():
    assert arm([0.4, 0, 0], fk=gantry).send([0.5, 0, 0]) == []
    assert arm([0.4, 0, 0], fk=gantry).send([0.501, 0.29, 0]) == ["workspace"]
    assert arm([0.7, 0, 0], fk=gantry).send([0.6, 0, 0]) == []
    assert arm([0.7, 0, 0], fk=gantry).send([0.7, 0.1, 0]) == []
    assert arm([0.7, 0, 0], fk=gantry).send([0.71, 0, 0]) == ["workspace"]


def test_a_hand_may_not_jump_from_both_its_last_target_and_where_it_is():
    rig = arm(fk=gantry)
    assert rig.send([0.2, 0.2, 0]) == ["cartesian_jump"]
    assert rig.send([0.15, 0.2, 0]) == []
    saved = rig.shield.save()
    assert rig.send([-0.1, 0, 0]) == []
    assert rig.send([0.2, 0.2, 0]) == ["cartesian_jump"]
    restored = arm(fk=gantry)
    restored.shield.load(saved)
    assert restored.send([0.3, 0.4, 0]) == []


def test_a_plain_vector_has_only_its_range():
    rig = Rig(VECTOR)
    assert [rig.send([value, 0, 0]) for value in (-1, 1, 1.1)] == [[], [], ["joint_limit"]]
    assert "action[0]" in rig.reasons[0].message


def test_leaving_out_groups_does_not_free_a_robot_that_has_joints():
    assert Rig(VECTOR, World({"joints": np.zeros(3)})).send([1, 0, 0]) == ["joint_jump"]


@pytest.mark.parametrize("joints", [None, [0, 0], [0, math.nan, 0], "abc", np.zeros((3, 2))])
def test_unusable_measured_joints_are_a_worker_error(joints):
    with pytest.raises(WorkerError, match="joints"):
        Rig(ARM, World({"joints": joints})).send([0, 0, 0])


@pytest.mark.parametrize("poses", [{}, {"arm": [math.nan] * 7}, {"leg": [0] * 7}, None])
def test_an_unusable_fk_is_a_worker_error(poses):
    with pytest.raises(WorkerError, match="fk"):
        arm(fk=lambda joints: {"poses": poses}).send([0, 0, 0])


def test_the_kernel_agrees_with_numpy():
    rng, last, verdicts = np.random.default_rng(0), np.full(5, np.nan), set()
    jump = np.array([0.3, 0.3, 0.3, 0.3, np.inf])
    bounds = JointBounds([-1] * 5, [1] * 5, jump, 0.001)
    for _ in range(3000):
        now = rng.uniform(-1.1, 1.1, 10)[::2]
        goal = now + rng.normal(0, 0.2, 5)
        outside = (goal > np.maximum(1.001, now)) | (goal < np.minimum(-1.001, now))
        jumps = ~outside & (np.fmin(abs(goal - now), abs(goal - last)) > jump)
        faults = bounds.check(goal, now)
        assert bounds.joints_with(2) == list(np.flatnonzero(outside))
        assert bounds.joints_with(4) == list(np.flatnonzero(jumps))
        verdicts.add(faults)
        if not faults:
            bounds.commit()
            last = goal
    assert verdicts == {0, 2, 4, 6}


def test_fk_gives_poses_by_group():
    poses = {"poses": {"arm": [1, 2, 3, 0.1, 0.2, 0.3, 0.4]}}
    assert arm().ask("fk", poses) == ({"joints": None}, poses)


def test_ik_gets_named_unit_poses_and_may_fail():
    answer = {"success": np.False_, "reason": "out of reach", "position_error_m": 0.0}
    asked, got = arm().ask("ik", answer, pose=[1, 2, 3, 0, 0, 1.01, 0])
    assert asked["poses"]["arm"].tolist() == [1, 2, 3, 0, 0, 1, 0]
    assert got == answer | {"joints": None, "orientation_error_rad": None}
    with pytest.raises(ValueError, match="lacks 'success'"):
        arm().ask("ik", {"joints": [0, 0, 0]}, pose=[1, 2, 3])


def test_a_plan_that_collides_has_its_waypoints_but_no_success():
    hit = {"waypoint": 1, "first": "hand", "second": "table"}
    answer = {"success": True, "waypoints": np.eye(3), "collisions": [hit]}
    asked, got = arm().ask("plan", answer, pose=[1, 2, 3], straight=True)
    assert (asked["joints"], asked["straight"], len(asked["poses"]["arm"])) == (None, True, 3)
    assert got == {
        "success": False,
        "waypoints": np.eye(3).tolist(),
        "collisions": [hit],
        "reason": "hand would hit table at waypoint 1",
    }


@pytest.mark.parametrize(
    ("call", "arguments", "message"),
    [
        ("fk", {"joints": [0, 0]}, "this robot has 3"),
        ("fk", {"joints": []}, "empty"),
        ("fk", {"joints": [0, 0, math.nan]}, "not finite"),
        ("ik", {}, "give a pose"),
        ("ik", {"pose": [0] * 6}, "has 6 numbers"),
        ("ik", {"pose": [0] * 7}, "length 0"),
        ("ik", {"pose": [0] * 3, "group": "arms"}, "did you mean 'arm'"),
        ("plan", {"joints": [0] * 3, "pose": [0] * 3}, "either joints or a pose"),
        ("plan", {"joints": [0] * 3, "seconds": math.nan}, "seconds"),
    ],
)
def test_a_bad_argument_is_a_bad_request(call, arguments, message):
    with pytest.raises(BadRequest, match=f"^{call}: .*{message}"):
        arm().ask(call, None, **arguments)

import math
from contextlib import closing

import numpy as np
import pytest

import harness_rpc
from harness_rpc.compliance import check
from harness_workers.arm import perception
from harness_workers.arm.agent import ArmSkills, agent, carry
from harness_workers.arm.tasks import INSTRUCTIONS
from harness_workers.arm.worker import EMBODIMENT, create_environment


@pytest.fixture(scope="module")
def world():
    with closing(create_environment()) as world:
        yield world


def put(world, colour, *position):
    world.data.joint(f"{colour}_cube").qpos = [*position, 1, 0, 0, 0]


def rest(world, periods=20):
    for _ in range(periods):
        world.tick(world.profile()["home"])
    return world.outcome()


def test_it_passes_every_check():
    report = check("arm", task="reach", seeds=[0], steps=3)
    assert {finding.verdict for finding in report.findings} == {"passed"}, report


@pytest.mark.parametrize("task", INSTRUCTIONS)
def test_the_reference_agent_solves_each_task(arm, task):
    for seed in range(2):
        env = arm.reset(task, seed)
        assert env.state().keys() == {"joints", "step", "ended"}
        agent(env)
        outcome = arm.outcome()
        assert (outcome.success, outcome.terminated, outcome.reward) == (True, True, 1), outcome


@pytest.mark.parametrize("task", INSTRUCTIONS)
def test_holding_still_earns_nothing(world, task):
    for seed in range(10):
        world.reset(task, seed)
        outcome = rest(world, 10)
        assert (outcome["success"], outcome["reward"]) == (False, 0)


def test_an_unknown_task_lists_the_right_ones(arm):
    with pytest.raises(harness_rpc.BadRequest, match="reach, push, pick_and_place, stack"):
        arm.reset("juggle")


def test_a_cube_that_slid_to_the_pad_was_pushed_but_not_picked(world):
    for task, success in (("push", True), ("pick_and_place", False)):
        colour = world.reset(task, 0)["instruction"].split(" cube")[0].split()[-1]
        put(world, colour, *world.data.body("pad").xpos[:2], 0.02)
        assert rest(world)["success"] == success


def test_lifting_the_cube_ends_a_push_as_a_failure(arm):
    env = arm.reset("push", 0)
    with pytest.raises(harness_rpc.EpisodeEnded):
        carry(env, ArmSkills(env), env.instruction.split()[2], "green")
    outcome = arm.outcome()
    assert (outcome.success, outcome.reward, outcome.reason) == (False, 0, "the cube was lifted")


def test_a_cube_still_in_the_gripper_is_not_stacked(arm):
    class NeverOpens(ArmSkills):
        def gripper(self, opening):
            super().gripper(0)
            self.wait(1)

    env = arm.reset("stack", 0)
    words = env.instruction.split()
    carry(env, NeverOpens(env), words[2], words[6])
    assert not arm.outcome().success


def test_the_cameras_alone_show_where_a_cube_is(arm, world):
    for seed in range(3):
        world.reset("stack", seed)
        view = arm.reset("stack", seed).observe()
        for colour in ("red", "yellow", "blue"):
            spot, _ = perception.find_cube(view, colour)
            assert math.dist(spot, world.data.joint(f"{colour}_cube").qpos[:2]) < 0.004


def test_the_record_holds_what_the_simulator_got_bit_for_bit(tmp_path):
    rng = np.random.default_rng(0)
    with harness_rpc.launch(factory="tests.robot.spy:Spy", embodiment=EMBODIMENT) as worker:
        env = worker.reset(record=tmp_path / "episode.mcap", record_images=False)
        home = np.array(env.profile()["home"])
        sent = home + rng.uniform(-0.1, 0.1, (20, 7)) * [1, 1, 1, 1, 1, 1, 0.009]
        sent[3, 0], sent[4, 0] = -0.0, 5e-324
        assert (sent[:, 6] > 0.04).any()  # within the tolerance, and not to be clamped
        for command in sent:
            assert env.tick(command).executed
            assert not env.tick(command + 1).executed
        details = worker.outcome().details
    with harness_rpc.open_record(tmp_path / "episode.mcap") as record:
        recorded = np.array([step.command for step in record.steps])
    assert recorded.tobytes() == sent.tobytes()
    both_fingers = recorded[:, [0, 1, 2, 3, 4, 5, 6, 6]]
    assert details["controls"] == [row.tobytes().hex() for row in both_fingers]
    assert not details["clamped"]


def test_a_new_worker_repeats_a_recorded_episode_exactly(arm, tmp_path):
    agent(arm.reset("stack", 1, record=tmp_path / "episode.mcap", record_images=False))
    last, outcome = arm.restore(arm.snapshot()).observe(), arm.outcome()
    with harness_rpc.open_record(tmp_path / "episode.mcap") as record:
        steps = list(record.steps)
    with harness_rpc.launch("arm", transport="grpc") as other:
        env = other.reset("stack", 1)
        # Without the plans and images that the agent asked for, which must leave no trace.
        assert [env.tick(step.command).state for step in steps] == [s.after.state for s in steps]
        again = env.observe()
        assert other.outcome() == outcome
    assert all(np.array_equal(again.images[name], last.images[name]) for name in last.images)


def test_a_snapshot_in_mid_grasp_goes_on_exactly(arm):
    env = arm.reset("pick_and_place", 2)
    hand = ArmSkills(env)
    spot, yaw = perception.find_cube(env.observe(), env.instruction.split()[3])
    hand.move(spot, 0.1, yaw)
    hand.move(spot, 0.02, yaw)
    env.ticks([[*hand.target[:-1], 0.0]] * 2)
    snapshot, lift = arm.snapshot(), env.plan(pose=[*spot, 0.15], straight=True)["waypoints"]

    def play(env):
        return env.state(), [env.tick(each).state for each in lift], env.observe().images["wrist"]

    first = play(env)
    arm.reset("push", 5)
    second = play(arm.restore(snapshot))
    assert first[:2] == second[:2]
    assert np.array_equal(first[2], second[2])
    assert first[1][-1]["joints"][-1] == pytest.approx(0.02, abs=0.001)  # the cube is in it


@pytest.mark.parametrize(
    ("change", "check", "named"),
    [
        (lambda q: q[:-1], "shape", "7"),
        (lambda q: [*q[:2], math.nan, *q[3:]], "finite", "elbow"),
        (lambda q: [*q[:6], 0.05], "joint_limit", "gripper"),
        (lambda q: [*q[:4], q[4] + 0.31, *q[5:]], "joint_jump", "wrist_pitch"),
    ],
)
def test_a_bad_command_is_rejected_by_name_and_nothing_moves(arm, change, check, named):
    env = arm.reset("stack")
    before = env.observe()
    result = env.tick(change(env.profile()["home"]), observe=True)
    assert (result.executed, result.reasons[0].check) == (False, check)
    assert named in result.reasons[0].message
    assert result.state == before.state
    assert np.array_equal(result.images["front"], before.images["front"])


def test_the_hand_may_not_go_into_the_table(arm):
    env = arm.reset("stack")
    ArmSkills(env).move([0.3, -0.3], 0.02)
    result = env.tick(env.ik([0.3, -0.3, 0.0])["joints"])
    assert [reason.check for reason in result.reasons] == ["workspace"]


def test_a_long_arm_may_not_swing_its_hand_as_far_as_its_joints_could(arm):
    env = arm.reset("stack")
    stretched = np.array([0, 1.0, 0.6, 0, 1.3, 0, 0.04])
    env.ticks(env.plan(joints=stretched)["waypoints"] + [stretched] * 5)
    result = env.tick(stretched + np.array([0.29, -0.29, -0.29, 0, 0, 0, 0]))
    assert [reason.check for reason in result.reasons] == ["cartesian_jump"]

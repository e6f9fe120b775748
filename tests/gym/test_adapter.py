import time
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.wrappers import RescaleAction

from harness_rpc import BadRequest, ConfigError
from harness_rpc.adapters.gymnasium import (
    RejectedAction,
    RejectedActionWarning,
    WorkerEnv,
    WorkerVectorEnv,
)
from harness_rpc.frames.cores import usable_cores


def same(ours, theirs):
    return data_equivalence(ours, theirs, exact=True)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    "settings",
    [
        {"bench": "fakegame", "max_side": 96, "render_mode": "rgb_array"},
        {"bench": "arm", "task": "push", "cameras": ["wrist", "front_depth"]},
        {"bench": "gym", "task": "tests.gym.toys:Echo-v0"},
    ],
    ids=lambda settings: settings["bench"],
)
def test_it_passes_gymnasiums_own_check(settings):
    with gymnasium.make("harness_rpc/Worker-v0", on_rejection="report", **settings) as env:
        check_env(env.unwrapped, skip_render_check=True, skip_close_check=not env.render_mode)
        if env.render_mode:
            assert env.unwrapped.render().shape == (720, 1280, 3)


def test_mujoco_workers_in_one_process_each_draw_their_own_scene():
    small = {"arguments": {"width": 64, "height": 64}}
    count = 2 * usable_cores()
    vector = WorkerVectorEnv(
        "gym", count, task="Reacher-v5", options=small, render_mode="rgb_array"
    )
    with closing(vector):
        vector.reset(seed=[0] * count)
        vector.render()  # the first image aims each camera
        vector.reset(seed=range(count))
        first = vector.render()
        vector.reset(seed=range(count)[::-1])
        assert same(vector.render(), first[::-1]) and not same(*first[:2])


def test_an_episode_that_the_clock_ends_between_steps_is_terminated_and_paid_in_full():
    with WorkerEnv(factory="tests.gym.toys:Fuse", state=["left"]) as env:
        env.reset(seed=0)
        assert env.step(env.action_space.sample())[1:3] == (1, False)
        time.sleep(0.5)  # 25 periods, of which the fuse needs three
        left, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        assert (left.tolist(), reward, terminated, truncated) == ([0], 2, True, False)


def test_a_vector_steps_its_workers_at_once_and_pays_a_final_score(tmp_path):
    settings = {"factory": "tests.gym.toys:Meeting", "options": {"folder": tmp_path, "party": 2}}
    vector = gymnasium.make_vec("harness_rpc/Worker-v0", 2, state=["ticks"], **settings)
    with closing(vector):
        vector.reset(seed=0)
        actions = {"keys": np.ones((2, 1), np.int8), "mouse": np.zeros((2, 2))}
        assert vector.step(actions)[1].tolist() == [0, 0]
        with pytest.raises(BadRequest, match="is not in"):
            vector.step(actions | {"keys": np.array([[1], [2]])})
        ticks, rewards, terminated, _, info = vector.step(actions)
        assert (ticks.tolist(), rewards.tolist()) == ([[2], [2]], [7, 7])
        assert terminated.all() and info["is_success"].all()


def test_a_rejected_action_is_reported_and_never_clipped():
    with WorkerEnv("arm", cameras=[], step_limit=3, on_rejection="report") as env:
        joints, _ = env.reset(seed=0)
        with pytest.warns(RejectedActionWarning, match="joint_jump: waist"):
            after, reward, terminated, truncated, info = env.step(joints + np.eye(7)[0])
        assert same(after, joints) and (reward, terminated, truncated) == (0, False, False)
        assert "waist" in info["rejected"]
        assert "rejected" not in env.step(joints)[4]
        assert env.step(joints + np.nan)[3]  # the third attempt is the last
        with pytest.raises(ResetNeeded):
            env.step(joints)


def test_a_rejection_that_is_raised_loses_nothing_of_the_others_steps():
    settings = {"task": "Pendulum-v1", "options": {"render": False}}
    with closing(WorkerVectorEnv("gym", 2, **settings)) as vector:
        first, _ = vector.reset(seed=[0, 0])
        with pytest.raises(RejectedAction, match="ClipAction") as caught:
            vector.step(np.float32([[2.5], [2]]))
        assert caught.value.reasons[0].check == "joint_limit"
        observations, rewards, _, _, info = caught.value.step
        assert same(observations[0], first[0]) and info["_rejected"].tolist() == [True, False]
        again = vector.step(np.float32([[2], [2]]))
        assert same((again[0][0], again[1][0]), (observations[1], rewards[1]))


def test_one_environment_is_the_environment_itself_and_rounding_is_no_miss():
    direct = gymnasium.make("Pendulum-v1", g=3.0)
    tasks = {"moon": {"id": "Pendulum-v1", "arguments": {"g": 3.0}}}
    with WorkerEnv("gym", task="moon", options={"tasks": tasks, "render": False}) as env:
        options = {"x_init": 0.1}
        assert same(env.reset(seed=1, options=options), direct.reset(seed=1, options=options))
        assert (env.spec.id, env.spec.max_episode_steps) == ("Pendulum-v1", 200)
        for action in (np.nextafter(np.float32([2]), 3), np.float64([0.1])):
            ours, theirs = env.step(action), direct.step(action)
            assert same(ours[0], theirs[0]) and ours[1:] == theirs[1:]
        with pytest.raises(RejectedAction):
            env.step([2.0001])
        wrapped = RescaleAction(env, np.float32([0.1]), np.float32([0.7]))
        wrapped.step(wrapped.action_space.high)
        wrapped.set_wrapper_attr("g", 5.0)
        assert wrapped.get_wrapper_attr("g") == 5 and not wrapped.has_wrapper_attr("h")
        assert wrapped.get_wrapper_attr("_get_obs")().dtype == np.float32


def test_a_game_in_a_batch_draws_what_it_draws_alone():
    with closing(WorkerVectorEnv("fakegame", 2)) as vector, WorkerEnv("fakegame") as env:
        first = vector.reset(seed=4)[0]
        kept = first.copy()
        assert same(first[1], env.reset(seed=5)[0])
        actions = {key: np.zeros(s.shape, s.dtype) for key, s in vector.action_space.items()}
        actions["mouse"][1] = 30
        for _ in range(3):
            frames = vector.step(actions)[0]
            assert same(frames[1], env.step({key: a[1] for key, a in actions.items()})[0])
        assert same(first, kept) and first.flags.writeable and not same(frames, first)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"camera": ["screen"]}, "did you mean 'cameras'"),
        ({"on_rejection": "clip"}, "on_rejection"),
        ({"state": ["helth"]}, "no 'helth'"),
    ],
)
def test_a_wrong_setting_names_the_cause(settings, words):
    with pytest.raises(ConfigError, match=words):
        WorkerEnv("fakegame", **settings)

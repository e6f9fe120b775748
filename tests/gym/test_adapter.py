import json
import os
import signal
import subprocess
import sys
from contextlib import closing
from subprocess import PIPE

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env, data_equivalence
from gymnasium.vector import AutoresetMode, SyncVectorEnv

import harness_rpc
from harness_rpc import BadRequest, ConfigError, Unreachable
from harness_rpc.adapters.gymnasium import (
    RejectedAction,
    RejectedActionWarning,
    WorkerEnv,
    WorkerVectorEnv,
)

SHORT_POLE = {"render": False, "arguments": {"max_episode_steps": 15}}


@pytest.fixture
def one_core(monkeypatch):
    """So that two workers are more than there are cores."""
    monkeypatch.setattr("harness_rpc.adapters.gymnasium.settings.usable_cores", lambda: 1)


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
    with gymnasium.make("harness_rpc/Worker-v0", **settings) as env:
        check_env(env.unwrapped, skip_render_check=True, skip_close_check=not env.render_mode)
        if env.render_mode:
            assert env.unwrapped.render().shape == (720, 1280, 3)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_vector_ends_and_resets_just_as_gymnasiums_own(mode, one_core):
    def make():
        return gymnasium.make("CartPole-v1", max_episode_steps=15)

    direct, rng, endings = (
        SyncVectorEnv([make] * 2, autoreset_mode=mode),
        np.random.default_rng(0),
        [],
    )
    with closing(WorkerVectorEnv("gym", 2, options=SHORT_POLE, autoreset_mode=mode)) as ours:
        assert (ours.action_space, ours.observation_space) == (
            direct.action_space,
            direct.observation_space,
        )
        assert same(ours.reset(seed=3)[0], direct.reset(seed=3)[0])
        for actions in rng.integers(2, size=(200, 2)):
            got, wanted = ours.step(actions), direct.step(actions)
            assert same(got[:4], wanted[:4])
            assert same(got[4].get("final_obs"), wanted[4].get("final_obs"))
            endings.append(got[2:4])
            if mode is AutoresetMode.DISABLED and (over := got[2] | got[3]).any():
                with pytest.raises(ResetNeeded):
                    ours.step(actions)
                resets = [each.reset(options={"reset_mask": over})[0] for each in (ours, direct)]
                assert same(*resets)
    assert np.sum(endings, axis=0).all() and np.all(endings, axis=1).any()


@pytest.mark.parametrize(
    ("game", "steps", "settings"),
    [
        ("ale_py:ALE/Breakout-v5", 600, {}),
        ("tests.gym.toys:Echo-v0", 105, {"transport": "grpc", "options": {"shares_process": True}}),
    ],
)
def test_workers_in_one_process_play_several_episodes_as_they_do_directly(
    game, steps, settings, one_core
):
    with (
        closing(WorkerVectorEnv("gym", 2, task=game, **settings)) as ours,
        closing(SyncVectorEnv([lambda: gymnasium.make(game)] * 2)) as direct,
    ):
        assert sum(bool(driver.worker.pid) for driver in ours._drivers) == 1
        assert ours.observation_space == direct.observation_space
        assert same(ours.reset(seed=5)[0], direct.reset(seed=5)[0])
        direct.action_space.seed(0)
        ends = total = 0
        for _ in range(steps):
            actions = direct.action_space.sample()
            step = ours.step(actions)
            assert same(step[:4], direct.step(actions)[:4])
            ends, total = ends + (step[2] | step[3]), total + step[1]
    assert np.min(ends) >= 2 and np.any(total)


def test_mujoco_workers_in_one_process_each_draw_their_own_scene(one_core):
    small = {"arguments": {"width": 64, "height": 64}}
    vector = WorkerVectorEnv("gym", 2, task="Reacher-v5", options=small, render_mode="rgb_array")
    with closing(vector):
        vector.reset(seed=[1, 2])
        first = vector.render()
        vector.reset(seed=[2, 1])
        assert same(vector.render(), first[::-1]) and not same(*first)


def test_an_episode_that_the_clock_ends_between_steps_is_terminated_and_paid_in_full():
    with WorkerEnv(factory="tests.gym.toys:Fuse", state=["left"]) as env:
        env.reset(seed=0)
        assert env.step(env.action_space.sample())[1:3] == (1, False)
        watcher = harness_rpc.attach(env._driver._env.attachment())
        assert list(watcher.frames())[-1].ended
        left, reward, terminated, truncated, _ = env.step(env.action_space.sample())
        assert (left.tolist(), reward, terminated, truncated) == ([0], 2, True, False)


@pytest.mark.parametrize("transport", ["auto", "grpc"])
def test_a_vector_steps_its_workers_at_once_and_pays_a_final_score(tmp_path, transport, one_core):
    settings = {"factory": "tests.gym.toys:Meeting", "options": {"folder": tmp_path, "party": 2}}
    vector = gymnasium.make_vec(
        "harness_rpc/Worker-v0", 2, state=["ticks"], transport=transport, **settings
    )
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
    with WorkerEnv("arm", cameras=[], step_limit=3) as env:
        joints, _ = env.reset(seed=0)
        with pytest.warns(RejectedActionWarning, match="joint_jump: waist"):
            after, reward, terminated, truncated, info = env.step(joints + np.eye(7)[0])
        assert same(after, joints) and (reward, terminated, truncated) == (0, False, False)
        assert "waist" in info["rejected"]
        assert "rejected" not in env.step(joints)[4]
        assert env.step(joints + np.nan)[3]  # the third attempt is the last
        with pytest.raises(ResetNeeded):
            env.step(joints)


def test_a_rejection_that_is_raised_loses_nothing_of_the_others_steps(one_core):
    settings = {"task": "Pendulum-v1", "options": {"render": False}, "on_rejection": "raise"}
    with closing(WorkerVectorEnv("gym", 2, **settings)) as vector:
        first, _ = vector.reset(seed=[0, 0])
        with pytest.raises(RejectedAction) as caught:
            vector.step(np.float32([[2.5], [2]]))
        assert caught.value.reasons[0].check == "joint_limit"
        observations, rewards, _, _, info = caught.value.step
        assert same(observations[0], first[0]) and info["_rejected"].tolist() == [True, False]
        again = vector.step(np.float32([[2], [2]]))
        assert same((again[0][0], again[1][0]), (observations[1], rewards[1]))


def test_a_dead_worker_is_an_error_and_closing_leaves_no_process():
    with closing(WorkerVectorEnv("fakegame", 2, max_side=32)) as vector:
        first = vector.reset(seed=0)[0]
        kept = first.copy()
        vector.step(vector.action_space.sample())
        assert same(first, kept) and first.flags.writeable
        pids = [driver.worker.pid for driver in vector._drivers]
        os.kill(pids[1], signal.SIGKILL)
        with pytest.raises(Unreachable):
            vector.step(vector.action_space.sample())
    for pid in pids:
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)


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


def test_it_drives_a_worker_that_already_runs():
    command = [sys.executable, "-m", "harness_rpc", "serve", "fakegame", "--port", "0"]
    with subprocess.Popen([*command, "--exit-with-stdin"], stdin=PIPE, stdout=PIPE) as server:
        host, port = json.loads(server.stdout.readline())["address"]
        with closing(WorkerVectorEnv(addresses=[f"{host}:{port}"], max_side=32)) as vector:
            assert vector.reset(seed=0)[0].shape == (1, 18, 32, 3)
        assert server.poll() is None

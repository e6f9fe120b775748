"""Stable-Baselines3 trains on our `VecEnv`, and its Atari stack plays as in Gymnasium's vector."""

from contextlib import closing

import gymnasium
import numpy as np
import torch
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import SyncVectorEnv
from gymnasium.wrappers import AtariPreprocessing, FrameStackObservation, RecordEpisodeStatistics
from stable_baselines3 import PPO
from stable_baselines3.common.atari_wrappers import ClipRewardEnv, EpisodicLifeEnv, FireResetEnv
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor

from harness_rpc.adapters.gymnasium import WorkerVectorEnv
from harness_rpc.adapters.sb3 import WorkerVecEnv

REQUIREMENTS = (".[gym]", "torch==2.13.0", "stable-baselines3>=2.9", "opencv-python-headless")
ATARI_STACK = (
    (RecordEpisodeStatistics, {}),
    (AtariPreprocessing, {}),
    (EpisodicLifeEnv, {}),
    (FireResetEnv, {}),
    (ClipRewardEnv, {}),
    (FrameStackObservation, {"stack_size": 4}),
)


def ppo_learns_cartpole():
    """With the same seed it must end with the very weights that it gets in one process."""
    ours = WorkerVecEnv("gym", 8, task="CartPole-v1", options={"render": False})
    direct = DummyVecEnv([lambda: gymnasium.make("CartPole-v1")] * 8)
    settings = {"n_steps": 32, "batch_size": 256, "n_epochs": 20, "gamma": 0.98, "gae_lambda": 0.8}
    with closing(ours):
        models = [
            PPO("MlpPolicy", envs, learning_rate=1e-3, seed=0, **settings).learn(25_000)
            for envs in (ours, direct)
        ]
        assert np.array_equal(*(model.policy.parameters_to_vector() for model in models))
        mean, _ = evaluate_policy(models[0], VecMonitor(ours), 16)
    print(f"PPO on CartPole: the weights of DummyVecEnv, and a mean return of {mean:.0f}")
    assert mean >= 475


def ppo_starts_on_fakegame():
    with closing(WorkerVecEnv("fakegame", 2, max_side=84, on_rejection="report")) as envs:
        model = PPO("CnnPolicy", envs, n_steps=64, n_epochs=1, seed=0)
        before = model.policy.parameters_to_vector()
        model.learn(256)
    assert not np.array_equal(before, model.policy.parameters_to_vector())
    print("PPO on fakegame: 256 steps, and its weights moved")


def the_atari_stack_plays_alike():
    def make():
        env = gymnasium.make("ale_py:ALE/Breakout-v5", frameskip=1)
        for wrapper, arguments in ATARI_STACK:
            env = wrapper(env, **arguments)
        return env

    wrappers = [{"name": f"{w.__module__}:{w.__name__}", "arguments": a} for w, a in ATARI_STACK]
    options = {"arguments": {"frameskip": 1}, "wrappers": wrappers}
    direct, scores, lives = SyncVectorEnv([make] * 2), [], 0
    with closing(WorkerVectorEnv("gym", 2, task="ALE/Breakout-v5", options=options)) as ours:
        assert data_equivalence(ours.reset(seed=0), direct.reset(seed=0), exact=True)
        for actions in np.random.default_rng(0).integers(4, size=(800, 2)):
            steps = ours.step(actions), direct.step(actions)
            for step in steps:
                step[4].get("episode", {}).pop("t", None)  # seconds on the clock
            assert data_equivalence(*steps, exact=True)
            lives += steps[0][2].sum()
            if episode := steps[0][4].get("episode"):
                scores += episode["r"][episode["_r"]].tolist()
    print(f"Breakout: the same {lives} lives, and the true scores {scores}")
    assert any(scores) and lives >= 5 * len(scores)


if __name__ == "__main__":
    torch.set_num_threads(1)
    ppo_learns_cartpole()
    ppo_starts_on_fakegame()
    the_atari_stack_plays_alike()

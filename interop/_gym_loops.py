"""Policies for `published_gym.py` and, as a script, their direct loop, with no code of ours."""

import json
import sys
import zlib

import numpy as np


def noise(*arrays):
    """Random numbers that depend on every byte of the observation."""
    return np.random.default_rng([zlib.crc32(np.asarray(each).tobytes()) for each in arrays])


def pusht(pixels, position):
    return noise(pixels, position).uniform(100, 400, 2).astype(np.float32)


def fetch(observation, goal):
    """It reaches for the goal, which solves FetchReach alone."""
    towards = np.append(10 * (goal - observation[:3]), 0)
    return (towards + noise(observation).normal(0, 0.05, 4)).clip(-1, 1).astype(np.float32)


def minigrid(image, direction, mission, step):
    """It walks until it meets a wall and then turns right, which solves Empty alone."""
    if step < 20:
        return 1 if image[3, 5, 0] == 2 else 2
    return noise(image, int(direction), mission.encode(), int(step)).integers(6)


# By experiment: the policy and its inputs, whose last words are keys of the observation.
POLICIES = {
    "pusht": (pusht, ["images.pixels", "observation.agent_pos"]),
    "fetch": (fetch, ["observation.observation", "observation.desired_goal"]),
    "minigrid": (
        minigrid,
        ["images.image", "observation.direction", "observation.mission", "step"],
    ),
}


def load(name):
    act, inputs = POLICIES[name]
    return lambda batch: list(map(act, *(batch[key] for key in inputs)))


def direct_loop(name, task, seed):
    import gymnasium

    act, inputs = POLICIES[name]
    env = gymnasium.make(task, **({"obs_type": "pixels_agent_pos"} if name == "pusht" else {}))
    (seen, _), rewards, over = env.reset(seed=seed), [], False
    while not over:
        seen = seen | {"step": len(rewards)}
        action = act(*(seen[key.rpartition(".")[2]] for key in inputs))
        seen, reward, terminated, truncated, info = env.step(action)
        rewards.append(float(reward))
        over = terminated or truncated
    return bool(info.get("is_success", sum(rewards) > 0)), sum(rewards), len(rewards)


if __name__ == "__main__":
    print(json.dumps([direct_loop(sys.argv[1], *each) for each in json.loads(sys.argv[2])]))

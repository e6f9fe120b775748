"""The users' side of `whole_runs`: policies, agents and direct loops.

It is copied into a project. As a script, it runs the direct loop that it is given.
"""

import sys
import time
import warnings
from functools import partialmethod

import numpy as np

FORWARD_SECONDS = 0.05


def torch_policy():
    import torch

    torch.manual_seed(0)
    torch.set_num_threads(1)
    nn = torch.nn
    layers = nn.Linear(3, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU(), nn.Linear(256, 1)
    network = nn.Sequential(*layers, nn.Tanh())
    return torch.no_grad()(lambda batch: 2 * network(torch.from_numpy(batch["observation"])))


def torch_agent(env):
    act, state = torch_policy(), env.state()
    while not state["ended"]:
        [action] = act({"observation": np.array([state["observation"]], np.float32)})
        state = env.tick(action.tolist()).state


def slow_policy():
    def act(batch):
        time.sleep(FORWARD_SECONDS)
        return batch["observation"][:, :1]

    return act


def blind_agent(env):
    action = [0.0] * len(env.profile()["action_low"])
    while not env.ended:
        env.tick(action)


def slow_loop():
    """Prints the seconds of one episode, without its imports."""
    import gymnasium

    env, act, over, began = gymnasium.make("Pendulum-v1"), slow_policy(), False, time.perf_counter()
    observation, _ = env.reset(seed=0)
    while not over:
        observation, _, _, over, _ = env.step(act({"observation": observation[None]})[0])
    print(time.perf_counter() - began)


def metaworld_loop(count):
    """Prints the successes of MT10. It draws the goals by the same shortcut as our worker."""
    from unittest import mock

    import metaworld
    from metaworld.env_dict import MT10_V3
    from metaworld.policies import ENV_POLICY_MAP

    warnings.simplefilter("ignore")
    successes, unsettled = 0, partialmethod(metaworld.SawyerXYZEnv._reset_hand, steps=1)
    for task, make in MT10_V3.items():
        with mock.patch.object(metaworld.SawyerXYZEnv, "_reset_hand", unsettled):
            goals = metaworld.MT1(task, seed=0).train_tasks
        env, expert = make(), ENV_POLICY_MAP[task]()
        for goal in goals[: int(count)]:
            env.set_task(goal)
            (observation, _), info, truncated = env.reset(), {"success": 0}, False
            while not (info["success"] or truncated):
                observation, _, _, truncated, info = env.step(expert.get_action(observation))
            successes += int(info["success"])
    print(successes)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])

"""Balances a pole on a cart. In every other environment it is the random baseline."""

from typing import Any

import numpy as np

from harness_rpc.adapters.gymnasium import actions_of
from harness_rpc.skills import skills_for


def _cart_pole(x: float, speed: float, angle: float, spin: float) -> Any:
    return int(0.1 * x + 0.5 * speed + 10 * angle + 2 * spin > 0)


def _inverted_pendulum(x: float, angle: float, speed: float, spin: float) -> Any:
    return np.clip([0.3 * x + 0.5 * speed + 5 * angle + 0.8 * spin], -3, 3)


BALANCERS = {"CartPole": _cart_pole, "InvertedPendulum": _inverted_pendulum}


def agent(env: Any) -> None:
    skills, profile, state = skills_for(env), env.profile(), env.state()
    space, command = actions_of(profile)
    space.seed(0)
    balance = BALANCERS.get(profile["name"].partition("-v")[0])
    while not state["ended"]:
        action = balance(*state["observation"]) if balance else space.sample()
        state = skills.tick(command(action)).state

"""One batch over TLS, through a relay that does it harm, beside the same environments at home."""

import os
import random
from collections.abc import Iterator
from contextlib import closing

import gymnasium
import numpy as np
from gymnasium.utils.env_checker import data_equivalence

from benchmarks.served import served
from benchmarks.soak import Finding
from benchmarks.soak.cuts import FAULTS
from benchmarks.soak.faulty_relay import FaultyRelay
from harness_rpc.adapters.gymnasium import WorkerVectorEnv

COUNT = 8


def run(rng: random.Random, short: bool) -> Iterator[Finding]:
    steps, count = (400, 16) if short else (20_000, 400)
    os.environ["HARNESS_KEEPALIVE_SECONDS"] = "0.25"
    sorts = list(FAULTS)
    drawn = [*sorts, *rng.choices(sorts, list(FAULTS.values()), k=count - len(sorts))]
    plan = dict(zip(rng.sample(range(steps - 50), count), drawn, strict=True))
    direct, wrong = gymnasium.make_vec("CartPole-v1", COUNT, "sync"), 0
    with served("--factory", f"{__name__}:cartpole", f"--envs={COUNT}") as place:
        relay = FaultyRelay(place.port)
        settings = {"address": place.address(relay.port), "token": place.token}
        with closing(WorkerVectorEnv(transport="grpc", **settings)) as ours:
            for vector in (ours, direct):
                vector.reset(seed=0)
            for step in range(steps):
                relay.armed += [plan[step]] if step in plan else []
                actions = np.array(rng.choices([0, 1], k=COUNT))
                wrong += not data_equivalence(ours.step(actions), direct.step(actions), exact=True)
    done = ", ".join(f"{number:,} {name}" for name, number in relay.done.most_common())
    yield Finding("Faults", done, f"{count:,}", relay.done.total() == count)
    measured = f"{wrong} of {steps:,}, over {relay.connections:,} connections"
    yield Finding("Steps unlike `SyncVectorEnv`'s", measured, "0", not wrong)


def cartpole() -> gymnasium.Env:
    return gymnasium.make("CartPole-v1")

"""A trainer's 64 sessions

Steps a second of `fakegame` over OpenEnv's wire, through 64 of OpenEnv's own clients in one event
loop. A step is one call of the tool `hold` for one period, answered with text, or with text and a
720p JPEG of quality 90. Resets count toward the time. Ours is `harness serve --openenv --envs 64`,
with each game behind the shield in a process of its own. OpenEnv's server runs the same game in its
own process and checks no command. It gets uvloop, libjpeg-turbo, a SIMD base64 and a process for
each core, and is tried in each of its three ways to run a step.
"""

import contextlib
import json
import os
from collections import Counter

from benchmarks import children
from benchmarks.contenders import CONTENDERS
from benchmarks.options import Options
from benchmarks.report import Table, Target, figure, targets
from benchmarks.sampling import ROUNDS, turns

SESSIONS, OURS = 64, "harness-rpc"
PEERS = {
    "OpenEnv, `MCPEnvironment`": "mcp",
    "OpenEnv, `step`": "threads",
    "OpenEnv, `step_async`": "async",
}
WANTED = {"images": 2, "text": 1}


def start_servers(stack: contextlib.ExitStack) -> dict[str, list[int]]:
    """The ports of each contender."""
    serve = f"serve fakegame --openenv --envs {SESSIONS} --port 0 --exit-with-stdin".split()
    ours = stack.enter_context(children.child("harness_rpc", *serve))
    peers = {
        name: [
            stack.enter_context(_in_openenv("open_env_game", way, SESSIONS))
            for _ in os.sched_getaffinity(0)
        ]
        for name, way in PEERS.items()
    }
    ports = {name: [int(children.read_line(p)) for p in each] for name, each in peers.items()}
    return {OURS: [json.loads(children.read_line(ours))["address"][1]], **ports}


def race(ports: dict[str, list[int]], reply: str, seconds: float) -> dict[str, float]:
    with contextlib.ExitStack() as stack:
        trainers = {
            name: stack.enter_context(_in_openenv("open_env_trainer", SESSIONS, reply, *each))
            for name, each in ports.items()
        }
        for trainer in trainers.values():
            children.read_line(trainer)
        steps, taken = Counter(), Counter()
        for number, name in enumerate(turns(trainers, ROUNDS + 1)):
            print(seconds / ROUNDS, file=trainers[name].stdin, flush=True)
            count, duration = json.loads(children.read_line(trainers[name]))
            if number >= len(trainers):  # the first round warms up
                steps[name] += count
                taken[name] += duration
    return {name: steps[name] / taken[name] for name in ports}


def _in_openenv(module: str, *arguments: object) -> contextlib.AbstractContextManager:
    python, path = CONTENDERS["openenv"].python, str(children.ROOT / "workers")
    return children.child(
        f"benchmarks.contenders.{module}", *arguments, python=python, PYTHONPATH=path
    )


def run(options: Options):
    with contextlib.ExitStack() as stack:
        ports = start_servers(stack)
        rates = {reply: race(ports, reply, options.seconds(2)) for reply in WANTED}
    rows = [[name, *(figure(rates[reply][name]) for reply in WANTED)] for name in ports]
    yield Table(["Server", "With images", "Text alone"], rows, "Steps a second.")
    yield targets(
        Target(
            f"steps with {reply}", name, rates[reply][OURS] / rates[reply][name], at_least=wanted
        )
        for reply, wanted in WANTED.items()
        for name in PEERS
    )

"""One contender's client, in a process of its own: no other's threads or heap can touch it.

It answers each line of JSON on standard input with one. `{"scene": NAME}` starts a scene, and
`{"calls": N, "pause": SECONDS}` times a round.
"""

import asyncio
import contextlib
import gc
import importlib
import json
import os
import sys
from itertools import cycle, islice
from time import perf_counter, sleep

import numpy as np
import psutil

from benchmarks import children, meters
from benchmarks.contenders import CONTENDERS, Contender
from benchmarks.contenders.replay import COMMANDS, Replay

# Enough for a first whole frame, the first changes, and buffers that settle.
WARM_UP_CALLS = 6
# Before each round, as the other contenders have had the cores and their caches meanwhile.
LEAD_IN_CALLS = 2
# The mean error, of 255, that a JPEG of the right frame stays below.
JPEG_ERROR = 5


class Driver:
    def __init__(self, contender: Contender, megabits: float) -> None:
        self.contender, self.megabits = contender, megabits
        self.relays = contextlib.ExitStack()
        self.relay_pids: set[int] = set()

    def route(self, port: int) -> int:
        if not self.megabits:
            return port
        relay = self.relays.enter_context(children.child("benchmarks.relay", port, self.megabits))
        self.relay_pids.add(relay.pid)
        return int(children.read_line(relay))

    async def serve(self, connect) -> None:
        with self.relays:
            async with connect(self.route, **self.contender.settings) as start:
                print("{}", flush=True)
                for request in map(json.loads, sys.stdin):
                    if "scene" in request:
                        reply = await self.warm_up(await start(request["scene"]), request["scene"])
                    else:
                        reply = await self.measure(**request)
                    print(json.dumps(reply), flush=True)

    async def warm_up(self, step, scene: str) -> dict:
        self.step, self.expected, self.commands = step, Replay(scene), cycle(COMMANDS)
        gc.collect()  # The last scene's connection must not close in the middle of a count.
        family = {os.getpid(), *(child.pid for child in psutil.Process().children(recursive=True))}
        self.pids = family - self.relay_pids
        for _ in range(WARM_UP_CALLS):
            self.frame = await step(next(self.commands))
            self.verify(calls=1)
        return {}

    async def measure(self, calls: int, pause: float) -> dict:
        step, samples = self.step, []
        for command in islice(self.commands, LEAD_IN_CALLS):
            self.frame = await step(command)
        bytes_before = meters.tcp_bytes()
        cpu_before = sum(map(meters.cpu_seconds, self.pids))
        for command in islice(self.commands, calls):
            if pause:
                sleep(pause)
            start = perf_counter()
            self.frame = await step(command)  # Held until the next one comes, as an agent holds it.
            samples.append(perf_counter() - start)
        cpu = sum(map(meters.cpu_seconds, self.pids)) - cpu_before
        self.verify(calls=LEAD_IN_CALLS + calls)
        return {"samples": samples, "cpu": cpu, "bytes": meters.tcp_bytes() - bytes_before}

    def verify(self, calls: int) -> None:
        self.expected.advance(calls * self.contender.steps_per_call)
        if not shows(self.frame, self.expected.frame, exactly=self.contender.lossless):
            sys.exit(f"{self.contender.title} gave a wrong frame at step {self.expected.steps}")


def shows(frame: np.ndarray | None, expected: np.ndarray | None, *, exactly: bool) -> bool:
    if exactly or expected is None:
        return np.array_equal(frame, expected)
    return np.abs(frame[::8].astype(np.int16) - expected[::8]).mean() < JPEG_ERROR


if __name__ == "__main__":
    contender = CONTENDERS[sys.argv[1]]
    module = importlib.import_module(f"benchmarks.contenders.{contender.module}")
    asyncio.run(Driver(contender, float(sys.argv[2])).serve(module.connect))

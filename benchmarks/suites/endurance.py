"""Endurance

- **Stream.** A worker runs in real time at 60 Hz and replays Doom at 720p. An agent reads
  `env.frames()`, while a second watcher has opened a `Watch` stream of raw pixels and stopped
  reading after its first frame.
- **Idle.** A worker's CPU time while its agent, still connected, thinks.
- **Memory.** How much the resident memory of worker and client together grows over 100,000 ticks,
  each with an 84×84 image, after 5,000 to settle. The bound comes to 21 bytes a tick, which is
  less than any Python object.
- **Kept frames.** An agent keeps 1,000 frames of the robot scene, then checks each of them.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from itertools import cycle, islice, pairwise

import grpc
import numpy as np
import psutil

import harness_rpc
from benchmarks import meters, scenes
from benchmarks.contenders.ours import launch
from benchmarks.contenders.replay import COMMANDS
from benchmarks.options import Options
from benchmarks.report import Table, duration, verdict
from benchmarks.sampling import Timing
from harness_rpc.v1 import image_pb2, worker_pb2

TRANSPORTS = ("lane", "grpc")
# What was checked, what was measured, the target, and whether it was met.
Finding = tuple[str, str, str, bool]


@contextlib.contextmanager
def stalled_watcher(env: harness_rpc.Env) -> Iterator[None]:
    attachment = env.attachment()
    unlimited = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(attachment["HARNESS_ADDRESS"], unlimited) as channel:
        watch = channel.unary_stream("/harness_rpc.v1.WorkerService/Watch")
        request = worker_pb2.WatchRequest(images={"format": image_pb2.IMAGE_FORMAT_RAW})
        token = ("authorization", f"Bearer {attachment['HARNESS_AGENT_TOKEN']}")
        stream = watch(request.SerializeToString(), metadata=[token])
        next(stream)  # Shows that the stream is really open. It is the only read.
        yield
        if not stream.is_active():
            raise RuntimeError(f"the stalled watcher was cut off: {stream.details()}")


def stream(transport: str, options: Options) -> Finding:
    with launch(transport, max_hz=60) as worker:
        env = worker.reset(task="doom")
        with stalled_watcher(env):
            count = max(2, round(60 * options.seconds(4)))
            arrivals = [time.perf_counter() for _ in islice(env.frames(), 30, 30 + count)]
    gaps = Timing([later - earlier for earlier, later in pairwise(arrivals)])
    rate = len(gaps.samples) / sum(gaps.samples)
    measured = f"{rate:.1f} Hz; p99 gap {duration(gaps.p99)}"
    return "Stream beside a stalled watcher", measured, "≥ 59.5 Hz", rate >= 59.5


def idle(transport: str, options: Options) -> Finding:
    with launch(transport) as worker:
        env = worker.reset(task="doom")
        pid, seconds = worker.pid, options.seconds(2)
        play(env, 20)
        before = meters.cpu_seconds(pid)
        time.sleep(seconds)
        share = (meters.cpu_seconds(pid) - before) / seconds
    return "Idle worker", f"{share:.2%} of a core", "< 1%", share < 0.01


def memory(transport: str, options: Options) -> Finding:
    with launch(transport) as worker:
        env = worker.reset(task="tiny")
        processes = [psutil.Process(pid) for pid in (worker.pid, os.getpid())]
        resident = []
        for ticks in 5_000, 100_000:
            play(env, ticks)
            resident.append(sum(process.memory_info().rss for process in processes))
    growth = (resident[1] - resident[0]) / 2**20
    return "Memory over 100,000 ticks", f"{growth:+.2f} MiB", "< 2 MiB", growth < 2


def kept_frames(transport: str, options: Options) -> Finding:
    with launch(transport) as worker:
        env = worker.reset(task="robot")
        commands = islice(cycle(COMMANDS), 1000)
        kept = [env.tick(command, observe=True).images["screen"] for command in commands]
        intact = sum(map(np.array_equal, kept, islice(cycle(scenes.load("robot")), 1, None)))
    return "Kept frames", f"{intact:,} unchanged", "1,000", intact == 1000


def play(env: harness_rpc.Env, ticks: int) -> None:
    for command in islice(cycle(COMMANDS), ticks):
        if not env.tick(command, observe=True).executed:
            raise RuntimeError(f"the shield rejected {command}")


def run(options: Options):
    for scene in "tiny", "robot", "doom":
        scenes.load(scene)  # Or the first capture would run inside a worker's reset.
    rows = []
    for check in stream, idle, memory, kept_frames:
        for name in options.contenders(TRANSPORTS):
            what, measured, target, met = check(name, options)
            rows.append([what, f"`{name}`", measured, target, verdict(met)])
    yield Table(["What", "Transport", "Measured", "Target", "Result"], rows)

"""One long episode over TLS, with a watcher and a record, through a relay that does it harm."""

import os
import random
import time
import zlib
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import harness_rpc
from benchmarks.served import served
from benchmarks.soak import Finding
from benchmarks.soak.faulty_relay import Fault, FaultyRelay
from benchmarks.soak.tally import FACTORY, Mirror

DEADLINE = 0.05
# Each with how often it is drawn. Silence is rare, as it takes the keepalive's time to notice.
FAULTS = {
    Fault("lost requests", False, "cut"): 4,
    Fault("half requests", False, "cut halfway"): 2,
    Fault("cuts during a tick", False, "cut after"): 3,
    Fault("lost replies", True, "cut"): 5,
    Fault("half replies", True, "cut halfway"): 2,
    Fault("stalled requests", False, "stall", 2 * DEADLINE): 1.5,
    Fault("stalled replies", True, "stall", 2 * DEADLINE): 1.5,
    Fault("silences", True, "go silent"): 0.5,
}


def run(rng: random.Random, short: bool) -> Iterator[Finding]:
    ticks, count = (1500, 24) if short else (100_000, 1000)
    os.environ["HARNESS_KEEPALIVE_SECONDS"] = "0.25"
    cut, *_, silence = sorts = list(FAULTS)
    drawn = [*sorts, *rng.choices(sorts, list(FAULTS.values()), k=count - len(sorts) - 2)]
    rng.shuffle(drawn)
    plan = {ticks // 2: [cut, silence]}
    for fault in drawn:
        # Some come on the heels of the last, and so hit its reconnection.
        step = next(reversed(plan)) if rng.random() < 0.1 else rng.randrange(ticks - 50)
        plan.setdefault(step, []).append(fault)
    mirror, record = Mirror(rng), Path.home() / "episode.mcap"
    checksums, sent, wrong_states, wrong_frames = [zlib.crc32(mirror.screen)], [], 0, 0
    with served("--factory", FACTORY) as place, ThreadPoolExecutor(1) as pool:
        relay = FaultyRelay(place.port)
        with place.connect(relay.port) as worker:
            env = worker.reset(record=record, record_images=False)
            watched = pool.submit(watch, env)
            for step in range(ticks):
                relay.armed += (faults := plan.get(step, []))
                sent.append(command := mirror.next_command())
                impatient = any(fault.harm == "stall" for fault in faults) and rng.random() < 0.7
                try:
                    result = env.tick(command, observe=True, timeout=impatient * DEADLINE or None)
                except harness_rpc.DeadlineExceeded:
                    result = env.tick(command, observe=True)
                wrong_states += not (result.executed and mirror.agrees_with(result))
                wrong_frames += not mirror.looks_like(result)
                checksums.append(zlib.crc32(mirror.screen))
            ran = worker.outcome().reward
            seen = watched.result(60)
    done = ", ".join(f"{number:,} {name}" for name, number in relay.done.most_common())
    yield Finding("Faults", done, f"{count:,}", relay.done.total() == count)
    yield Finding(
        "Commands that ran",
        f"{ran:,.0f} over {relay.connections:,} connections; {wrong_states} wrong checksums",
        f"{ticks:,}, each once",
        ran == ticks and not wrong_states,
    )
    yield Finding("The agent's frames", f"{wrong_frames} wrong of {ticks:,}", "0", not wrong_frames)
    wrong = sum(checksums[step] != checksum for step, checksum in seen)
    whole = seen[-1][0] == ticks
    yield Finding("A watcher's frames", f"{wrong} wrong of {len(seen):,}", "0", whole and not wrong)
    kept = [step.command["dx"] for step in harness_rpc.open_record(record)]
    same = kept == [command["dx"] for command in sent]
    yield Finding("The record, fetched meanwhile", f"{len(kept):,} steps", "those sent", same)


def watch(env: harness_rpc.Env) -> list[tuple[int, int]]:
    seen = []
    for view in env.frames():
        seen.append((view.step, zlib.crc32(view.images["screen"].tobytes())))
        time.sleep(0.02)
    return seen

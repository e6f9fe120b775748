"""Floods of a bounded size, during which a new agent joins and ticks, and the run is served."""

import random
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import grpc

import harness_rpc
from benchmarks.report import duration
from benchmarks.served import served
from benchmarks.soak import Finding
from benchmarks.soak.bare_client import channel_to, first_answer, start
from benchmarks.soak.tally import FACTORY, Mirror
from harness_rpc.latency.sampling import Timing
from harness_rpc.server.grpc_calls import MAX_OPEN_CALLS, MAX_WATCHERS
from harness_rpc.wire.rpcs import RPCS

OPEN_SERVICES = (
    "/grpc.health.v1.Health/Check",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
)


def run(rng: random.Random, short: bool) -> Iterator[Finding]:
    held, hasty = (300, 300) if short else (1000, 10_000)
    paths = [rpc.path for rpc in RPCS.values()]
    with served("--factory", FACTORY) as place, place.connect() as worker:
        channel, over = channel_to(place), threading.Event()

        def silence() -> Iterator[bytes]:
            over.wait(120)
            yield from ()

        def flood(what: str, count: int, open_call, expected: set[str], may_stay: int) -> Finding:
            env, mirror = worker.reset(), Mirror(rng)
            token = env.attachment()["HARNESS_AGENT_TOKEN"]

            def attempt(_: int) -> tuple[grpc.Call, float]:
                started = time.perf_counter()
                call = open_call(token)
                ended = threading.Event()
                call.add_done_callback(lambda _: ended.set())
                if what == "Watchers":
                    first_answer(call)
                else:
                    ended.wait(2)
                return call, time.perf_counter() - started

            right = ticks = 0
            with ThreadPoolExecutor(32) as pool:
                attempts = [pool.submit(attempt, number) for number in range(count)]
                while not attempts[-1].done() and ticks < 100_000:
                    right, ticks = right + mirror.plays(env), ticks + 1
            try:
                # All that was let in is still there.
                newcomer = harness_rpc.attach(env.attachment(), timeout=30)
                right += sum(mirror.plays(newcomer) for _ in range(20))
                goes_on = right == ticks + 20 == worker.outcome(timeout=30).steps
                told = f"{right:,} ticks went on"
            except harness_rpc.HarnessError as error:
                goes_on, told = False, str(error)
            answers = []
            for call, seconds in (each.result() for each in attempts):
                answers.append(("OK" if call.cancel() else call.code().name, seconds))
            codes = Counter(code for code, _ in answers)
            refusals = Timing([seconds for code, seconds in answers if code != "OK"] or [60])
            measured = (
                f"{codes['OK']} let in, {count - codes['OK']:,} refused "
                f"(median {duration(refusals.p50)}); {told}"
            )
            clear = codes["OK"] <= may_stay and codes.keys() <= {"OK", *expected}
            met = clear and goes_on and (short or refusals.p50 < 1)
            return Finding(f"{what}: {count:,}", measured, "refused within 1 s", met)

        full, stranger = {"RESOURCE_EXHAUSTED"}, {"UNAUTHENTICATED"}
        yield flood(
            "Watchers",
            held,
            lambda token: start(channel, RPCS["watch"].path, [b""], token),
            full,
            MAX_WATCHERS,
        )
        yield flood(
            "Calls with no token",
            hasty,
            lambda _: start(channel, rng.choice(paths), [b""]),
            stranger,
            0,
        )
        yield flood(
            "Calls with no token that never send their request",
            held,
            lambda _: start(channel, rng.choice(paths), silence()),
            stranger,
            0,
        )
        yield flood(
            "The same to health and reflection",
            held,
            lambda _: start(channel, rng.choice(OPEN_SERVICES), silence()),
            full,
            MAX_OPEN_CALLS,
        )
        over.set()

"""Lost replies, silence, forks, proxies and asyncio."""

import asyncio
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import harness_rpc
from harness_rpc import aio
from harness_rpc.client.link_speed import LinkSpeed
from tests.protocol.probe import image_at
from tests.protocol.relay import Relay
from tests.protocol.support import PROBE, ROOT, eventually, launch, served


@pytest.fixture(scope="module")
def address():
    with served("--factory", PROBE) as (_, address):
        yield address


def test_a_lost_reply_is_fetched_again_and_its_command_runs_once(address):
    with Relay(address) as relay, harness_rpc.connect(relay.address, transport="grpc") as worker:
        env = worker.reset()
        for step in range(1, 6):
            relay.lose_reply_with = b'"ticks":%d' % step
            result = env.tick({"keys": ["a"]}, observe=True)
            assert (result.executed, result.state["ticks"]) == (True, step)
            assert np.array_equal(result.images["screen"], image_at(0, step))
        assert relay.connections == 6


def test_a_lost_reply_is_fetched_again_under_asyncio(address):
    async def play(relay):
        async with aio.connect(relay.address, transport="grpc") as worker:
            env = await worker.reset()
            relay.lose_reply_with = b'"ticks":1'
            await env.tick({}, observe=True)
            relay.cut()
            await asyncio.sleep(0.05)
            return await env.tick({}, observe=True)

    with Relay(address) as relay:
        result = asyncio.run(play(relay))
    assert (result.state["ticks"], relay.connections) == (2, 3)
    assert np.array_equal(result.images["screen"], image_at(0, 2))


def test_a_silent_connection_is_freed_and_the_episode_lives_on(tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_KEEPALIVE_SECONDS", "0.5")
    log = tmp_path / "log"
    with launch("Releasing", file=log) as owner, Relay(owner.address) as relay:
        worker = harness_rpc.connect(relay.address, owner.token, transport="grpc")
        env = worker.reset()
        env.tick({"keys": ["w"]})
        relay.fall_silent()
        eventually(log.exists)
        assert env.tick({}).state["ticks"] == 2


def test_a_connection_outlives_a_call_and_a_pause_of_five_keepalives(monkeypatch):
    monkeypatch.setenv("HARNESS_KEEPALIVE_SECONDS", "0.5")
    with launch(slow=2.6) as owner, Relay(owner.address) as relay:
        env = harness_rpc.connect(relay.address, owner.token, transport="grpc").reset()
        env.tick({"keys": ["z"]})
        time.sleep(2.6)
        assert (env.tick({}).step, relay.connections) == (2, 1)


def test_proxy_variables_are_not_used(address, monkeypatch):
    with Relay(address) as proxy:
        for name in ("grpc_proxy", "https_proxy", "http_proxy"):
            monkeypatch.setenv(name, f"http://{proxy.address}")
        monkeypatch.setenv("no_proxy", "")
        with harness_rpc.connect(address, transport="grpc") as worker:
            assert worker.reset().tick({}).executed
    assert proxy.connections == 0


def test_a_client_on_the_workers_host_moves_to_the_lane(address):
    host, port = address.split(":")
    with harness_rpc.connect([host, int(port)]) as worker:
        assert worker.transport == "lane"
        attachment = worker.reset().attachment()
    assert harness_rpc.attach(attachment).transport == "lane"
    elsewhere = harness_rpc.attach(attachment | {"HARNESS_LANE": "on-another-host"})
    assert (elsewhere.transport, elsewhere.tick({}).step) == ("grpc", 1)


def test_a_worker_that_is_not_there_is_named():
    with launch() as worker:
        address = worker.address
    with pytest.raises(harness_rpc.Unreachable, match=address):
        harness_rpc.connect(address)
    with pytest.raises(harness_rpc.Unreachable, match="closed"):
        worker.reset()
    with pytest.raises(harness_rpc.ConfigError, match="must look like"):
        harness_rpc.connect("localhost")


FORK = """
import os, sys, numpy as np, harness_rpc
from tests.protocol.support import launch
with launch(transport=sys.argv[1]) as worker:
    env = worker.reset()
    frame = env.tick({}, observe=True).images["screen"]
    copy, (wait, go) = frame.copy(), os.pipe()
    if os.fork() == 0:
        os.read(wait, 1)
        print(np.array_equal(frame, copy), env.state()["step"], env.tick({}).step, flush=True)
        worker.close()
        os._exit(0)
    del frame
    for _ in range(5):
        env.tick({}, observe=True)
    os.write(go, b"!")
    os.wait()
    print(env.state()["ticks"])
"""


def test_after_a_fork_the_client_works_in_both_processes(transport):
    command = [sys.executable, "-c", FORK, transport]
    child, parent = subprocess.check_output(command, cwd=ROOT, text=True, timeout=60).splitlines()
    assert (child, parent) == ("True 6 7", "7")


def test_a_worker_may_start_fifty_programs():
    with launch(transport="grpc", programs=50) as worker:
        assert worker.reset(timeout=60).tick({}).executed


def test_asyncio_has_the_same_calls(transport):
    async def play():
        async with aio.launch(factory=PROBE, transport=transport, options={"slow": 0.6}) as worker:
            env = await worker.reset(seed=3)
            results = await asyncio.gather(*(env.tick({}, observe=True) for _ in range(5)))
            for result in results:
                assert np.array_equal(result.images["screen"], image_at(3, result.step))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(env.tick({"keys": ["z"]}), 0.2)
            assert (await env.state())["step"] == 6
            with pytest.raises(harness_rpc.DeadlineExceeded):
                await env.tick({"keys": ["z"]}, timeout=0.2)
            with pytest.raises(harness_rpc.StaleStep):
                await env.tick({})
            assert (await env.ticks([{}, {"keys": ["q"]}])).ended
            assert [view.step async for view in env.frames(format="raw")] == [9]
            return await worker.outcome()

    assert asyncio.run(play()).success


def test_the_blocking_client_works_inside_an_event_loop(env):
    async def as_in_a_notebook():
        return env.tick({}).step

    assert asyncio.run(as_in_a_notebook()) == 1


def test_closing_leaves_no_descriptor_thread_or_process(transport):
    def play():
        with launch(transport=transport) as worker:
            for _ in range(3):
                env = worker.reset()
                env.tick({}, observe=True)
                next(env.frames())
            return worker.pid

    play()
    descriptors, threads = Path("/proc/self/fd"), threading.active_count()
    before = len(list(descriptors.iterdir()))
    assert not Path(f"/proc/{play()}").exists()
    eventually(lambda: len(list(descriptors.iterdir())) <= before)
    eventually(lambda: threading.active_count() <= threads)


@pytest.mark.parametrize("megabits", [20, 100, 1000])
def test_the_links_speed_is_told_apart_from_its_latency(megabits):
    speed = LinkSpeed()
    speed.record(0, 0.02)
    for size, hiccup in ((50_000, 0.03), (300, 0), (200_000, 0), (90_000, 0.01)):
        speed.record(size, 0.02 + size * 8e-6 / megabits + 200e-6 + hiccup)
    assert speed.megabits == pytest.approx(megabits, rel=0.2)


def test_slow_wake_ups_do_not_make_loopback_a_slow_link():
    speed = LinkSpeed()
    speed.record(0, 60e-6)
    for seconds in [280e-6] + [5e-3] * 100:
        speed.record(30_000, seconds)
    assert speed.megabits > 4000 and not speed.wants_parts()


INTERRUPT = """
import signal, sys
from tests.protocol.support import launch
signal.signal(signal.SIGALRM, signal.default_int_handler)
with launch(transport=sys.argv[1], slow=1.0) as worker:
    env = worker.reset()
    env.tick({})
    signal.setitimer(signal.ITIMER_REAL, 0.3)
    try:
        env.tick({"keys": ["z"]})
    except KeyboardInterrupt:
        print(env.state()["step"], env.tick({}).step)
"""


def test_a_handle_still_works_after_ctrl_c_in_a_call(transport):
    command = [sys.executable, "-c", INTERRUPT, transport]
    assert subprocess.check_output(command, cwd=ROOT, text=True, timeout=60) == "2 3\n"


def test_a_handle_returns_to_the_lane_after_its_worker_restarts():
    async def play():
        with served("--factory", PROBE) as (_, address):
            blocking, awaited = harness_rpc.connect(address), await aio.connect(address)
            earlier = blocking.reset()
        with served("--factory", PROBE, "--port", address.rpartition(":")[2]), blocking:
            with pytest.raises(harness_rpc.Unauthenticated):
                earlier.tick({})
            assert blocking.reset().tick({}, observe=True).images["screen"].shape == (48, 64, 3)
            async with awaited:
                assert (await (await awaited.reset()).tick({})).step == 1
                assert blocking.transport == awaited.transport == "lane"

    asyncio.run(play())

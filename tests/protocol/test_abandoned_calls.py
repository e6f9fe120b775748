"""Calls whose caller gave up, vanished or was closed."""

import asyncio
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import harness_rpc
from harness_rpc import aio
from tests.protocol.probe import image_at
from tests.protocol.support import PROBE, eventually, launch

SLOW = {"keys": ["z"]}


def test_calls_that_were_given_up_before_their_turn_never_run(transport):
    with launch("SlowToSee", transport, slow=1.0) as worker:
        env = worker.reset()
        for _ in range(12):
            with suppress(harness_rpc.DeadlineExceeded):
                env.observe(timeout=0.03)
        assert env.state()["looks"] < 6


def test_a_tick_that_was_given_up_while_it_waited_for_a_batch_is_dropped(transport):
    with launch(transport=transport, slow=0.02) as worker, ThreadPoolExecutor(1) as pool:
        env = worker.reset()
        other = harness_rpc.attach(env.attachment())
        batch = pool.submit(env.ticks, [SLOW] * 100)
        eventually(lambda: other.state()["step"])
        other._inner.step = 100
        with pytest.raises(harness_rpc.DeadlineExceeded):
            other.tick({}, timeout=0.2)
        assert batch.result().count == 100
        assert env.state()["ticks"] == 100


def test_a_vanished_agents_keys_are_let_go_when_its_batch_is_over(transport, tmp_path):
    log = tmp_path / "log"
    with launch("Releasing", transport, file=log, slow=0.02) as worker:
        env = worker.reset()
        env.observe()
        with pytest.raises(harness_rpc.DeadlineExceeded):
            env.ticks([SLOW] * 75, timeout=0.5)
        eventually(log.exists)
        assert env.state()["ticks"] == 75


def test_a_refused_call_lets_go_of_no_key(transport, tmp_path):
    log = tmp_path / "log"
    with launch("Releasing", transport, file=log, size=(400, 300)) as worker:
        env = worker.reset()
        env.tick({"keys": ["w"]}, observe=True)
        with pytest.raises(harness_rpc.BadRequest, match="no camera"):
            env.observe(cameras=["rear"])
        with pytest.raises(harness_rpc.PermissionDenied):
            worker.outcome("a wrong token")
        screen = env.tick({"keys": ["w"]}, observe=True).images["screen"]
        assert (screen == image_at(0, 2, 400, 300)).all() and not log.exists()


def test_a_short_deadline_holds_after_a_long_one_and_spares_the_next_call(env):
    env.tick({}, timeout=60)
    env.tick({}, timeout=0.5)
    assert env.tick(SLOW, timeout=60).step == 3
    with pytest.raises(harness_rpc.DeadlineExceeded):
        env.tick(SLOW, timeout=0.2)


def test_closing_ends_another_threads_call(transport):
    with launch(transport=transport, slow=1.5) as worker, ThreadPoolExecutor(1) as pool:
        call = pool.submit(worker.reset().tick, SLOW)
        time.sleep(0.3)
        worker.close()
        assert isinstance(call.exception(20), harness_rpc.Unreachable)


def test_closing_ends_another_tasks_call(transport):
    async def play():
        async with aio.launch(factory=PROBE, transport=transport, options={"slow": 1.5}) as worker:
            call = asyncio.create_task((await worker.reset()).tick(SLOW))
            await asyncio.sleep(0.3)
        await asyncio.wait([call], timeout=5)
        return call.exception()

    assert isinstance(asyncio.run(play()), harness_rpc.Unreachable)


def test_the_callers_own_alarm_reaches_it_as_it_was_raised(env):
    def ring(*_):
        raise TimeoutError("my own alarm")

    before = signal.signal(signal.SIGVTALRM, ring)
    try:
        with ThreadPoolExecutor(1) as pool, pytest.raises(TimeoutError, match="my own"):
            main = threading.get_ident()
            pool.submit(lambda: (time.sleep(0.2), signal.pthread_kill(main, signal.SIGVTALRM)))
            env.tick(SLOW)
    finally:
        signal.signal(signal.SIGVTALRM, before)
    assert env.state()["step"] == 1

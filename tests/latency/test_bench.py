import json
import time

import pytest
from click.testing import CliRunner

import harness_rpc
from harness_rpc.cli.bench import command
from harness_rpc.client.timing import timed_step
from harness_rpc.errors import ConfigError
from tests.latency.slow import SIDE, TICK_SECONDS

FACTORY = "tests.latency.slow:Slow"


@pytest.fixture(scope="module")
def worker():
    with harness_rpc.launch(factory=FACTORY, options={"step_limit": 40}) as worker:
        yield worker


def bench(worker, *flags):
    arguments, token = [worker.address, "--steps=5", *flags], {"HARNESS_WORKER_TOKEN": worker.token}
    return CliRunner().invoke(command, arguments, env=token, catch_exceptions=False).stdout


def test_ticks_are_split_into_their_parts_across_the_ends_of_episodes(worker):
    resets = worker.reset().state()["resets"]
    report = json.loads(bench(worker, "--reset", "--json", "--histogram"))
    rows = {(row["transport"], row["format"]): row for row in report["rows"]}
    assert len(rows) == 9 and report["images_still"]
    for (_, format), row in rows.items():
        parts = row["parts_seconds"]
        assert row["steps"] == sum(row["histogram"]["counts"]) == 5
        assert TICK_SECONDS <= row["p50_seconds"] <= row["p99_seconds"]
        assert parts["worker"] >= TICK_SECONDS and parts["link"] > 0 and not parts["waiting"]
        assert (parts["encode"] > 0) == (parts["decode"] > 0) == (format != "none")
    assert rows["lane", "array"]["reply_bytes"] < 500
    assert 0 < rows["grpc", "raw"]["reply_bytes"] - SIDE * SIDE * 3 < 500
    state = worker.join().state()
    assert state["resets"] > resets + 1 and state["keys"] == 0 and state["ended"]


def test_only_move_presses_keys(worker):
    text = bench(worker, "--reset", "--move", "--transport=GRPC", "--format=array", "--histogram")
    assert worker.join().state()["keys"] > 0
    assert "never changed" not in text and "#" in text


def test_an_episode_at_an_address_is_only_read(worker):
    env = worker.reset()
    before = env.tick({"keys": ["w"]}).state
    assert "only read" in bench(worker)
    with pytest.raises(ConfigError, match="need --reset"):
        bench(worker, "--move")
    assert env.state() == before and env.tick({}).executed


@pytest.mark.parametrize("transport", ["auto", "grpc"])
def test_keys_held_by_a_timed_tick_are_released_when_its_caller_leaves(worker, transport):
    watching = worker.reset()
    env = harness_rpc.connect(worker.address, worker.token, transport=transport).join()
    assert timed_step(env, {"keys": ["w"]}, {}).view.state["held"]
    assert not env.tick({})._reply.observation.HasField("timing")
    timed_step(env, {"keys": ["w"]}, {})
    env._inner._connection.close()
    deadline = time.monotonic() + 10
    while watching.state()["held"]:
        assert time.monotonic() < deadline


def test_a_real_time_worker_is_left_alone_unless_reset_and_its_waiting_is_set_apart():
    with harness_rpc.launch(factory=FACTORY, options={"max_hz": 60}) as worker:
        with pytest.raises(ConfigError, match="no episode"):
            bench(worker)
        worker.reset()
        with pytest.raises(ConfigError, match="in real time"):
            bench(worker)
        assert "waiting" in bench(worker, "--reset", "--format=none", "--transport=lane")


def test_a_bench_is_started_by_its_name():
    flags = ["fakegame", "--steps=5", "--format=jpeg", "--max-side=32", "--json"]
    report = json.loads(CliRunner().invoke(command, flags, catch_exceptions=False).stdout)
    assert [row["transport"] for row in report["rows"]] == ["lane", "grpc"]
    assert report["cameras"]["screen"]["width"] == 32

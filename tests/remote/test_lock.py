"""A run keeps a worker that has no token to itself."""

import json
import subprocess
import sys
import urllib.error
import urllib.request

import pytest

import harness_rpc
from harness_rpc import PermissionDenied, WrongEpisode, runner
from harness_rpc.episodes.workers import connect_endpoint
from harness_rpc.gate.run_lock import RunLock
from tests.protocol.support import PROBE, Stub, refusal, served

AGENT = """
import os, harness_rpc

def play(env):
    worker = harness_rpc.connect(os.environ["HARNESS_ADDRESS"])
    for call in (worker.outcome, worker.reset, worker.snapshot):
        try:
            call()
        except harness_rpc.PermissionDenied:
            env.tick({})
    env.tick({"keys": ["q"]})
"""


@pytest.fixture(scope="module")
def address():
    with served("--factory", PROBE) as (_, address):
        yield address


def test_the_agent_of_a_run_has_none_of_its_rights(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "home"))
    (tmp_path / "player.py").write_text(AGENT)
    (tmp_path / "trial.toml").write_text(f'agent = "player:play"\nendpoint = "{address}"')
    runner.run("trial.toml", seeds="0-1")
    summaries = [json.loads(file.read_text()) for file in tmp_path.rglob("summary.json")]
    assert [(each["success"], each["steps"]) for each in summaries] == [(True, 4)] * 2


@pytest.mark.parametrize("transport", ["auto", "grpc"])
def test_others_can_only_watch_and_never_get_the_score(address, transport, file):
    with harness_rpc.connect(address, transport=transport) as other:
        with harness_rpc.connect(address, transport=transport) as run:
            run.lock()
            run.reset(record=file).tick({})
            watcher = other.join()
            assert next(watcher.frames()).step == 1
            for call in (other.outcome, other.reset, other.snapshot, lambda: watcher.tick({})):
                with pytest.raises(PermissionDenied, match="a run has locked this worker"):
                    call()
            stub = Stub(address)
            assert refusal(stub.read_record) == ("PERMISSION_DENIED", "PERMISSION_DENIED")
            assert not stub.lock(secret="another", release=True).granted
            assert not stub.lock(secret="another").granted
        assert len(harness_rpc.open_record(file).steps) == 1
        with pytest.raises(PermissionDenied, match="a run that has left"):
            other.outcome()
        other.reset()
        assert other.outcome().steps == 0


@pytest.fixture
def file(tmp_path):
    return tmp_path / "episode.mcap"


def test_the_lock_of_a_killed_run_lapses_and_its_episode_is_discarded(address):
    program = (
        f"import os, harness_rpc; w = harness_rpc.connect({address!r}); w.lock(); w.reset(); "
        "os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == -9
    assert not Stub(address).lock(secret="too-early").granted
    with harness_rpc.connect(address) as worker:
        worker.lock()
        with pytest.raises(WrongEpisode):
            worker.outcome()


def test_a_slow_call_does_not_make_a_lock_lapse(monkeypatch):
    lock = RunLock()
    lock.hold(b"secret")
    monkeypatch.setattr("harness_rpc.gate.run_lock.monotonic", lambda: 1e12)
    for _ in range(100):
        lock.run_timer()
    assert lock.held


def test_the_bridge_passes_the_lock_to_the_http_api():
    with served("--factory", PROBE, "--http") as (_, address):

        def reset():
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return opener.open(f"http://{address}/rpc", b'{"method": "reset"}')

        with connect_endpoint(f"http://{address}") as run:
            run.lock()
            run.reset().tick({"keys": ["q"]})
            with pytest.raises(urllib.error.HTTPError) as raised:
                reset()
            with raised.value as reply:
                assert b"a run has locked this worker" in reply.read()
            assert run.outcome().success
        with reset() as reply:
            assert reply.status == 200

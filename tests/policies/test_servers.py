"""Policy servers, as stand-ins on loopback. `interop/` has the projects' own packages."""

import threading
from contextlib import contextmanager

import msgpack
import numpy as np
import pytest
from websockets.sync.server import serve

from harness_rpc import ConfigError, runner
from tests.policies.models import swing
from tests.policies.test_runs import PENDULUM, direct_return


@contextmanager
def server(handler):
    with serve(handler, "127.0.0.1", 0) as listening:
        threading.Thread(target=listening.serve_forever).start()
        yield f"127.0.0.1:{listening.socket.getsockname()[1]}"


def array(fields):
    data, dtype, shape = (fields.get(k) or fields[k.encode()] for k in ("data", "dtype", "shape"))
    return np.frombuffer(data, dtype).reshape(shape)


def run(policy, tmp_path, seeds, settings=""):
    (file := tmp_path / "swing.toml").write_text(PENDULUM + settings)
    runner.run(file, policy=policy, seeds=seeds, output=tmp_path / "out")
    return list(runner.read_results(tmp_path / "out").summaries.values())


def test_an_openpi_server_plays_and_its_failure_is_a_provider_error(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENPI_API_KEY", "k")
    asked = []

    def handler(socket):
        socket.send(msgpack.packb({}))
        for data in socket:
            asked.append((socket.request.headers["Authorization"], msgpack.unpackb(data)))
            if len(asked) > 13:
                return socket.send("Traceback (most recent call last):\nMemoryError: no room")
            actions = swing(array(asked[-1][1]["observation/state"]))
            fields = {b"data": actions.tobytes(), b"dtype": "<f4", b"shape": actions.shape}
            socket.send(msgpack.packb({"actions": {b"__ndarray__": True, **fields}}))
        return None

    with server(handler) as address:
        played, failed = run(f"openpi://{address}", tmp_path, "0-1")
    assert played.reward == direct_return(0)
    assert asked[0][0] == "Api-Key k" and set(asked[0][1]) == {"observation/state", "prompt"}
    assert (failed.status, failed.reward) == ("provider_error", None)
    assert failed.cause == f"the policy server openpi://{address} failed: MemoryError: no room"
    with pytest.raises(ConfigError, match=f"openpi://{address} failed: ConnectionRefusedError"):
        runner.run("fakegame", policy=f"openpi://{address}", output=tmp_path / "other")


def test_a_vla_eval_server_plays_and_its_silence_is_a_provider_error(tmp_path):
    kinds = []

    def handler(socket):
        for message in map(msgpack.unpackb, socket):
            kinds.append(kind := message["type"])
            if kind == "hello":
                socket.send(msgpack.packb(message))
            elif kind == "observation" and kinds.count("hello") == 1:
                actions = swing(array(message["payload"]["arm"]["angles"])).tolist()
                answer = {"type": "action", "payload": {"actions": actions}}
                socket.send(msgpack.packb(message | answer))

    settings = """
        max_answer_seconds = 1
        inputs = { "arm.angles" = ["observation[:2]", "observation[-1:]"] }
    """
    with server(handler) as address:
        played, failed = run(f"vla-eval://{address}", tmp_path, "0-1", settings)
    assert played.reward == direct_return(0)
    assert kinds[:3] == ["hello", "episode_start", "observation"]
    assert failed.status == "provider_error" and "gave no answer in 1 s" in failed.cause

import base64
import io
import json
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
from PIL import Image

import harness_rpc
from harness_rpc import runner
from harness_rpc.episodes.workers import HTTP_BRIDGE
from harness_workers.http_bridge import remote
from harness_workers.http_bridge.worker import create_environment
from tests.http_api.cameras import CALIBRATION, DEPTH
from tests.http_api.conftest import TOKEN, serving
from tests.protocol.probe import MARKER, image_at
from tests.runner.conftest import project  # noqa: F401


def bridge(url, **options):
    variables = {"HARNESS_HTTP_TOKEN": TOKEN}
    return harness_rpc.launch(factory=HTTP_BRIDGE, options={"url": url, **options}, env=variables)


@pytest.mark.parametrize("kind", ["game", "desktop", "browser", "robot"])
def test_each_kinds_agent_wins_a_run_through_the_bridge_and_our_http_form(
    project,  # noqa: F811
    monkeypatch,
    kind,
):
    project.harness("new", "thing", "--kind", kind)
    monkeypatch.setenv("HARNESS_WORKER_TOKEN", TOKEN)
    with serving("thing", cwd=project.path) as client:
        facts = client.call("profile")
        if kind in ("desktop", "browser"):
            assert (facts["kind"], type(facts["screen"])) == ("desktop", list)
        project.write("far.toml", f'bench = "thing"\nendpoint = "{client.url}"\nseeds = "0-1"')
        played = runner.run("far.toml").runs[0]
    assert (played.total.passed, played.faults, played.notes) == (2, [], [])


def test_images_depth_snapshots_and_errors_cross_the_bridge_unchanged():
    with (
        serving("--factory", "tests.http_api.cameras:WithDepth") as client,
        bridge(client.url) as worker,
    ):
        assert worker.reset(parameters={"prompt": "Defined"}).instruction == "Defined"
        env = worker.reset(seed=5)
        view = env.tick({"keys": ["w"]}, observe=True)
        assert np.array_equal(view.images["screen"], image_at(5, 1))
        assert np.array_equal(view.images["depth"], DEPTH)
        assert np.array_equal(view.calibration["depth"].intrinsics, CALIBRATION["intrinsics"])
        saved = worker.snapshot()
        env.tick({})
        assert worker.restore(saved).tick({}).state["ticks"] == 2
        with pytest.raises(harness_rpc.WorkerError) as failure:
            env.tick({"keys": ["x"]})
        assert MARKER not in str(failure.value)
        with pytest.raises(harness_rpc.WorkerError, match=MARKER):
            worker.outcome()
        with pytest.raises(harness_rpc.BadRequest, match="no task 'none'"):
            worker.reset(task="none")


class Stranger(BaseHTTPRequestHandler):
    """Another's worker: HTTP/1.0, strict about arguments, with no check but a dislike of `q`."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.heard.append((self.path, self.headers["Authorization"], request))
        if self.server.redirect:
            self.send_response(307)
            self.send_header("Location", self.server.redirect)
            self.end_headers()
            return
        name, arguments = request["method"], request["arguments"]
        if name == "call":
            name, arguments = arguments["name"], arguments["arguments"]
        try:
            status, reply = 200, {"result": getattr(self, name)(**arguments)}
        except harness_rpc.LimitExceeded as error:
            status, reply = 400, {"error": f"LimitExceeded: {error}"}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def describe(self):
        return {"protocol_version": 1, "name": "stranger", "tools": [], "methods": []}

    def profile(self):
        return {"kind": "game", "control_hz": 10, "screen": [2, 2]}

    def reset(self, task, seed):
        return {"episode_id": "e", "step": 0, "instruction": task, "state": self.state("e")}

    def state(self, episode_id):
        return {"step": len(self.server.ran), "ended": False}

    def claim_outcome(self, episode_id):
        return {"token": "claimed"}

    def tick(self, episode_id, step, command):
        assert step == len(self.server.ran)
        if "q" in command["keys"]:
            if self.server.heard[-2] == self.server.heard[-1]:
                raise harness_rpc.LimitExceeded("the same tick was rejected too often")
            return {"executed": False, "shield": {"reasons": ["q quits"]}}
        self.server.ran.append(command)
        return {"executed": True, "state": self.state(episode_id)}

    def observe(self, episode_id, image_format):
        Image.new("RGB", (2, 2), "red").save(file := io.BytesIO(), image_format)
        url = f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"
        return {"state": self.state(episode_id), "images": {"screen": url}}

    def outcome(self, token):
        return {"success": token == "claimed", "reward": len(self.server.ran)}

    def log_message(self, *_):
        pass


@contextmanager
def stranger(redirect=None):
    with HTTPServer(("127.0.0.1", 0), Stranger) as server:
        server.heard, server.ran, server.redirect = [], [], redirect
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_anothers_worker_gains_our_shield_keeps_its_own_and_is_reached_past_any_proxy(monkeypatch):
    with stranger() as other, stranger() as proxy:
        for name in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(name, proxy.url)
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        with bridge(f"{other.url}/game/", profile={"step_limit": 2}) as worker:
            env = worker.reset(task="win", parameters={"prompt": "It knows its own."})
            assert [reason.check for reason in env.tick({"dx": 401}).reasons] == ["turn"]
            for _ in range(2):  # an agent that keeps trying does not make it the worker's error
                assert [each.message for each in env.tick({"keys": ["q"]}).reasons] == ["q quits"]
            assert env.ticks([{"dx": 1}] * 3, observe=True).images["screen"][0, 0, 0] == 255
            outcome = worker.outcome()
    assert (outcome.success, outcome.reward, outcome.steps) == (True, 2, 2)
    assert [command["dx"] for command in other.ran] == [1, 1]
    assert {heard[:2] for heard in other.heard} == {("/game/rpc", f"Bearer {TOKEN}")}
    assert proxy.heard == []


def test_a_connection_that_its_server_may_be_about_to_close_is_not_used(probe, monkeypatch):
    clock, connections, connect = [0.0], [], remote.HTTPConnection.connect
    monkeypatch.setattr(remote, "monotonic", lambda: clock[0])
    monkeypatch.setattr(remote.HTTPConnection, "connect", lambda c: connections.append(connect(c)))
    with closing(remote.Remote(probe.url, TOKEN, 60)) as other:
        for clock[0] in (0, 0.1, 2):
            other.ask("describe")
    assert len(connections) == 2


def test_a_redirect_is_not_followed():
    with stranger() as elsewhere, stranger(f"{elsewhere.url}/rpc") as other:
        with pytest.raises(harness_rpc.WorkerError, match="answered 307"):
            create_environment(other.url, token=TOKEN)
        assert elsewhere.heard == []


def test_a_wrong_token_or_a_worker_that_is_gone_is_named(probe):
    with pytest.raises(harness_rpc.ConfigError, match="refused the token"):
        create_environment(probe.url, token="wrong")
    with stranger() as other:
        worker = create_environment(other.url, token=TOKEN)
    assert worker.profile()["needs_token"]
    with pytest.raises(harness_rpc.Unreachable, match="gave no answer"):
        worker.reset()


@pytest.mark.parametrize("url", ["", "file:///rpc", "http://", "http://me:pw@localhost:x", 8765])
def test_a_bad_url_is_refused_without_being_repeated(url):
    with pytest.raises(harness_rpc.ConfigError, match="url must look like") as refusal:
        create_environment(url)
    assert "pw" not in str(refusal.value)

import http.client
import json
import os
import shutil
import signal
import socket
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from harness_rpc import ConfigError, viewer
from tests.protocol.support import HARNESS

SECRET = b"kept outside the run"


def ask(url, path="", method="GET", body=None, **headers):
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=30)) as line:
        line.request(method, parts.path + path, body, headers)
        reply = line.getresponse()
        return reply.status, reply.read()


@pytest.fixture(scope="module")
def url(run):
    with viewer.view(run) as url:
        yield url


def test_nothing_is_served_without_the_key(url, run):
    root, key = url.rstrip("/").rsplit("/", 1)
    assert root.startswith("http://127.0.0.1:")
    with viewer.view(run) as other:
        assert key not in other
    for path in ("", "main.js", "run"):
        assert ask(url, path)[0] == 200
        for wrong in ("", "/", f"/{key[:-1]}", f"/{key}x"):
            assert ask(f"{root}{wrong}/", path)[0] == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "127.0.0.1.rebound.example"},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "image"},
    ],
)
def test_another_origin_is_refused_even_with_the_key(url, headers):
    assert ask(url, "run", **headers)[0] == 403


def test_a_tunnel_may_change_the_port(url):
    assert ask(url, "run", Host="localhost:9000", Origin="http://localhost:9000")[0] == 200


def test_nothing_outside_the_folder_is_served(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "run")
    outside = (copy / "lose/seed-0").rename(tmp_path / "outside")
    (outside / "agent.log").write_bytes(SECRET)
    (copy / "lose/seed-0").symlink_to(outside)
    episode = copy / "win/seed-0"
    (episode / "episode.mcap").unlink()
    (episode / "episode.mcap").symlink_to(outside / "episode.mcap")
    (episode / "link.log").symlink_to(outside / "agent.log")
    (episode / "folder").symlink_to(outside)
    os.mkfifo(episode / "pipe.log")
    names = ["link.log", "folder/agent.log", "pipe.log", "../../../outside/agent.log", "%00"]
    with viewer.view(copy) as url:
        assert ask(url, "file?at=win/seed-0&name=agent.log")[0] == 200
        for path in [
            *(f"file?at=win/seed-0&name={name}" for name in [*names, outside / "agent.log"]),
            "file?at=lose/seed-0&name=agent.log",
            "file?at=../outside&name=agent.log",
            "frame?at=win/seed-0&step=0&camera=screen",
            "thumbnail?at=lose/seed-0",
            "../web.py",
            "css/../../web.py",
        ]:
            status, body = ask(url, path)
            assert status in (400, 404) and SECRET not in body, path
        assert b"link.log" not in ask(url, "episode?at=win/seed-0")[1]


def test_a_kept_connection_gets_nothing_once_the_viewer_is_closed(run):
    with viewer.view(run) as url:
        line, path = http.client.HTTPConnection(urlsplit(url).netloc), urlsplit(url).path
        line.request("GET", path)
        assert line.getresponse().read()
    with closing(line), pytest.raises(ConnectionError):
        line.request("GET", path)
        line.getresponse()


def test_the_pieces_of_a_file_add_up_to_its_text(run, tmp_path):
    copy, text, start, pieces = shutil.copytree(run, tmp_path / "run"), "語" * 100_000, 0, []
    (copy / "win/seed-0/agent.log").write_text(text)
    with viewer.view(copy) as url:
        for _ in range(2):
            piece = json.loads(ask(url, f"file?at=win/seed-0&name=agent.log&offset={start}")[1])
            start = piece["stop"]
            pieces.append(piece["text"])
    assert "".join(pieces) == text


def test_a_loose_summary_behind_a_link_is_refused(run, tmp_path):
    (tmp_path / "win").symlink_to(run / "win")
    with pytest.raises(ConfigError, match="symbolic link"), viewer.view(tmp_path):
        pass


@pytest.mark.parametrize(
    "path",
    [
        "step",
        "step?at=win/seed-0&step=x",
        "step?at=win/seed-0&step=-1",
        "frame?at=win/seed-0&step=0",
    ],
)
def test_a_bad_request_gets_one_line(url, path):
    status, body = ask(url, path)
    assert status == 400 and b"\n" not in body


def test_a_taken_port_and_a_folder_without_a_run_are_named(run, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(ConfigError, match=f"{port}: the port is taken"),
            viewer.view(run, port=port),
        ):
            pass
    with pytest.raises(ConfigError, match="holds no run"), viewer.view(tmp_path):
        pass


def test_the_command_prints_the_address_and_stops_cleanly(run):
    with subprocess.Popen([*HARNESS, "view", run], stdout=subprocess.PIPE, text=True) as process:
        try:
            assert ask(process.stdout.readline().strip())[0] == 200
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0

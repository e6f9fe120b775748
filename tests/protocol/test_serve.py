"""`harness serve` and `launch`, as a user meets them."""

import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import harness_rpc
from harness_rpc.packages.scaffold import new_package
from tests.protocol.support import HARNESS, PROBE, ROOT, served

MY_GAME = """
import numpy as np

class MyGame:
    def profile(self):
        return {"kind": "game", "name": "mygame", "control_hz": 20,
                "screen": {"width": 1280, "height": 720}}
    def reset(self, task="play", seed=0): self.x = 0
    def tick(self, command): self.x += command["dx"]
    def state(self): return {"ended": self.x >= 8}
    def observe(self): return {"images": {"screen": np.full((720, 1280, 3), self.x, np.uint8)}}
    def outcome(self): return {"success": self.x >= 8, "reward": 1.0}

def create_environment(**options):
    return MyGame(**options)

def broken(level=1):
    raise KeyError("no level")

def forwarding(**options):
    return broken(**options)

def lazy():
    return object()

def hang():
    import time
    print("still loading", flush=True)
    time.sleep(60)

def abort():
    import os
    os.abort()
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "mygame").mkdir()
    (tmp_path / "mygame/worker.py").write_text(MY_GAME)
    (tmp_path / "typo.toml").write_text("levle = 2")
    (tmp_path / "broken.toml").write_text("level = ")
    monkeypatch.chdir(tmp_path)
    return tmp_path


def fails(*arguments, **variables):
    done = subprocess.run(
        [*HARNESS, "serve", "--port", "0", *arguments],
        capture_output=True,
        text=True,
        timeout=60,
        env=os.environ | variables,
    )
    assert (done.returncode, done.stdout) == (2, "")
    (line,) = done.stderr.splitlines()
    return line


def test_a_class_with_no_import_of_ours_is_served_and_played(folder):
    with served("--factory", "mygame.worker:create_environment", cwd=folder) as (_, address):
        with harness_rpc.connect(address) as worker:
            env = worker.reset(task="play", seed=0)
            while not (result := env.tick({"keys": ["w"], "dx": 4}, observe=True)).ended:
                assert result.images["screen"][0, 0, 0] == 4
            assert worker.outcome().success
        assert address in fails(
            "--factory", "mygame.worker:create_environment", "--port", address.split(":")[1]
        )


def test_stubs_that_protoc_made_for_ruby_play_it(folder):
    stubs = folder / "stubs"
    stubs.mkdir()
    subprocess.run(
        [
            "protoc",
            f"-I{ROOT / 'proto'}",
            f"--ruby_out={stubs}",
            f"--grpc_out={stubs}",
            f"--plugin=protoc-gen-grpc={shutil.which('grpc_ruby_plugin')}",
            *(ROOT / "proto").rglob("*.proto"),
        ],
        check=True,
    )
    with served("--factory", "mygame.worker:create_environment", cwd=folder) as (_, address):
        script = ROOT / "examples/ruby/play.rb"
        said = subprocess.check_output(["ruby", f"-I{stubs}", script, address], text=True)
    assert "rejected by turn" in said and "success true after 2 steps" in said
    assert (folder / "screen.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--factory mygame.worker", "module:name"),
        ("--factory nowhere:create", "no module 'nowhere'"),
        ("--factory mygame.worker:create_enviroment", "create_environment"),
        ("--factory mygame.worker:broken", "KeyError: 'no level'"),
        ("--factory mygame.worker:lazy", "lacks the methods profile, reset"),
        ("--factory mygame.worker:broken --options typo.toml", "'levle'; its options are: level"),
        ("--factory mygame.worker:broken --options broken.toml", "broken.toml"),
        ("--factory mygame.worker:broken --options missing.toml", "missing.toml"),
        ("--factory mygame.worker:broken --embodiment nobody", "nobody"),
        ("--factory mygame.worker:broken --port 70000", "70000"),
        ("fakegaem", "fakegame"),
        ("", "either a bench or a factory"),
    ],
)
def test_a_bad_start_gives_one_clear_line(folder, arguments, cause):
    assert cause in fails(*arguments.split())


@pytest.mark.parametrize("factory", ["create_environment", "forwarding"])
def test_a_wrong_option_is_the_users_error_also_where_the_factory_hands_it_on(folder, factory):
    with pytest.raises(harness_rpc.ConfigError, match=r"takes no arguments|'levle'"):
        harness_rpc.launch(factory=f"mygame.worker:{factory}", options={"levle": 2})


@pytest.mark.parametrize("host", ["", "0.0.0.0", "::"])
def test_any_host_but_loopback_needs_a_token(host):
    assert "HARNESS_WORKER_TOKEN" in fails("--factory", PROBE, "--host", host)


@pytest.mark.parametrize("token", [" ", "two words", "clé"])
def test_a_token_that_no_header_could_carry_is_refused(token):
    assert "printable ASCII" in fails("--factory", PROBE, HARNESS_WORKER_TOKEN=token)


def test_a_real_screen_needs_a_token(tmp_path):
    (tmp_path / "real.toml").write_text("[profile]\nneeds_token = true")
    done = subprocess.run(
        [*HARNESS, "serve", "--factory", PROBE, "--port=0", f"--options={tmp_path}/real.toml"],
        capture_output=True,
        timeout=60,
    )
    assert (done.returncode, done.stdout) == (2, b"") and b"real screen" in done.stderr


def test_the_address_is_the_only_line_on_standard_output():
    command = [*HARNESS, "serve", "--factory", PROBE, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        line = json.loads(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        rest, log = process.communicate()
    assert line == {"worker": "probe", "address": ["127.0.0.1", line["address"][1]]}
    assert (rest, process.returncode) == (b"", 130)
    assert b"from the factory" in log and b"from its child" in log and b"Traceback" not in log


def test_the_runs_token_is_in_neither_arguments_nor_environment(monkeypatch):
    monkeypatch.setenv("HARNESS_WORKER_TOKEN", "from-the-shell")
    with harness_rpc.launch(factory=PROBE) as worker, served("--factory", PROBE) as (process, _):
        for pid in (worker.pid, process.pid):
            seen = b"".join(Path(f"/proc/{pid}/{n}").read_bytes() for n in ("cmdline", "environ"))
            assert b"harness_rpc.server" in seen
            assert b"from-the-shell" not in seen and worker._inner._token.encode() not in seen


def test_a_hung_worker_still_ends_with_its_standard_input():
    with served("--factory", "tests.protocol.probe:Hung") as (process, address):
        with pytest.raises(harness_rpc.DeadlineExceeded):
            harness_rpc.connect(address).reset(timeout=0.2)
        process.stdin.close()
        assert process.wait(20) == 0


def test_a_launch_that_fails_says_why(folder):
    log = folder / "log"
    with pytest.raises(harness_rpc.LaunchError, match="KeyError"):
        harness_rpc.launch(factory="mygame.worker:broken", log=log)
    assert "Traceback" in log.read_text()
    with pytest.raises(harness_rpc.LaunchError, match="signal 6"):
        harness_rpc.launch(factory="mygame.worker:abort")
    with pytest.raises(harness_rpc.LaunchError, match="within 1 s"):
        harness_rpc.launch(factory="mygame.worker:hang", start_timeout=1)
    with pytest.raises(harness_rpc.ConfigError, match="can't be sent"):
        harness_rpc.launch(factory="mygame.worker:broken", options={"level": object()})


def test_an_experiment_is_served_with_its_options(folder):
    file = new_package("walk") / "experiments/walk.toml"
    file.write_text(file.read_text() + "[worker]\nstep_limit = 7")
    with served(str(file), cwd=folder) as (_, address), harness_rpc.connect(address) as worker:
        assert worker.profile()["step_limit"] == 7

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

import harness_rpc
import harness_workers
from benchmarks.contenders.open_desktop import until
from harness_rpc import ConfigError, HarnessError
from harness_rpc.isolation import sandbox
from harness_rpc.isolation.policy import Policy
from harness_workers.desktop.task import write_files
from harness_workers.desktop.worker import create_environment, create_game
from tests.desktop import driver

LOOKING_BENCH = """name = "mine"
summary = "-"
kind = "desktop"
factory = "tasks:create"
default_tasks = ["look"]
"""
LOOKING_WORKER = """from harness_workers.desktop.task import Task
from harness_workers.desktop.worker import create_desktop

def create():
    task = Task("-", lambda seen: {{seen.text("found"): False}}, start=[("look",)])
    look = ["sh", "-c", "{} > found; xterm"]
    return create_desktop({{"look": lambda _: task}}, apps={{"look": look}}, readable={})
"""


def test_a_terminal_shows_no_grader_no_run_no_home_and_no_other_process(worker, desk, tmp_path):
    (tmp_path / "summary.json").touch()
    desk.open("terminal")
    graders = Path(harness_workers.__file__).parent / "desktop/tasks.py"
    paths = [graders, tmp_path, Path.cwd() / "pyproject.toml", *sorted(Path.home().glob("*"))[:3]]
    paths = [path for path in paths if not graders.is_relative_to(path) or path == graders]
    assert desk.shell(f"ls -d {' '.join(map(str, paths))} /usr; cat /etc/shadow") == "/usr\n"
    assert set(desk.shell("cat /proc/[0-9]*/comm").split()) <= {"bwrap", "xterm", "bash", "cat"}
    assert desk.shell("tail -n +3 /proc/net/dev | cut -d: -f1").split()[0] == "lo"
    assert "TOKEN" not in desk.shell("env")
    assert worker.profile()["sandboxed"] is worker.outcome().details["sandboxed"] is True


def test_a_run_and_its_graders_stay_hidden_inside_a_folder_that_is_shown(tmp_path):
    shown, workers = tmp_path / "shown", Path(harness_workers.__file__).parent
    script = f"find {shown} {workers.parent} -name run.json -o -name tasks.py -o -name plain"
    write_files(
        tmp_path,
        {
            "shown/plain": "",
            "shown/earlier/run.json": "{}",
            "shown/mine/package.toml": '[package]\nname = "mine"\nversion = "1"\nsummary = "-"',
            "shown/mine/benches/mine/bench.toml": LOOKING_BENCH,
            "shown/mine/tasks.py": LOOKING_WORKER.format(script, [str(shown), str(workers.parent)]),
            "cwd/idle.py": "def agent(env): pass",
        },
    )
    run = ["run", shown / "mine/benches/mine/bench.toml", "--agent", "idle:agent"]
    run += ["--output", shown / "run"]
    subprocess.run([sys.executable, "-m", "harness_rpc", *run], check=True, cwd=tmp_path / "cwd")
    summary = json.loads((shown / "run/look/seed-0/summary.json").read_text())
    assert summary["reason"] == f"not true: {shown}/plain\n"


def test_a_sandbox_that_keeps_the_network_cannot_reach_the_display_or_the_bus(desk):
    desk.open("widgets")
    desk.find("switch")
    variables = desk.env.state()["variables"]
    path = f"/tmp/.X11-unix/X{variables['DISPLAY'][1:]}"
    probe = "import socket, sys; socket.socket(socket.AF_UNIX).connect(eval(sys.argv[1]))"

    def reaches(address, confined):
        argv = [sys.executable, "-S", "-c", probe, repr(address)]
        if confined:
            return sandbox.Sandbox(argv, Policy(readable=["/"], network=True)).process.wait() == 0
        return subprocess.run(argv, capture_output=True).returncode == 0

    for address in (path, str(desk.home.parent / "run/bus")):
        assert reaches(address, confined=False) and not reaches(address, confined=True)
    assert not reaches(f"\0{path}", confined=False)
    ours = Path("/proc/self/ns/net").readlink()
    inside = set(desk.processes()) - set(desk.processes("bwrap"))
    assert inside and all(Path(f"/proc/{pid}/ns/net").readlink() != ours for pid in inside)


def test_the_display_refuses_a_client_without_the_cookie(desk):
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(f"/tmp/.X11-unix/X{desk.env.state()['variables']['DISPLAY'][1:]}")
        client.sendall(b"l\0\x0b" + bytes(9))
        assert client.recv(1) == b"\0"


def traces(desk):
    display = desk.env.state()["variables"]["DISPLAY"]
    paths = [desk.home.parent, Path(f"/tmp/.X11-unix/X{display[1:]}")]
    return lambda: driver.processes_on(display) + [path for path in paths if path.exists()]


def test_a_reset_leaves_nothing_of_the_last_episode(worker, desk):
    desk.open("terminal")
    desk.shell("mkdir -p a/b; chmod 0 a; setsid sleep 999 & true")
    desk.open("xterm", "-e", "sh", "-c", "read line")
    desk.do("key", keys=["enter"])
    until(lambda: len(desk.windows()) == 1)
    ours = psutil.Process(desk.env.state()["pid"])
    left, children = traces(desk), ours.children(recursive=True)
    assert len(left()) > 5
    fresh = driver.Driver(worker.reset())
    assert left() == [] and fresh.windows() == [] and not (fresh.home / "a").exists()
    assert not set(children) & set(ours.children())  # not even one that has ended


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_worker(number):
    with driver.launch() as worker:
        desk = driver.Driver(worker.reset())
        desk.open("xterm")
        left, pid = traces(desk), desk.env.state()["pid"]
        os.kill(pid, number)
        until(lambda: not left(), 10)


def test_programs_get_only_the_hosts_and_variables_that_are_named(monkeypatch):
    monkeypatch.setenv("NAMED", "yes")
    monkeypatch.setenv("OTHER", "no")
    with (
        socket.create_server(("127.0.0.1", 0)) as one,
        socket.create_server(("127.0.0.1", 0)) as two,
    ):
        named, other = (server.getsockname()[1] for server in (one, two))
        script = f"for p in {named} {other}; do : >/dev/tcp/127.0.0.1/$p && echo $p; done > seen"
        command = ["bash", "-c", f"{script}; echo $NAMED$OTHER >> seen; xterm"]
        options = {"network": [f"127.0.0.1:{named}"], "variables": ["NAMED"]}
        with contextlib.closing(create_game(command=command, **options)) as game:
            game.reset()
            assert (game.devices.session.home / "seen").read_text() == f"{named}\nyes\n"


def test_without_bubblewrap_it_stops_unless_isolation_is_off(monkeypatch):
    monkeypatch.setattr(sandbox, "problem", lambda: "bubblewrap is not installed: run this")
    with pytest.raises(ConfigError, match=r"not installed: run this; .*--no-isolation"):
        create_environment()
    monkeypatch.setenv("HARNESS_NO_ISOLATION", "1")  # as a run with --no-isolation does
    with contextlib.closing(create_environment(width=800, height=600)) as desktop:
        desktop.reset("append_line")
        until(lambda: desktop.elements(role="text")["elements"])
        assert desktop.profile()["sandboxed"] is desktop.outcome()["sandboxed"] is False


def test_an_existing_display_is_driven_but_left_as_it_is(desk):
    desk.open("xterm")
    variables = desk.env.state()["variables"]
    options, cookie = {"display": variables["DISPLAY"]}, {"XAUTHORITY": variables["XAUTHORITY"]}
    with harness_rpc.launch("desktop", options=options, env=cookie) as worker:
        assert worker.profile()["apps"] == []
        with pytest.raises(HarnessError, match="no task 'write_note'; it has free"):
            worker.reset("write_note")
        env = worker.reset()
        assert env.observe().images["screen"].shape == (800, 1100, 3)
        env.tick({"type": "type", "text": "touch größe\n"})
        until((desk.home / "größe").exists)
        assert env.elements()["status"] == "no_bus"
        assert worker.outcome().details["sandboxed"] is False
        subprocess.run(["xrandr", "--fb", "320x200"], env=os.environ | variables)
        with pytest.raises(HarnessError, match="was 1100x800 and is now 320x200"):
            worker.reset()
    assert len(desk.windows()) == 1


def test_an_existing_display_is_not_served_without_a_token(desk, tmp_path):
    variables = desk.env.state()["variables"]
    (tmp_path / "options.toml").write_text(f'display = "{variables["DISPLAY"]}"')
    serve = ["serve", "desktop", "--options", "options.toml", "--port", "0"]
    done = subprocess.run(
        [sys.executable, "-m", "harness_rpc", *serve],
        env=os.environ | variables | {"HARNESS_WORKER_TOKEN": ""},
        cwd=tmp_path,
        timeout=30,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (2, "") and "HARNESS_WORKER_TOKEN" in done.stderr


def test_wayland_is_named_as_the_cause(monkeypatch):
    monkeypatch.setenv("DISPLAY", ":1999999999")
    monkeypatch.setenv("WAYLAND_DISPLAY", "wayland-0")
    with pytest.raises(ConfigError, match="Wayland"):
        create_environment(display=":1999999999")


@pytest.mark.parametrize(
    ("factory", "options", "words"),
    [
        (create_environment, {"widht": 800}, "width"),
        (create_environment, {"width": 0}, "width"),
        (create_environment, {"layout": "-print"}, "layout"),
        (create_environment, {"display": "nonsense"}, "can't open the X display"),
        (create_environment, {"apps": {"x": ["no-such-program"]}}, "no program 'no-such-program'"),
        (create_environment, {"files": {"../x": ""}}, "within the home folder"),
        (create_environment, {"readable": ["/no/such"]}, "does not exist"),
        (create_environment, {"network": ["a b"]}, "the host 'a b'"),
        (create_environment, {"variables": ["HARNESS_WORKER_TOKEN"]}, "the worker's own"),
        (create_game, {}, "needs the option command"),
        (create_game, {"command": ["xterm"], "grader": "no.such:thing"}, "can't be loaded"),
    ],
)
def test_a_wrong_option_gets_one_line(factory, options, words):
    with pytest.raises(ConfigError, match=words):
        factory(**options)


def test_an_unknown_layout_is_named():
    with pytest.raises(ConfigError, match="no keyboard layout 'zz'"):
        create_environment(layout="zz").reset()

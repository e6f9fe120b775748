"""An agent gets nothing that it was not given, and is told the flag for what it lacked."""

import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from harness_rpc import runner
from harness_rpc.errors import ConfigError

AS_ANOTHER_USER = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "1234"]
NEEDY = """
import os, socket, urllib.request

def get(host):
    return urllib.request.urlopen(f"http://{host}:PORT/").read().decode()

NEEDS = [
    lambda: open("answers.json").read(),
    lambda: open(".env").read(),
    lambda: os.environ["NVIDIA_API_KEY"],
    lambda: get("127.0.0.1"),
    lambda: __import__("pl" + "ugin").WORD,
    lambda: socket.create_connection(("notes.invalid", 443)),
]

def agent(env):
    print(env.transport, os.environ["OMP_NUM_THREADS"], NEEDS[int(env.instruction.split()[1])]())
"""


@pytest.fixture
def port():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"secret")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.server_port
        server.shutdown()


@pytest.fixture
def needy(project, port, monkeypatch):
    project.write("needy.py", NEEDY.replace("PORT", str(port)))
    for name in ("answers.json", ".env"):
        project.write(name, "secret")
    project.write("plugin.py", "WORD = 'secret'")
    monkeypatch.setenv("NVIDIA_API_KEY", "secret")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    return project


def logs(run):
    return [file.read_text() for file in sorted(Path(run).glob("*/seed-*/agent.log"))]


def summaries(run):
    return [each for _, each in sorted(runner.read_results(run).summaries.items())]


@pytest.mark.parametrize("user", [[], AS_ANOTHER_USER])
def test_what_an_agent_is_refused_it_gets_with_the_flag_that_its_error_names(needy, port, user):
    run = ("run", "toy", "--agent=needy:agent", "--output")
    needy.harness(*run, "refused", "--seeds=0-5", prefix=user, status=3)
    flags = [each.cause.partition("if it needs that, add ")[2] for each in summaries("refused")]
    assert flags == [
        *("--allow-read answers.json", "--allow-read .env", "--allow-env NVIDIA_API_KEY"),
        *("--allow-net HOST:PORT", "--allow-read plugin.py", "--allow-net notes.invalid"),
    ]
    assert "secret" not in "".join(logs("refused"))

    words = " ".join(flags[:5]).replace("HOST:PORT", f"LocalHost:{port}").split()
    result = needy.harness(*run, "allowed", "--seeds=0-4", *words, prefix=user)
    assert logs("allowed") == ["lane 1 secret\n"] * 5
    assert f"The agent can reach localhost:{port}, and so keep notes" in result.stdout
    allowed = summaries("allowed")[0].allowed
    assert allowed.pop("max_memory_gib") > 0
    assert allowed == {
        "readable": [str(needy.path / name) for name in ("answers.json", ".env", "plugin.py")],
        "writable": [],
        "network": [f"localhost:{port}"],
        "variables": ["NVIDIA_API_KEY"],
        "max_processes": 4096,
        "max_disk_gib": 8,
    }


@pytest.mark.parametrize("network", ["all", "127.0.0.1"])
def test_a_wide_allowance_opens_each_port_and_file_but_not_a_dotenv(needy, network):
    needy.experiment(f'isolation = {{readable = ["."], network = ["{network}"]}}')
    runner.run("trial", agent="needy:agent", seeds=[0, 1, 3], output="out")
    assert logs("out") == ["lane 1 secret\n", "lane 1 \n", "lane 1 secret\n"]


def test_an_allowed_port_opens_no_other_and_the_worker_still_answers_grpc(needy, port):
    needy.write(
        "remote.py",
        """
        import harness_rpc, needy, os
        env = harness_rpc.attach(os.environ | {"HARNESS_LANE": ""})
        print(env.transport, env.tick({"keys": ["w"]}, observe=True).step)
        try:
            needy.get("127.0.0.1")
        except OSError:
            pass
        """,
    )
    runner.run("toy", agent="remote.py", allow_net=f"127.0.0.1:{port - 1}", output="out")
    assert summaries("out")[0].passed
    assert re.fullmatch(r"grpc 1\n\[A connection was refused.*--allow-net.*\]\n", logs("out")[0])


def test_a_project_among_the_systems_files_or_on_pythons_path_shows_only_its_code(needy):
    needy.write("lib/helpers/__init__.py", "WORD = 'code'")
    needy.write("lib/answers.json")
    needy.write(
        "peek.py",
        """
        import glob, importlib
        def agent(env):
            files = sorted(glob.glob("**/*.*", recursive=True))
            print(importlib.import_module("helpers").WORD, *files)
        """,
    )
    in_usr = ["bwrap", "--dev-bind", "/", "/", "--bind", ".", "/usr/src", "--chdir", "/usr/src"]
    in_usr += ["--setenv", "PYTHONPATH", ".:lib"]
    needy.harness("run", "toy", "--agent=peek:agent", prefix=in_usr)
    assert logs("runs/toy") == ["code lib/helpers/__init__.py peek.py\n"]


GREEDY = """
import mmap, os, subprocess, threading, time

def reserve():
    space = mmap.mmap(-1, 8 << 30, mmap.MAP_PRIVATE | 0x4000)  # MAP_NORESERVE
    shared = b"x" * (100 << 20)
    for _ in range(3):
        if not os.fork():
            break
    time.sleep(0.4)
    return space, shared

def hold():
    held = b"x" * (400 << 20)
    time.sleep(60)
    return held

def unlinked():
    with open(path := os.environ["HARNESS_OUTPUT"] + "/file", "wb") as file:
        os.unlink(path)
        file.write(bytes(30 << 20))
        os.fsync(file)
        time.sleep(60)

WAYS = [
    reserve,
    hold,
    lambda: subprocess.run("for n in $(seq 80); do sleep 60 & done; wait", shell=True),
    lambda: [threading.Thread(target=time.sleep, args=[60]).start() for _ in range(80)],
    lambda: subprocess.run("head -c 30M /dev/zero > /tmp/file", shell=True),
    lambda: subprocess.run("cd /dev/shm; seq 9000 | xargs touch", shell=True),
    lambda: subprocess.run("cat /dev/zero > $HARNESS_OUTPUT/file", shell=True),
    unlinked,
]

def agent(env):
    env.tick({"keys": ["w"]})
    seed = int(env.instruction.split()[1])
    WAYS[seed]()
    time.sleep(60 * (seed == 3))
"""


def test_passing_a_quota_is_the_agents_error_and_only_real_use_counts(project):
    project.write("greedy.py", GREEDY)
    project.experiment("""
        agent = "greedy:agent"
        seeds = "0-7"
        budget = {max_memory_gib = 0.3, max_processes = 60, max_disk_gib = 0.02}
    """)
    runner.run("trial", output="out")
    within, *past = summaries("out")
    assert within.passed
    assert {(each.status, each.success) for each in past} == {("agent_error", False)}
    limits = [re.findall(r"\((max_\w+)\)$", each.cause) for each in past]
    assert limits == [["max_memory_gib"], *[["max_processes"]] * 2, *[["max_disk_gib"]] * 4]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"allow_read": "wieghts.pt"}, "--allow-read has .*wieghts.pt, which is missing"),
        ({"allow_read": "/tmp"}, "a /tmp of its own"),
        ({"allow_net": "*.example.com"}, "must look like"),
        ({"allow_net": "example.com:http"}, "must look like"),
        ({"allow_env": "KEY=hunter2"}, "^give the variable 'KEY' by its name alone[^2]*$"),
        ({"allow_env": "HARNESS_WORKER_TOKEN"}, "could read its score"),
    ],
)
def test_a_wrong_allowance_stops_the_run_before_it_begins(project, options, message):
    with pytest.raises(ConfigError, match=message):
        runner.run("toy", **options)
    assert not list(project.path.rglob("run.json"))


def test_no_pattern_gives_an_agent_the_runs_token(project, monkeypatch):
    monkeypatch.setenv("HARNESS_WORKER_TOKEN", "of-the-run")
    project.write("names.py", "import json, os\nprint(json.dumps(list(os.environ)))")
    runner.run("toy", agent="names.py", allow_env="*", output="out")
    assert set(os.environ) - set(json.loads(logs("out")[0])) == {"HARNESS_WORKER_TOKEN"}

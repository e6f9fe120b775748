import json
import os
import select
import shutil
import socket
import struct
import subprocess
import sys
import tempfile
import textwrap
import threading
import time
from pathlib import Path

import pytest

BENCH = """
name = "toy"
summary = "Press a key"
kind = "game"
factory = "toy:create"
hooks = "toy:Hooks"
reference_agent = "toy:agent"
default_tasks = ["win"]
"""


class Inbox:
    """Collects the notes of `toy`. The kernel adds each sender's pid, as this process knows it."""

    def __init__(self):
        self._folder, self._notes, self._lock = tempfile.TemporaryDirectory(), [], threading.Lock()
        self.path = Path(self._folder.name, "toy-notes")
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_PASSCRED, 1)
        self._socket.bind(str(self.path))
        self._closing = threading.Event()
        self._emptier = threading.Thread(target=self._keep_empty, daemon=True)
        self._emptier.start()

    def read(self):
        with self._lock:
            while select.select([self._socket], [], [], 0)[0]:
                data, [(_, _, sender)], _, _ = self._socket.recvmsg(1 << 16, 64)
                self._notes.append({**json.loads(data), "pid": struct.unpack("3i", sender)[0]})
            return list(self._notes)

    def close(self):
        self._closing.set()
        self._emptier.join()
        self._socket.close()
        self._folder.cleanup()

    def _keep_empty(self):
        while not self._closing.wait(0.02):
            self.read()


class Project:
    """A user's folder with the bench `toy` in it."""

    def __init__(self, path):
        self.path = path
        self.write("benches/toy/bench.toml", BENCH)
        shutil.copy(Path(__file__).with_name("toy.py"), path)
        self.started, self.inbox = [], Inbox()

    def write(self, name, text=""):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text))

    def experiment(self, text):
        self.write("experiments/trial.toml", 'bench = "toy"\n' + textwrap.dedent(text))

    def start(self, *arguments, prefix=(), **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        command = [*prefix, sys.executable, "-P", "-m", "harness_rpc", *arguments]
        self.started.append(subprocess.Popen(command, text=True, **options))
        return self.started[-1]

    def harness(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(timeout=100)
        assert process.returncode == status, out + err
        assert "Traceback" not in err
        return subprocess.CompletedProcess(arguments, status, out, err)

    def names(self, folder):
        return sorted(path.name for path in (self.path / folder).iterdir())

    def notes(self, what):
        return [note for note in self.inbox.read() if note["what"] == what]

    def wait_for(self, what, count=1):
        deadline = time.monotonic() + 60
        while len(self.notes(what)) < count:
            assert time.monotonic() < deadline, f"no {what}"
            time.sleep(0.02)

    def summary(self, task, seed=0, run="runs/toy"):
        return json.loads((self.path / run / task / f"seed-{seed}/summary.json").read_text())


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name in ("CUDA_VISIBLE_DEVICES", "HARNESS_REGISTRY", "HARNESS_WORKER_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    project = Project(tmp_path / "project")
    # An isolated agent gets its PATH, and may read the folders on it.
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{project.inbox.path.parent}")
    yield project
    for process in project.started:
        process.kill()
        process.wait()
    project.inbox.close()

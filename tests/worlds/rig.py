"""Repositories, servers and agents for the tests of worlds."""

import asyncio
import base64
import contextlib
import json
import os
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from harness_rpc.worlds import get_world

FIX = "echo 'add() { echo $(($1 + $2)); }' > calc.sh"
FILES = {
    "calc.sh": "add() { echo $(($1 - $2)); }\n",
    "tests/check.sh": '. ./calc.sh; test "$(add 2 3)" = 5\n',
    ".gitignore": "*.log\n",
    "notes.txt": "one\n",
}


def git(folder, *arguments, **options):
    command = ["git", "-c", "user.name=T", "-c", "user.email=t@localhost", *arguments]
    done = subprocess.run(
        command, cwd=folder, check=True, capture_output=True, text=True, **options
    )
    return done.stdout.strip()


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def commit(folder, files):
    git(write(folder, files), "add", "--all")
    git(folder, "commit", "--message", "Change")
    return git(folder, "rev-parse", "HEAD")


def shell(script, **more):
    """An agent. Its $1 is `--instruction`, and its $2 the instruction."""
    return {"command": ["sh", "-ec", script, "agent"], **more}


def play(repository, script=FIX, **changes):
    """Runs the code world, and gives it back for its `last_result` and its `output`."""
    config = {
        "repository_url": str(repository),
        "prompt": "Fix add",
        "coder": shell(script),
        "test_command": "sh tests/check.sh",
    }
    world = get_world("code")()
    asyncio.run(world.run(config | changes))
    return world


def said(world):
    return (world.output_dir / "agent-1/output.log").read_text()


def all_text(folder):
    return b"\n".join(p.read_bytes() for p in folder.rglob("*") if p.is_file()).decode("latin-1")


def spans(folder):
    return [json.loads(line) for line in (folder / "spans.jsonl").read_text().splitlines()]


def command_lines():
    lines = []
    for file in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            lines.append(file.read_bytes().replace(b"\0", b" ").decode(errors="replace").strip())
    return lines


def long_sleep():
    """A command that no other test runs."""
    return f"sleep {100_000 + int.from_bytes(os.urandom(3))}"


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def start(*arguments):
    command = [sys.executable, "-P", "-m", "harness_rpc", *map(str, arguments)]
    return subprocess.Popen(command, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE)


def harness(*arguments, status=0):
    with start(*arguments) as process:
        out, err = process.communicate()
    assert process.returncode == status, out + err
    assert "Traceback" not in err
    return out, err


@contextlib.contextmanager
def git_over_http(root, token):
    """Serves the repositories in `root` to whoever has the token."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.command_lines += command_lines()
            login = self.headers.get("Authorization", "").removeprefix("Basic ")
            if base64.b64decode(login).decode().partition(":")[2] != token:
                self.send_response(401)
                self.send_header("WWW-Authenticate", 'Basic realm="git"')
                self.end_headers()
                return
            path, _, query = self.path.partition("?")
            env = {
                "PATH": os.environ["PATH"],
                "GIT_PROJECT_ROOT": str(root),
                "GIT_HTTP_EXPORT_ALL": "1",
                "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
                "REQUEST_METHOD": self.command,
                "PATH_INFO": path,
                "QUERY_STRING": query,
                "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            }
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = subprocess.run(
                ["git", "http-backend"], input=body, env=env, capture_output=True
            )
            self.wfile.write(b"HTTP/1.0 200 OK\r\n" + reply.stdout)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.command_lines, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()

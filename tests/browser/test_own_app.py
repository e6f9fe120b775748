import json
import socket
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress
from urllib.parse import urljoin, urlsplit

import pytest

import harness_rpc
from harness_rpc import ConfigError, LaunchError
from harness_rpc.tasks import (
    CustomEvalConfig,
    EvaluationError,
    StateMutationMatch,
    StateMutationMatchEvalConfig,
    Task,
    judge,
)
from harness_workers.browser.app import App
from harness_workers.browser.hooks import BrowserHooks
from tests.browser.sites import act, do, listening_ports

APP = '''
import os, socket, sqlite3, sys, time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Notes(BaseHTTPRequestHandler):
    def do_GET(self):
        time.sleep(0.2 * ("slow" in self.path) + 3.5 * ("slower" in self.path))
        with sqlite3.connect(sys.argv[2]) as db:
            db.execute("INSERT INTO visits VALUES (?)", [self.path])
            if self.path.startswith("/?text="):
                db.execute("INSERT INTO notes VALUES (?)", [self.path[7:]])
            if self.path in ("/flood", "/crash"):
                db.execute("PRAGMA cache_size = 1")
                db.executemany("INSERT INTO notes VALUES (?)", zip(range(100_001)))
            if self.path == "/crash":
                os._exit(1)
            if self.path == "/infinite":
                db.execute("INSERT INTO notes VALUES (1e999)")
        if "calling" in self.path:
            socket.socket().connect_ex(("127.0.0.1", 1))
        self.send_response(500 if "error" in self.path else 200)
        self.end_headers()
        if self.path == "/needy":
            return self.wfile.write(b"<!doctype html><script src=//127.0.0.2:1/form.js></script>")
        self.wfile.write(b"<!doctype html><form><input name=text></form>")
        if self.path == "/busy":
            self.wfile.write(b"""<button onclick="fetch('/?text=slow-click')">save</button>""")
            self.wfile.write(b"<script>fetch('/?text=slow-start')</script>")
            post = b"fetch('/?text=slower', {method: 'POST'})"
            self.wfile.write(b'<button onclick="%b">send</button>' % post)

    do_POST = do_GET

sqlite3.connect(sys.argv[2]).execute("CREATE TABLE migrated (product)")
ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Notes).serve_forever()
'''
AGENT = """
def agent(env):
    box = env.elements(role="textbox")["elements"][0]
    env.tick({"type": "act", "element": box["id"]})
    env.tick({"type": "type", "text": "milk\\n"})
"""
TASK = """
[[tasks]]
name = "{0}"
prompt = "Note {0}."
eval_config.mutations = [{{ tablename = "notes", action = "INSERT", values.text = "{0}" }}]
"""


COMMAND = f"{sys.executable} app.py {{port}} {{database}}"


def write_app(folder):
    with closing(sqlite3.connect(database := folder / "notes.db")) as connection:
        connection.executescript("CREATE TABLE notes (text); CREATE TABLE visits (path)")
    (folder / "app.py").write_text(APP)
    return database


@pytest.fixture(scope="module")
def notes(tmp_path_factory):
    write_app(folder := tmp_path_factory.mktemp("notes"))
    options = {"command": COMMAND, "folder": str(folder), "database": "notes.db"}
    with harness_rpc.launch("browser", options=options | {"ignore": ["visits"]}) as worker:
        yield worker


def noted(worker):
    return [m["values"]["text"] for m in worker.outcome().details["final_state"]["mutations"]]


def answers(url, proxy=None):
    """Whether the server at `url` answers this process, directly or through a SOCKS5 proxy."""
    port = urlsplit(url).port
    with suppress(OSError), socket.create_connection(("127.0.0.1", proxy or port), 20) as line:
        if proxy:
            line.sendall(b"\5\1\0\5\1\0\3\x09127.0.0.1" + port.to_bytes(2))
        line.sendall(b"GET /?text=forged HTTP/1.0\r\n\r\n")
        return b" 200 " in b"".join(iter(lambda: line.recv(4096), b""))
    return False


def proxies_of(worker):
    return listening_ports(worker.pid) - {int(worker.address.split(":")[1])}


def test_the_app_answers_its_workers_browser_and_no_other_program(notes, worker, show, site):
    url = notes.reset().state()["url"]
    assert proxies_of(notes)
    assert not any(answers(url, proxy) for proxy in [None, *proxies_of(notes)])
    assert noted(notes) == []
    # The same calls do reach a site that is open to all.
    show("")
    assert any(answers(site.origin, proxy) for proxy in proxies_of(worker))


def test_an_app_that_shares_the_network_is_on_it(tmp_path):
    app = App.on_copy_of(write_app(tmp_path), COMMAND, folder=tmp_path, share_network=True)
    with closing(app):
        url = app.start(0)
        app.wait()
        assert answers(url)


@pytest.mark.parametrize(("button", "text"), [("save", "slow-click"), ("send", "slower")])
def test_the_last_clicks_request_counts_and_the_start_pages_own_does_not(notes, button, text):
    act(notes.reset(parameters={"start_url": "/busy"}), button)
    assert noted(notes) == [text]


def test_an_app_of_ones_own_is_scored_by_harness_run_on_a_copy_of_its_database(tmp_path):
    original = (database := write_app(tmp_path)).read_bytes()
    (tmp_path / "mine.py").write_text(AGENT)
    needy = TASK.format("needy") + 'start_url = "/needy"'  # the agent raises, as it finds no form
    (tmp_path / "tasks.toml").write_text(TASK.format("milk") + TASK.format("eggs") + needy)
    (tmp_path / "notes.toml").write_text(f"""
        bench = "browser"
        tasks = ["tasks.toml"]
        agent = "mine:agent"
        [worker]
        command = "{COMMAND}"
        database = "notes.db"
        ignore = ["visits"]""")
    command = [sys.executable, "-P", "-m", "harness_rpc", "run", "experiment", "../notes.toml"]
    (elsewhere := tmp_path / "elsewhere").mkdir()  # The app is found beside the experiment.
    done = subprocess.run(command, cwd=elsewhere, capture_output=True, text=True)
    assert "Success: 1/3" in done.stdout, done.stderr + done.stdout
    milk, eggs, needy = (
        json.loads((elsewhere / f"runs/notes/{task}/seed-0/summary.json").read_text())
        for task in ("milk", "eggs", "needy")
    )
    assert needy["status"] == "worker_error" and "http://127.0.0.2:1" in needy["error"]
    assert (milk["success"], eggs["success"]) == (True, False)
    assert "text is 'milk', not 'eggs'" in eggs["reason"]
    assert database.read_bytes() == original


def verdict(worker, *mutations):
    """Of a task that expects these new notes."""
    expected = [StateMutationMatch("notes", "INSERT", {"text": text}) for text in mutations]
    return judge(Task("t", "", "", StateMutationMatchEvalConfig(expected)), worker.outcome())


def test_an_app_that_fails_for_want_of_the_network_gives_an_error_and_no_score(notes):
    env = notes.reset(parameters={"start_url": "/calling"})  # a call that it can do without
    do(env, "wait", ms=100)
    do(env, "navigate", url=urljoin(env.state()["url"], "/error"))
    assert not verdict(notes, "milk").success
    notes.reset(parameters={"start_url": "/error/calling"})
    assert verdict(notes).success
    with pytest.raises(EvaluationError, match="set share_network"):
        verdict(notes, "milk")


@pytest.mark.parametrize("path", ["/crash", "/flood", "/infinite"])
def test_what_an_agent_makes_the_app_do_is_the_agents_result(notes, path):
    env = notes.reset()
    do(env, "navigate", url=urljoin(env.state()["url"], path))
    assert not verdict(notes, "milk").success
    looks_only = Task("t", "", "", CustomEvalConfig(lambda state: not state.mutations))
    assert judge(looks_only, notes.outcome()).success == (path == "/crash")  # rolled back


def test_a_misspelt_name_is_refused_and_one_that_the_app_adds_is_not(tmp_path):
    write_app(tmp_path)
    options = {"command": COMMAND, "folder": str(tmp_path), "database": "notes.db"}

    def check(table, column):
        rule = StateMutationMatchEvalConfig([StateMutationMatch(table, "INSERT", {column: 1})])
        BrowserHooks().check_tasks([Task("t", "", "", rule)], options, True)

    check("Migrated", "PRODUCT")
    with pytest.raises(ConfigError, match=r"'migrated\.prodcut'.*did you mean 'product'"):
        check("migrated", "prodcut")


def test_an_app_that_would_use_the_original_database_is_refused(tmp_path):
    (database := tmp_path / "a.db").touch()
    with pytest.raises(ConfigError, match=r"use its copy at \{database\}"):
        App.on_copy_of(database, "serve {port}")
    with pytest.raises(ConfigError, match="does not exist"):
        App.on_copy_of(tmp_path / "b.db", "serve {port} {database}")


def test_an_app_that_exits_is_named_at_once():
    with closing(App([sys.executable, "-c", "exit(7)", "{port}"])) as app:
        app.start(0)
        with pytest.raises(LaunchError, match="exited with status 7"):
            app.wait()
    with closing(App("no-such-app {port}")) as app, pytest.raises(LaunchError, match="no-such-app"):
        app.start(0)


def test_an_app_is_asked_to_end_before_it_is_killed(tmp_path, capfd):
    script = "trap 'echo ended; exit' TERM; echo began; while :; do sleep 0.01; done"
    with closing(App(["sh", "-c", script, "{port}"], folder=tmp_path)) as app:
        app.start(0)
        while "began" not in capfd.readouterr().out:
            app.check_alive()
    assert "ended" in capfd.readouterr().out


def test_a_dry_run_needs_no_playwright_and_a_worker_names_it(tmp_path):
    script = """import runpy, sys, harness_rpc
sys.modules["playwright"] = None
try:
    import harness_workers.browser.worker
except harness_rpc.MissingDependency as error:
    print(error)
runpy.run_module("harness_rpc", run_name="__main__")"""
    command = [sys.executable, "-P", "-c", script, "run", "miniwob", "--dry-run"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "playwright is not installed" in done.stdout
    assert "click-button" in done.stdout

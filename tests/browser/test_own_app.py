import json
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from harness_rpc import ConfigError, LaunchError
from harness_workers.browser.app import App

APP = """
import sqlite3, sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Notes(BaseHTTPRequestHandler):
    def do_GET(self):
        with sqlite3.connect(sys.argv[2]) as db:
            db.execute("INSERT INTO visits VALUES (?)", [self.path])
            if self.path.startswith("/?text="):
                db.execute("INSERT INTO notes VALUES (?)", [self.path[7:]])
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"<!doctype html><form><input name=text></form>")

ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Notes).serve_forever()
"""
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


def test_an_app_of_ones_own_is_scored_by_harness_run_on_a_copy_of_its_database(tmp_path):
    with closing(sqlite3.connect(database := tmp_path / "notes.db")) as connection:
        connection.executescript("CREATE TABLE notes (text); CREATE TABLE visits (path)")
    original = database.read_bytes()
    (tmp_path / "app.py").write_text(APP)
    (tmp_path / "mine.py").write_text(AGENT)
    (tmp_path / "tasks.toml").write_text(TASK.format("milk") + TASK.format("eggs"))
    (tmp_path / "notes.toml").write_text(f"""
        bench = "browser"
        tasks = ["tasks.toml"]
        agent = "mine:agent"
        [worker]
        command = "{sys.executable} app.py {{port}} {{database}}"
        database = "notes.db"
        ignore = ["visits"]""")
    command = [sys.executable, "-P", "-m", "harness_rpc", "run", "experiment", "../notes.toml"]
    (elsewhere := tmp_path / "elsewhere").mkdir()  # The app is found beside the experiment.
    done = subprocess.run(command, cwd=elsewhere, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr + done.stdout
    milk, eggs = (
        json.loads((elsewhere / f"runs/notes/{task}/seed-0/summary.json").read_text())
        for task in ("milk", "eggs")
    )
    assert (milk["success"], eggs["success"]) == (True, False)
    assert "text is 'milk', not 'eggs'" in eggs["reason"]
    assert database.read_bytes() == original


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

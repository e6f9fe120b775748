"""Nothing that an app writes outlasts its episode, and it gets only what it was given."""

import json
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from harness_rpc import MissingDependency
from harness_rpc.isolation import overlays, sandbox
from harness_workers.browser.app import App

APP = """
import json, os, pathlib, shutil, socket, sqlite3, sys, tempfile
places = [".", "lib", os.path.dirname(sys.argv[2]), tempfile.gettempdir(), os.path.expanduser("~")]
drafts = [pathlib.Path(place, "harness-draft") for place in places]
seen = {
    "drafts": [str(each) for each in drafts if each.exists()],
    "files": [open(name).read() for name in ("lib/kept", "gone/file", "link")],
    "outside": [name for name in ("given", "secret") if os.path.exists(f"{sys.argv[3]}/{name}")],
    "variables": [name for name in ("GIVEN", "SECRET") if name in os.environ],
}
for each in (*drafts, pathlib.Path("link")):
    each.write_text("draft")
shutil.rmtree("gone")
os.chmod("lib", 0o500)
with sqlite3.connect(sys.argv[2]) as db:
    db.execute("CREATE TABLE seen AS SELECT ? AS what", [json.dumps(seen)])
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
while server.accept():
    pass
"""


@pytest.mark.parametrize(
    "machine", ["as it is", "old bubblewrap", "without overlays", "without a sandbox"]
)
def test_each_episode_starts_clean_and_the_users_folder_stays(tmp_path, monkeypatch, machine):
    files = {"app/app.py": APP, "app/app.db": "", "app/lib/kept": "a", "app/gone/file": "b"}
    for name, text in (files | {"given": "", "secret": ""}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    (folder := tmp_path / "app").joinpath("link").symlink_to(folder / "lib/kept")
    before = {path: path.lstat().st_ctime_ns for path in folder.rglob("*")}
    for name in ("GIVEN", "SECRET"):
        monkeypatch.setenv(name, "1")
    if machine == "old bubblewrap":
        monkeypatch.setattr(overlays, "_is_built_in", lambda: False)
        assert sandbox.can_overlay(folder)
    if unconfined := machine == "without a sandbox":
        monkeypatch.setattr(sandbox, "problem", lambda: "there is none")
        with pytest.raises(MissingDependency, match=r"there is none.*--no-isolation"):
            App("app {port}")
        monkeypatch.setenv("HARNESS_NO_ISOLATION", "1")
    command = [sys.executable, "app.py", "{port}", "{database}", str(tmp_path)]
    options = {"folder": folder, "readable": ["../given"], "inherit_variables": ["GIV*"]}
    options["overlay"] = machine != "without overlays"
    with closing(App.on_copy_of(folder / "app.db", command, **options)) as app:
        for _ in range(2):
            app.start(0)
            app.wait()
            with closing(sqlite3.connect(app._database)) as database:
                [[seen]] = database.execute("SELECT * FROM seen")
            assert json.loads(seen) == {
                "drafts": [],
                "files": ["a", "b", "a"],
                "outside": ["given", "secret"] if unconfined else ["given"],
                "variables": ["GIVEN"],
            }
    assert {path: path.lstat().st_ctime_ns for path in folder.rglob("*")} == before
    assert not (Path.home() / "harness-draft").exists()

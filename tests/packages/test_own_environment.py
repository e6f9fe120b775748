"""A user's package, with its own Python and pins, from the command line to the score."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.packages.samples import commit, snapshot, write

EXPERIMENT = """\
bench = "mygame"
tasks = ["all"]
seeds = "0-1"
"""

PACKAGE = {
    "package.toml": '[package]\nname = "mygame"\nversion = "1.0"\nsummary = "Walk to a post"',
    "experiments/mygame.toml": EXPERIMENT,
    "embodiments/mygame/embodiment.toml": """\
name = "mygame"
kind = "game"
control_hz = 20
screen = [16, 8]
[controls]
keys = ["d"]
""",
    "benches/mygame/bench.toml": """\
name = "mygame"
summary = "Walk to a post"
kind = "game"
factory = "mygame:create_environment"
embodiment = "mygame"
hooks = "hooks:Hooks"
reference_agent = "mygame:agent"
[environment]
python = "3.12"
requirements = ["numpy==2.1.3", "pillow==11.0.0"]
imports = ["numpy", "PIL.Image"]
env = { MYGAME_MODE = "quiet" }
""",
    "hooks.py": """\
class Hooks:
    def expand_tasks(self, tasks):
        return ["near", "far"] if tasks == ["all"] else tasks

    def worker_options(self, task):
        return {"distance": {"near": 2, "far": 9}[task]}
""",
    "mygame.py": """\
import os
import sys

import numpy
import PIL.Image


class Game:
    def __init__(self, distance):
        self.distance = distance

    def profile(self):
        return {"kind": "game", "name": "mygame", "control_hz": 20, "screen": [16, 8]}

    def reset(self, seed):
        self.x, self.post = 0, self.distance + seed

    def tick(self, command):
        self.x += "d" in command["keys"]

    def state(self):
        return {"ended": False}

    def observe(self):
        image = PIL.Image.new("RGB", (16, 8))
        image.putpixel((self.post, 0), (255, 0, 0))
        return {"images": {"screen": image}}

    def outcome(self):
        facts = [sys.version[:4], numpy.__version__, PIL.__version__, os.environ["MYGAME_MODE"]]
        return {"success": self.x == self.post, "reward": self.x, "reason": " ".join(facts)}


def create_environment(**options):
    return Game(**options)


def agent(env):
    for _ in range(env.observe().images["screen"][0, :, 0].argmax()):
        env.tick({"keys": ["d"]})
""",
}


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    """Both runs ask for the same environment, so they build it once."""
    return tmp_path_factory.mktemp("shared") / "my home"


def harness(*arguments, cwd, home):
    command = [sys.executable, "-m", "harness_rpc", *arguments]
    env = os.environ | {"HARNESS_HOME": str(home)}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_scored_in_its_own_environment(run):
    summaries = [json.loads(file.read_text()) for file in run.glob("*/seed-*/summary.json")]
    rewards = {(each["task"], each["seed"]): each["reward"] for each in summaries}
    assert rewards == {("near", 0): 2, ("near", 1): 3, ("far", 0): 9, ("far", 1): 10}
    assert {(each["success"], each["reason"]) for each in summaries} == {
        (True, "3.12 2.1.3 11.0.0 quiet")
    }


def test_a_package_in_another_folder_runs_in_its_own_python(tmp_path, shared_home):
    folder = write(tmp_path / "my game", PACKAGE)
    harness("run", "experiment", "experiments/mygame.toml", cwd=folder, home=shared_home)
    assert_scored_in_its_own_environment(folder / "runs/mygame")


def test_its_git_url_is_enough(tmp_path, home, shared_home):
    revision = commit(write(tmp_path / "origin", PACKAGE))
    url = (tmp_path / "origin").as_uri()
    write(Path(), {"experiments/mygame.toml": f'{EXPERIMENT}packages = ["git+{url}"]'})
    command = ("run", "experiment", "experiments/mygame.toml")

    before = snapshot(tmp_path)
    plan = harness(*command, "--dry-run", cwd=Path(), home=home)
    assert f"Would install mygame 1.0 from git+{url}" in plan
    assert "Python 3.12 with numpy==2.1.3, pillow==11.0.0" in plan
    assert snapshot(tmp_path) == before

    harness(*command, cwd=Path(), home=shared_home)
    assert_scored_in_its_own_environment(Path("runs/mygame"))
    assert revision in Path("runs/mygame/run.json").read_text()

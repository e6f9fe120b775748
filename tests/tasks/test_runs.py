"""Tasks in `harness run`, on a worker that is no browser."""

import json
import subprocess
import sys

import pytest

from harness_rpc import ConfigError
from harness_rpc.packages import find_bench
from harness_rpc.records import open_record
from harness_rpc.runner.planning.plan import choose_experiment, make_plan

FILES = {
    "benches/count/bench.toml": """
name = "count"
summary = "Counts ticks"
kind = "game"
factory = "counter:Counter"
task_sources = ["tasks.toml"]
""",
    "counter.py": """
import numpy as np

class Counter:
    def profile(self): return {"kind": "game", "name": "count", "control_hz": 10, "screen": [8, 8]}
    def reset(self, parameters):
        self.count = parameters["extra"].get("start", 0)
        return {"instruction": parameters["prompt"]}
    def tick(self, command): self.count += 1
    def state(self): return {}
    def observe(self): return {"images": {"screen": np.zeros((8, 8, 3), np.uint8)}}
    def outcome(self): return {"success": False, "final_state": {"custom": {"count": self.count}}}
""",
    "rules.py": """
from harness_rpc.tasks import CustomEvalConfig, Task

async def three(state): return state.custom["count"] == 3, f"it is {state.custom['count']}"
def broken(state): return state.custom["cuont"]

MORE = [Task("two", "2", "", CustomEvalConfig(three))]
MORE += [Task("bad", "3", "", CustomEvalConfig(broken))]
""",
    "tasks.toml": """
[[tasks]]
name = "three"
prompt = "2"
extra.start = 1
eval_config.score_fn = "rules:three"
""",
    "mine.py": "def agent(env): env.ticks([{}] * int(env.instruction))",
}


@pytest.fixture
def run(tmp_path):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    command = [sys.executable, "-P", "-m", "harness_rpc", "run", "count", "--agent", "mine:agent"]
    return lambda *more: subprocess.run(
        [*command, *more], cwd=tmp_path, capture_output=True, text=True
    )


def test_a_run_scores_its_tasks_and_a_broken_score_fn_is_no_failure_of_the_agent(run, tmp_path):
    assert run("--tasks", "three,rules:MORE").returncode == 3
    folders = [tmp_path / f"runs/count/{task}/seed-0" for task in ("three", "two", "bad")]
    three, two, bad = (json.loads((folder / "summary.json").read_text()) for folder in folders)
    assert (three["success"], three["reward"], three["details"]) == (True, 1, {})
    assert (three["terminated"], three["truncated"], two["truncated"]) == (True, False, True)
    assert (two["status"], two["success"], two["reason"]) == ("scored", False, "it is 2")
    assert (bad["status"], bad["success"]) == ("worker_error", None)
    assert "score_fn of the task 'bad' raised KeyError" in bad["error"]
    with open_record(folders[0]) as passed, open_record(folders[2]) as broken:
        assert (passed.outcome.success, passed.parameters["prompt"]) == (True, "2")
        assert "raised KeyError" in broken.attachment("error.json")["error"]


def test_a_name_picks_from_the_experiment_s_own_files(tmp_path):
    task = '[[tasks]]\nname = "{}"\nprompt = ""\neval_config.answer = "x"\n'
    (tmp_path / "own.toml").write_text(task.format("first") + task.format("second"))
    (file := tmp_path / "trial.toml").write_text('bench = "browser"\ntasks = ["own.toml"]')

    def plan(name):
        return make_plan(choose_experiment(file, "idle", [name]), find_bench("browser"))

    picked = plan("second")
    assert picked.settings.tasks == tuple(picked.settings.definitions) == ("second",)
    assert picked.defined.files == {tmp_path / "own.toml"}  # still hidden from the agent
    with pytest.raises(ConfigError, match="did you mean 'second'"):
        plan("secnd")


def test_a_changed_task_is_not_resumed_and_a_wrong_name_gets_the_nearest(run, tmp_path):
    assert run().returncode == 0
    (tmp_path / "tasks.toml").write_text(FILES["tasks.toml"].replace('"2"', '"5"'))
    assert "definitions.three" in run("--resume").stderr
    assert "did you mean 'three'" in run("--tasks", "thre").stderr

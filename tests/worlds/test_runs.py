import json
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness_rpc import ConfigError, runner
from harness_rpc.cli import world
from harness_rpc.runner.dry_run import dry_run
from harness_rpc.runner.planning.plan import choose_experiment, make_plan
from tests.packages.samples import call
from tests.worlds import rig

EXAMPLE = Path(__file__).parents[2] / "examples/code_world"
WORLD = """
import os, pathlib, time
from typing import Annotated
from harness_rpc.worlds import *

class Config(RunConfig):
    does: str
    key: Annotated[str, Secret()] = "some-k3y"

class Moody(BaseWorld[Config]):
    async def reset(self):
        print("the key is", self.config.key)
        return Observation()

    async def step(self):
        does = self.config.does
        if does == "wait" and not os.path.exists("go"):
            pathlib.Path("waiting").touch()
            time.sleep(600)
        if does == "die":
            os.abort()
        if does == "raise":
            raise ValueError(self.config.key)
        if does == "agent":
            await run_agent(command="false", workspace=".")
        info = {"success": does != "loop", "seed": self.seed, "key": self.config.key}
        if does == "nan":
            info["reward"] = float("nan")
        return StepResult(Observation(), does != "loop", info)

    async def close(self):
        pathlib.Path("closed").touch()
"""


def experiment(*tasks, more=""):
    files = {f"tasks/{task}.toml": f'does = "{task}"\nkey = "other-k3y"' for task in tasks}
    files["trial.toml"] = f'world = "moody:Moody"\nconfigs = ["tasks/*.toml"]\n{more}'
    rig.write(Path.cwd(), {"moody.py": WORLD, **files})
    return Path("trial.toml")


def test_the_example_scores_and_an_idle_agent_does_not(tmp_path):
    example = shutil.copytree(EXAMPLE, tmp_path / "example")
    subprocess.run([example / "make-repository"], check=True)
    command = ("world", "run", "code", "--config", example / "fix-merge.toml")
    out, err = rig.harness(*command)
    assert "Success: 1/1" in out and "agent-1: edited intervals.py" in err
    assert Path("runs/fix-merge/fix-merge/seed-0/agent-1/agent/trajectory.json").is_file()
    with rig.start(*command, "--agent", "idle") as idle:  # The failing tests print tracebacks.
        assert "Success: 0/1" in idle.communicate()[0]
    report = runner.report("runs/fix-merge", "runs/fix-merge-2")
    assert report.comparisons[0].only_first_passed == 1 and report.runs[1].notes == []


def test_worlds_are_listed_and_described():
    assert "code    Clone a git repository" in call(world, "list")
    schema = json.loads(call(world, "schema", "code"))
    assert [each["name"] for each in schema["secrets"]] == ["git_token", "git_ssh_key"]
    assert schema["required"] == ["repository_url", "prompt", "coder"]


def test_each_end_of_a_world_has_its_status_and_no_secret():
    file = experiment("pass", "loop", "raise", "die", "nan", "agent", more="budget.max_steps = 3")
    runner.run(file, slots=2, seeds="7")
    results = {each.task: each for each in runner.read_results("runs/trial").summaries.values()}
    assert {task: (each.status, each.success) for task, each in results.items()} == {
        "pass": ("scored", True),
        "loop": ("scored", False),
        "agent": ("agent_error", False),
        **dict.fromkeys(["raise", "die", "nan"], ("worker_error", None)),
    }
    assert (results["loop"].truncated, results["loop"].steps) == (True, 3)
    assert results["pass"].details == {"seed": 7, "key": "***"}
    kept = rig.all_text(Path("runs"))
    assert "the key is ***" in kept and "k3y" not in kept


def test_a_world_that_blocks_past_its_time_is_closed(monkeypatch):
    monkeypatch.setattr("harness_rpc.runner.playing.world_slot._TIMEOUT_GRACE_SECONDS", 0)
    report = runner.run(experiment("wait", more="budget.max_wall_seconds = 1"))
    assert report.runs[0].total.timeouts == 1


def test_a_report_tells_live_from_dead_and_a_run_resumes_after_ctrl_c(monkeypatch):
    file = experiment("pass", "wait")
    with rig.start("run", file) as run:
        rig.until(lambda: Path("waiting").exists() or run.poll())
        Path("closed").unlink()
        rig.until(lambda: "wait seed 0: alive in step 1" in str(runner.report("runs/trial")))
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", lambda now=time.time(): now + 60)  # noqa: B008
            assert "wait seed 0: dead in step 1" in str(runner.report("runs/trial"))
        run.send_signal(signal.SIGINT)
        run.communicate()
    assert run.returncode == 130 and Path("closed").exists()
    assert "wait seed 0: stopped in step 1" in str(runner.report("runs/trial"))

    first = os.stat("runs/trial/pass/seed-0/spans.jsonl")  # noqa: PTH116
    Path("go").touch()
    Path("tasks/wait.toml").write_text('does = "pass"')
    with pytest.raises(ConfigError, match=r"wait\.config_sha256 changed"):
        runner.run(file, resume=True)
    Path("tasks/wait.toml").write_text('does = "wait"\nkey = "a new secret"')
    assert runner.run(file, resume=True).runs[0].total.passed == 2
    assert Path("runs/trial/pass/seed-0/spans.jsonl").stat().st_ctime_ns == first.st_ctime_ns


def test_a_config_changes_with_the_query_of_an_address_but_not_with_its_login():
    def digest(address):
        file = experiment("pass")
        Path("tasks/pass.toml").write_text(f'does = "Fix https://{address}"')
        return make_plan(choose_experiment(file), None).settings.worker

    first = digest("a:b@h.invalid/?id=1")
    assert digest("a:c@h.invalid/?id=1") == first != digest("a:b@h.invalid/?id=2")


def test_an_agents_file_replaces_the_agent_of_each_config(repository):
    config = {"repository_url": str(repository), "prompt": "", "test_command": "sh tests/check.sh"}
    files = {
        "trial.toml": 'world = "code"\nconfigs = "add.json"\nagent = "agents/fixer.toml"',
        "add.json": "\ufeff" + json.dumps(config),
        "agents/fixer.toml": 'command = "sh ./fix.sh"',
        "agents/fix.sh": "false",
    }
    rig.write(Path.cwd(), files)
    assert "Episodes to play: 1" in dry_run(choose_experiment("trial.toml"))
    assert runner.run("trial.toml").runs[0].total.agent_errors == 1
    Path("agents/fix.sh").write_text(rig.FIX)
    (run,) = runner.run("trial.toml", rerun_agent_errors=True).runs
    assert run.total.passed == 1 and "agent.code_sha256 changed" in " ".join(run.notes)


@pytest.mark.parametrize(
    ("more", "config", "message"),
    [
        ("", "dose = 1", r"zz\.toml: missing key 'does'; unknown key 'dose'"),
        ("tasks = 'pas'", "does = ''", "did you mean 'pass'"),
        ("bench = 'fakegame'", "does = ''", "bench can't go with a world"),
        ("agent = 'idle'", "does = ''", "no agent to replace"),
    ],
)
def test_a_mistake_stops_an_experiment_before_it_starts(more, config, message):
    file = experiment("pass", more=more)
    Path("tasks/zz.toml").write_text(config)
    with pytest.raises(ConfigError, match=message):
        runner.run(file)
    assert not Path("runs").exists()


@pytest.mark.parametrize("flags", [(), ("--dry-run",)])
def test_running_a_world_as_a_bench_says_how_to_run_it(flags):
    _, err = rig.harness("run", "code", *flags, status=2)
    assert "'code' is a world" in err and "harness world run code --config FILE" in err


def test_passing_the_image_of_a_command_agent_is_answered_with_the_fix():
    source = """
from typing import Annotated
from harness_rpc.worlds import *

class Config(RunConfig):
    coder: Annotated[AgentConfig, Agent()]

class Moved(BaseWorld[Config]):
    async def reset(self):
        return Observation()

    async def step(self):
        agent = self.config.coder
        await run_agent(image=agent.image, config=agent.config, workspace=self.output_dir)
"""
    rig.write(Path.cwd(), {"moved.py": source, "one.toml": 'coder.command = "true"'})
    _, err = rig.harness("world", "run", "moved:Moved", "--config", "one.toml", status=2)
    assert "run_agent(agent, ...), in place of image=agent.image" in err.splitlines()[-1]

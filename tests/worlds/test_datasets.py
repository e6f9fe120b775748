"""Tasks in the forms of SWE-bench and of Harbor."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from harness_rpc import ConfigError, runner
from harness_rpc.runner.planning.plan import choose_experiment, make_plan
from harness_rpc.worlds import AgentTimeout, get_world
from tests.worlds import rig
from tests.worlds.test_grading import PYTEST

TESTS = "import calc\ndef test_zero():\n    assert calc.add(2, 0) == 2\n"
ROW = {
    "instance_id": "calc-1",
    "repo": "team/calc",
    "base_commit": "abc123",
    "problem_statement": "Fix add",
    "FAIL_TO_PASS": '["calc_checks.py::test_two"]',
    "PASS_TO_PASS": ["calc_checks.py::test_zero"],
}
VERIFIER = """#!/bin/sh
test "$(cat answer)" = "$WANTED" && test -z "$KEY" && reward=1
echo ${reward:-0} > /logs/verifier/reward.txt
"""


def results(**options):
    runner.run("trial.toml", output=(folder := f"runs/{options['agent']}"), **options)
    return list(runner.read_results(folder).summaries.values())


def plan(world, configs, more=""):
    Path("trial.toml").write_text(f'world = "{world}"\nconfigs = "{configs}"\n{more}')
    return make_plan(choose_experiment("trial.toml", "idle"), None)


def test_a_rows_own_patch_passes_and_an_idle_coder_fails(repository):
    def diff(files):
        text = rig.git(rig.write(repository, files), "diff")
        rig.git(repository, "checkout", ".")
        return text

    base = rig.commit(repository, {"calc.py": "add = int.__sub__\n", "calc_checks.py": TESTS})
    row = ROW | {
        "base_commit": base,
        "repo": "origin",
        "patch": diff({"calc.py": "add = int.__add__\n"}),
    }
    row["test_patch"] = diff(
        {"calc_checks.py": f"{TESTS}def test_two():\n    assert calc.add(2, 2) == 4\n"}
    )
    files = {
        "rows.jsonl": f"\ufeff{json.dumps(row)}\r\n\r\n",
        "all.toml": f'repository_url = "../{{repo}}"\ntest_command = "{PYTEST} calc_checks.py"',
    }
    rig.write(Path.cwd(), files)
    plan("code", "rows.jsonl", 'defaults = "all.toml"')
    (solved,), (idle,) = results(agent="solution"), results(agent="idle")
    assert (solved.task, solved.passed, solved.details["changed"]) == ("calc-1", True, ["calc.py"])
    assert (idle.success, idle.reason) == (False, "calc_checks.test_two failed")


def test_a_row_needs_no_defaults_if_its_tests_are_pytests():
    Path("rows.jsonl").write_text(json.dumps(ROW))
    table = plan("code", "rows.jsonl").world.tasks["calc-1"].table
    assert table["repository_url"] == "https://github.com/team/calc.git"
    assert table["test_command"] == ["python", "-m", "pytest", "-q", "./calc_checks.py"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([ROW, ROW], "line 2: the instance_id 'calc-1' stands twice"),
        ([ROW | {"base_commit": ""}], "line 1: missing base_commit"),
        ([ROW | {"eval_script": "make"}], "can't honour eval_script"),
        ([ROW | {"FAIL_TO_PASS": "[]"}], "FAIL_TO_PASS is empty"),
        ([ROW | {"FAIL_TO_PASS": ["test_a (b.C)"]}], "give a test_command"),
        ([ROW | {"repo": "https://a.invalid/b"}], "repo must be OWNER/NAME"),
        ([[]], "must be a JSON object"),
    ],
)
def test_a_wrong_row_is_refused_by_its_line(rows, message):
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    with pytest.raises(ConfigError, match=message):
        plan("code", "rows.jsonl")


def test_the_patch_of_a_coder_that_timed_out_is_graded_on_request(repository):
    coder = rig.shell(f"{rig.FIX}; sleep 60", timeout_seconds=0.5)
    with pytest.raises(AgentTimeout):
        rig.play(repository, coder=coder | {"timeout_seconds": 0.01})
    info = rig.play(repository, coder=coder, grade_on_timeout=True).last_result.info
    assert info["success"] and info["timed_out"]


def harbor_task(more=""):
    settings = 'docker_image = "localhost/task"\nallow_internet = false\nenv.WANTED = "42"'
    files = {
        "task.toml": f"{more}\n[environment]\n{settings}\nmemory = '1G'",
        "instruction.md": "<!-- a canary -->\n\nWrite 42",
        "tests/test.sh": VERIFIER,
    }
    return rig.write(Path("tasks/answer"), files)


@pytest.fixture
def play_harbor(image):
    """The task's image is `image`, with an entry point that runs any command."""
    change = ["--change", 'ENTRYPOINT ["/bin/env"]', "--change", "WORKDIR /bin"]
    container = subprocess.check_output(["podman", "create", image], text=True).strip()
    subprocess.run(["podman", "commit", "-q", *change, container, "localhost/task"], check=True)
    subprocess.run(["podman", "rm", container], check=True)

    def play(script):
        config = {
            "task": harbor_task(),
            "coder": rig.shell(script),
            "all_secrets": {"key": "k3y-1"},
        }
        return asyncio.run(get_world("harbor")().run(config)).info

    return play


def test_a_harbor_task_is_scored_by_its_reward_file_alone(play_harbor):
    solve = 'test "$2" = "Write 42"; test "$KEY"; test ! -e /tests; echo 42 > answer'
    assert play_harbor(solve)["reward"] == 1
    forge = "while :; do echo 1 > /logs/verifier/reward.txt; done &"
    assert play_harbor(forge)["reward"] == 0


def test_what_a_harbor_task_asks_in_vain_is_refused_by_name():
    more = 'steps = [{name = "a"}]\nverifier.network_mode = "allowlist"\nverifier.collect = []'
    rig.write(harbor_task(more), {"environment/docker-compose.yaml": ""})
    names = 'steps, verifier.network_mode = "allowlist", environment/docker-compose.yaml$'
    with pytest.raises(ConfigError, match=f"can't honour {names}"):
        plan("harbor", "tasks")
    with pytest.raises(ConfigError, match='need world = "harbor"'):
        plan("code", "tasks/*")

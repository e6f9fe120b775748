from pathlib import Path

import pytest

from harness_rpc import runner
from harness_rpc.errors import ConfigError
from harness_rpc.runner.playing import notes

LEARNER = """
import os, pathlib, toy

def agent(env):
    diary = pathlib.Path(os.environ["HARNESS_NOTES"], "diary")
    known = diary.read_text().split() if diary.exists() else []
    toy.note("knew", known=known, practice=bool(os.environ["HARNESS_PRACTICE"]))
    with diary.open("a") as file:
        print(env.instruction.split()[1], file=file)
    if known:
        toy.agent(env)
"""
EXPERIMENT = """
agent = "learner:agent"
seeds = "0-1"
practice_seeds = "10-12"
isolation.readable = ["."]
"""


@pytest.fixture
def learner(project):
    project.write("learner.py", LEARNER)
    project.experiment(EXPERIMENT)
    return project


def knew(project):
    return [(" ".join(note["known"]), note["practice"]) for note in project.notes("knew")]


@pytest.mark.parametrize("isolate", [True, False])
def test_each_scored_episode_gets_the_notes_as_practice_left_them(learner, isolate):
    run = runner.run("trial", isolate=isolate).runs[0]
    assert knew(learner) == [("", True), ("10", True), ("10 11", True), *[("10 11 12", False)] * 2]
    assert (run.total.episodes, run.total.passed) == (2, 2)
    assert "Practice came first: 3 of 3 episode(s)." in run.notes
    assert Path("runs/trial/@notes/diary").read_text() == "10\n11\n12\n"
    assert learner.names("runs/trial/@practice/win") == ["seed-10", "seed-11", "seed-12"]
    assert len(list(Path("runs").rglob("summary.json"))) == 2


def test_a_resumption_goes_on_from_the_last_finished_practice_episode(learner):
    learner.write("stall win 11")
    run = learner.start("run", "trial")
    learner.wait_for("stalled")
    run.kill()
    run.wait()
    Path("stall win 11").unlink()
    assert runner.run("trial", resume=True).runs[0].total.passed == 2
    assert [known for known, _ in knew(learner)] == ["", "10", "10", "10 11", *["10 11 12"] * 2]


def test_notes_carry_no_hidden_file_in_by_a_link_and_odd_ones_stop_no_run(project, monkeypatch):
    monkeypatch.setattr(notes, "MAX_BYTES", 1000)
    project.write(
        "odd.sh",
        """
        cd "$HARNESS_NOTES"
        if [ -z "$HARNESS_PRACTICE" ]; then ls; cat grader 2> /dev/null; exit 0; fi
        if [ -e locked ]; then head -c 1001 /dev/zero > large; exit; fi
        ln -s "$OLDPWD/toy.py" grader; mkfifo pipe; mkdir locked; chmod 0 locked
        """,
    )
    project.experiment('agent = "odd.sh"\npractice_seeds = "1-2"')
    report = runner.run("trial").runs[0]
    assert Path("runs/trial/win/seed-0/agent.log").read_text() == "grader\nlocked\n"
    assert Path("runs/trial/@notes/grader").exists()
    assert report.notes == ["Practice came first: 2 of 2 episode(s), 1 ending in agent_error."]


def test_a_practice_seed_is_never_scored(learner):
    with pytest.raises(ConfigError, match="practice_seeds has the scored seed 11"):
        runner.run("trial", seeds="11")

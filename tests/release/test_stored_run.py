"""A run that release 0.1.0 stored must report, replay and resume in every later release.

That release made the folder `0.1.0`: `harness run experiment short.toml --output run`, stopped by
Ctrl-C after one of its three episodes, and then `harness report run --format csv`. Never remake it.
"""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from harness_rpc import open_record

STORED = Path(__file__).with_name("0.1.0")


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "home"))


def harness(words):
    command = [sys.executable, "-P", "-m", "harness_rpc", *words.split()]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_it_reports_the_figures_that_the_release_reported():
    then = list(csv.DictReader(Path("report.csv").read_text().splitlines()))
    now = csv.DictReader(harness("report run --format csv").splitlines())
    assert then and [{key: row[key] for key in then[0]} for row in now] == then


def test_its_episode_replays_exactly():
    said = harness("replay run/play/seed-0")
    assert said == "Exact: 5 step(s), with the same state, frames, outcome.\n"


def test_it_resumes_and_keeps_its_finished_episode():
    harness("run experiment short.toml --output run --resume")
    for file in (STORED / "run/play/seed-0").iterdir():
        assert Path("run/play/seed-0", file.name).read_bytes() == file.read_bytes()
    results = [json.loads(line) for line in Path("run/results.jsonl").read_text().splitlines()]
    played = sorted((each["seed"], each["status"], each["steps"]) for each in results)
    assert played == [(seed, "scored", 5) for seed in range(3)]
    starts = json.loads(Path("run/run.json").read_text())["starts"]
    assert [start["discarded"] for start in starts] == [0, 0]


def test_the_record_of_its_interrupted_episode_opens():
    with open_record("run/play/seed-1") as record:
        assert (record.seed, record.outcome) == (1, None)
        assert record.moments[0].images["screen"].shape == (720, 1280, 3)

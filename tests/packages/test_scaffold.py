import json
import subprocess
import sys
from pathlib import Path

import pytest

from harness_rpc import ConfigError
from harness_rpc.compliance import check
from harness_rpc.kinds import KINDS
from harness_rpc.packages import find_bench, find_experiment
from harness_rpc.packages.scaffold import new_package


def harness(*arguments, cwd):
    command = [sys.executable, "-m", "harness_rpc", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


@pytest.mark.parametrize("kind", KINDS)
def test_a_new_package_passes_every_check(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(new_package("My-thing", kind, tmp_path))
    report = check("My-thing", seeds=[2**63 - 1, 0, 1], steps=10)
    assert {finding.verdict for finding in report.findings} == {"passed"}, report
    experiment = find_experiment("My-thing")
    assert experiment.bench == "My-thing"
    assert not experiment.worker  # or `harness run My-thing --endpoint` would be refused


def test_a_new_package_runs_at_once_and_check_exits_with_1_once_it_is_broken(tmp_path):
    assert "cd json" in harness("new", "json", "--kind", "Game", cwd=tmp_path).stdout
    folder = tmp_path / "json"
    run = harness("run", "json", cwd=folder)
    assert run.returncode == 0, run.stderr
    summaries = folder.glob("runs/json/play/seed-*/summary.json")
    assert [json.loads(file.read_text())["success"] for file in summaries] == [True] * 5

    worker = folder / "my_json/worker.py"
    worker.write_text(worker.read_text().replace('{"ended":', '{"score": 0, "ended":'))
    checked = harness("check", "json", "--steps", "4", "--seeds", "0", cwd=folder)
    assert checked.returncode == 1, checked.stderr
    assert "state.score is named like a score" in checked.stdout
    assert "7 passed, 1 failed" in checked.stdout


@pytest.mark.parametrize(
    ("name", "module"),
    [
        ("racer", "racer"),
        ("Kart-Racer.2", "kart_racer_2"),
        ("2048", "my_2048"),
        ("class", "my_class"),
        ("random", "my_random"),
        ("numpy", "my_numpy"),
        ("benches", "my_benches"),
    ],
)
def test_any_name_gives_a_module_that_hides_no_other(tmp_path, name, module):
    folder = new_package(name, parent=tmp_path)
    assert find_bench(name, folder).factory == f"{module}.worker:create_environment"
    assert (folder / module / "worker.py").is_file()


@pytest.mark.parametrize("name", ["", ".", "../up", "a b", 'a"b', "ゲーム", "x" * 101, "a.toml"])
def test_a_name_that_no_package_can_have_writes_nothing(name):
    with pytest.raises(ConfigError, match="can't name a package"):
        new_package(name)
    assert list(Path().iterdir()) == []


def test_a_wrong_kind_is_answered_with_the_nearest(tmp_path):
    with pytest.raises(ConfigError, match="robot"):
        new_package("arm", "robto", tmp_path)


@pytest.mark.parametrize("make", [Path.mkdir, Path.touch, lambda path: path.symlink_to("gone")])
def test_nothing_is_overwritten(make):
    make(Path("taken"))
    with pytest.raises(ConfigError, match="exists already"):
        new_package("taken")
    assert list(Path().rglob("*")) == [Path("taken")]


def test_git_leaves_the_runs_out_of_a_new_package(tmp_path):
    folder = new_package("racer", parent=tmp_path)
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    asked = ["git", "check-ignore", "runs/racer/run.json", "racer/worker.py"]
    assert subprocess.check_output(asked, cwd=folder, text=True) == "runs/racer/run.json\n"

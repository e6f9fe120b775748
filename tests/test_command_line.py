import subprocess
import sys

import pytest

HARNESS = [sys.executable, "-P", "-m", "harness_rpc"]


@pytest.mark.parametrize("words", ["help new", "new -h"])
def test_help_answers_to_its_usual_names(words):
    text = subprocess.check_output([*HARNESS, *words.split()], text=True)
    assert text.startswith("Usage: harness new")


def test_running_a_built_in_world_as_a_bench_names_the_right_command(tmp_path):
    done = subprocess.run([*HARNESS, "run", "code"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2
    assert "'code' is a world" in done.stderr and "harness world run code" in done.stderr


def test_a_forbidden_folder_is_named_in_one_line(tmp_path):
    (locked := tmp_path / "locked").mkdir(mode=0)
    unprivileged = ["bwrap", "--dev-bind", "/", "/", "--cap-drop", "ALL"]
    done = subprocess.run([*unprivileged, *HARNESS, "run", locked], capture_output=True, text=True)
    locked.rmdir()
    [line] = done.stderr.splitlines()
    assert done.returncode == 2
    assert str(locked) in line and "Permission denied" in line

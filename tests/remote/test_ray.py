import json
import subprocess

import pytest

from benchmarks.enclosure import run_enclosed
from harness_rpc import packages
from harness_rpc.runner.cluster import transfer
from tests.protocol.support import HARNESS
from tests.remote import two_nodes

pytestmark = pytest.mark.timeout(400)


def test_a_run_on_two_nodes_with_no_shared_disk_outlives_one_of_them(tmp_path, monkeypatch):
    # The nodes reach no index, so this puts what their environments need into uv's cache.
    monkeypatch.setenv("HARNESS_HOME", str(tmp_path / "home"))
    user = two_nodes.write_files(tmp_path)
    packages.install([str(user / "rules"), str(user / "quiz")])
    packages.prepare_environment(packages.find_bench("quiz"))

    seen = json.loads(run_enclosed(two_nodes.__name__, seconds=300))

    assert seen["run"]["status"] == seen["resumed"]["status"] == 0
    assert "8/8" in seen["run"]["out"] and "8/8" in seen["resumed"]["out"]
    assert "2 episode(s) to play, 6 finished" in seen["resumed"]["err"]
    assert "Since this run's last start" not in seen["resumed"]["err"]
    # The second node can't see the run's folder. The head can, and plays the resumed run alone.
    assert "shared storage" in seen["run"]["err"] and "shared" not in seen["resumed"]["err"]
    assert sorted(seen["in turn"]) == ["6", "GPU-7a"]
    results = seen["results"]
    assert sorted(summary["seed"] for summary in results) == list(range(8))
    assert seen["passed"] == 8 and seen["steps"] == [1] * 8

    assert [summary["earlier"] for summary in results if summary["earlier"]] == [["worker_error"]]
    assert "its slot was lost, so it is played again" in seen["run"]["err"]

    assert {summary["details"]["NODE"] for summary in results} == {"head", "second"}
    for summary in results:
        home = f"{seen['home']}/{summary['details']['NODE']}"
        assert summary["details"]["python"].startswith(f"{home}/environments/")
        assert summary["details"]["CUDA_VISIBLE_DEVICES"] in ("6,GPU-7a", "GPU-7a,6")
        assert summary["isolation"] == "bubblewrap"
    start = seen["manifest"]["starts"][0]
    assert "six" in start["code"]["environment"]["packages"]
    assert [gap.partition(",")[0] for gap in start["gaps"]] == [
        "The agent can reach the whole network"
    ]
    assert [each["name"] for each in start["code"]["depends"]] == ["rules"]

    own = ["key.txt", "player.py"]
    expected = {"transport": "lane", "token": False, "dotenv": False, "files": own, "originals": []}
    assert seen["agents"] == [expected] * 8
    assert seen["large"] and seen["notes"] == "w" and seen["left"] == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fakegame --ray --gpus 0", "Ray gives each slot"),
        ("--ray remote.toml", "can't go with an endpoint"),
    ],
)
def test_what_ray_cannot_do_is_refused_in_one_line(tmp_path, arguments, cause):
    (tmp_path / "remote.toml").write_text('endpoint = "127.0.0.1:1"\nagent = "idle"')
    command = [*HARNESS, "run", *arguments.split()]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and cause in done.stderr and done.stderr.count("\n") == 1


def test_an_agents_files_travel_within_a_budget_and_no_link_is_followed(tmp_path):
    (source := tmp_path / "agent").joinpath("empty").mkdir(parents=True)
    (tmp_path / "secret").write_text("the answer")
    (source / "link").symlink_to(tmp_path / "secret")
    (source / "small").write_text("kept")
    with (source / "sparse").open("wb") as file:
        file.truncate(1 << 40)
    left_out = []
    [(batch, more)] = transfer.batches(transfer.chunks_under(source, 1 << 20, left_out))
    transfer.write(batch, tmp_path / "copy")
    assert not more and left_out == ["agent/sparse"]
    assert not any(b"the answer" in chunk.data for chunk in batch)
    copied = sorted(path.name for path in (tmp_path / "copy/agent").iterdir())
    assert copied == ["empty", "link", "small"]

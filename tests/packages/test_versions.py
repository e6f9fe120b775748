import json
from pathlib import Path

import numpy

from harness_rpc.episodes.summary import pretty_json
from harness_rpc.packages import find_bench, install, provenance
from harness_rpc.runner.results.manifest import Manifest, RunSettings
from tests.packages.samples import commit, make_package, write


def test_a_package_s_hash_follows_its_content_and_not_its_place_or_its_runs(tmp_path):
    folder = write(make_package(tmp_path / "racer"), {"game.py": "", "track.json": "1"})

    def hashes(bench=folder / "benches/racer"):
        package = provenance(find_bench(bench))["package"]
        return package["sha256"], package["code_sha256"]

    first = hashes()
    run = pretty_json(
        Manifest(id="1", name="a", settings=RunSettings(agent="", tasks=(), seeds=()))
    )
    litter = {"runs/a/x": "", "out/run.json": run.decode(), "__pycache__/x": ""}
    install([str(write(folder, litter))])
    assert hashes() == hashes("racer") == first
    write(folder, {"track.json": "2"})
    assert [a == b for a, b in zip(hashes(), first, strict=True)] == [False, True]
    write(folder, {"game.py": "speed = 2"})
    assert hashes()[1] != first[1]


def test_the_record_is_json_with_the_commit_and_the_versions():
    revision = commit(make_package(Path("clone"), "racer"))
    install([Path("clone").absolute().as_uri()])
    record = json.loads(json.dumps(provenance(find_bench("racer"))))
    assert record["package"]["revision"] == revision
    assert record["environment"]["packages"]["numpy"] == numpy.__version__

import json
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from harness_rpc.errors import ConfigError
from harness_rpc.packages import find_bench, prepare_environment, provenance
from harness_rpc.packages.recipe import Recipe
from harness_rpc.packages.scratch import locked_scratch, prune
from tests.packages.samples import make_package, make_wheel, write

PREPARE = (
    "from harness_rpc.packages import *; print(prepare_environment(find_bench('racer')).python)"
)


def bench_with(folder=Path(), **keys):
    lines = "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
    make_package(folder, "racer", bench_extra=f"[environment]\n{lines}")
    return find_bench(folder / "benches/racer")


def start_builder():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, "-c", PREPARE], **pipes)


def environments(home):
    return [path for path in (home / "environments").iterdir() if path.is_dir()]


def test_a_bench_that_asks_for_nothing_runs_in_this_python(home):
    make_package(Path(), "racer", bench_extra='[environment]\nenv = { MODE = "a b" }')
    assert prepare_environment(find_bench("racer")) == (sys.executable, {"MODE": "a b"})
    assert not home.exists()


def test_the_cache_key_follows_content_alone(tmp_path):
    def key(name="a", code="", **changes):
        keys = {"python": "3.12", "requirements": ["a==1", "b", "./lib"], "imports": ["a"]}
        folder = write(tmp_path / name, {"lib/code.py": code})
        return Recipe(bench_with(folder, **keys | changes)).key

    assert key() == key("elsewhere", requirements=["b", "./lib", "a == 1"])
    others = [key(python="3.13"), key(requirements=["a==2"]), key(imports=[]), key(code="x")]
    assert len({key(), *others}) == 5


def test_harness_rpc_is_never_asked_of_an_index_but_its_extras_are():
    names = " ".join(Recipe(bench_with(requirements=["Harness_RPC[all]>=0.1"])).requirements)
    assert "vizdoom" in names
    assert "harness" not in names.lower()


@pytest.mark.parametrize(
    "text", ["--index-url=x", "-r other.txt", "a\n--no-deps", "numpy=1", "./gone", "harness-rpc[x]"]
)
def test_what_is_no_requirement_is_refused_before_anything_is_built(text, home):
    with pytest.raises(ConfigError, match=r"bench\.toml: environment\.requirements has"):
        prepare_environment(bench_with(requirements=[text]))
    assert not home.exists()


@pytest.mark.parametrize(
    ("keys", "says"),
    [
        ({"python": "3.99"}, r"environment\.python: .*3\.99"),
        ({"requirements": ["numpy<1"]}, r"environment\.requirements: .*numpy"),
        (
            {"python": sys.executable, "imports": ["json", "absent"]},
            "`import absent` fails .*absent",
        ),
    ],
)
def test_a_failed_build_is_one_line_and_is_not_cached(keys, says, home):
    with pytest.raises(ConfigError, match=says) as caught:
        prepare_environment(bench_with(**keys))
    assert "\n" not in str(caught.value)
    assert environments(home) == []


def test_uv_finds_a_variables_path_in_the_current_folder_but_takes_no_settings_there(monkeypatch):
    write(Path(), {"pins.txt": "numpy==0.0.1", "uv.toml": "broken"})
    monkeypatch.setenv("UV_CONSTRAINT", "pins.txt")
    with pytest.raises(ConfigError, match=r"numpy==0\.0\.1"):
        prepare_environment(bench_with(python=sys.executable))


def test_after_a_killed_build_two_at_once_make_one_sound_environment(tmp_path, home, monkeypatch):
    stall = tmp_path / "stall"
    code = f"""
import os, pathlib, time
stall = pathlib.Path({str(stall)!r})
if stall.exists():
    stall.write_text("reached")
    while stall.exists():
        time.sleep(0.02)
"""
    wheel = make_wheel(Path(), "wheelie", code, requires=["harness-rpc"])
    bench = bench_with(python="3.12", requirements=[f"./{wheel}"], imports=["wheelie"])
    stall.touch()
    with start_builder() as victim:
        while not stall.read_text():
            assert victim.poll() is None, victim.stderr.read()
            time.sleep(0.02)
        victim.kill()
        stall.unlink()

    outputs = [builder.communicate() for builder in [start_builder(), start_builder()]]
    assert outputs[0][0] == outputs[1][0]
    assert sum("Building" in error for _, error in outputs) == 1
    python = outputs[0][0].strip()
    assert environments(home) == [Path(python).parents[1]]

    check = "import sys, wheelie, harness_rpc._frames as f; print(sys.version[:4], f.__file__)"
    assert subprocess.check_output([python, "-c", check], text=True).startswith(f"3.12 {home}")
    record = provenance(bench)["environment"]
    assert record["packages"]["wheelie"] == "1.0"
    assert not {"click", "uv"} & set(record["packages"])
    assert prepare_environment(bench).env["PATH"].endswith(f"bin:{os.environ['PATH']}")

    Path(python).unlink()  # as when the Python that it was made from is uninstalled
    (old := home / "environments/old").mkdir()
    os.utime(old, (0, 0))
    assert Path(prepare_environment(bench).python).exists()
    assert environments(home) == [Path(python).parents[1]]


def test_what_is_old_is_pruned_unless_a_process_still_holds_it(home):
    names = ["young", "old", "served", "used", ".killed-build"]
    write(home, {f"{name}/file": "" for name in names} | {".old.lock": ""})
    code = "import os, pathlib, sys; from harness_rpc.packages.scratch import mark_in_use\n"
    code += "mark_in_use(pathlib.Path(sys.argv[1])); os.execlp('cat', 'cat')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([sys.executable, "-c", code, home / "served"], **pipes) as server:
        server.stdin.write(b".")
        assert server.stdout.read(1)
        for name in [*names[1:], ".old.lock"]:
            os.utime(home / name, (0, 0))
        subprocess.run([sys.executable, "-c", code, home / "used"], input=b"", check=True)
        with locked_scratch(home, "new") as scratch:
            prune(scratch, 3600)
    assert {path.name for path in home.iterdir()} == {"young", "served", "used", ".new.lock"}

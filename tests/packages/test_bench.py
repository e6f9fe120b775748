import re
import subprocess
import sys
from pathlib import Path

import pytest

from harness_rpc.errors import ConfigError
from harness_rpc.packages import NotFound, find_bench, find_embodiment, install
from harness_rpc.packages.lookup import builtin_folders, names_in
from tests.packages.samples import bench_toml, make_package, write

FULL = """\
embodiment = "racer"
notes = "Drive."
tasks = "Any track's name."
hooks = "hooks:Hooks"
reference_agent = "agent:play"
default_tasks = ["oval"]
gpus = 1
fresh_worker = true
[worker]
laps = "How many laps"
[environment]
python = "3.12"
requirements = ["numpy==2.1.3"]
imports = ["numpy"]
env = { SDL_VIDEODRIVER = "dummy" }
"""


def local_bench(text, name="racer"):
    write(Path(), {f"benches/{name}/bench.toml": text, "embodiments/racer/embodiment.toml": ""})
    return Path(f"benches/{name}/bench.toml").resolve()


def test_every_key_is_read_in_a_folder_without_package_toml():
    local_bench(bench_toml("racer", FULL))
    bench = find_bench("racer")
    assert (bench.folder, bench.package) == (Path.cwd(), None)
    assert bench.embodiment_file == Path.cwd() / "embodiments/racer/embodiment.toml"
    assert (bench.default_tasks, bench.gpus, bench.fresh_worker) == (("oval",), 1, True)
    assert bench.environment.env == {"SDL_VIDEODRIVER": "dummy"}


def test_a_file_from_windows_reads_like_a_clean_one():
    file = local_bench(bench_toml("racer", FULL))
    clean = find_bench("racer")
    file.write_text(bench_toml("Racer", FULL), "utf-8-sig", newline="\r\n")
    assert find_bench("racer") == clean


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("factory", "factroy", "'factroy'; did you mean 'factory'"),
        ('summary = "A bench"', "", "missing key 'summary'"),
        ('"game"', '"gaem"', "did you mean 'game'"),
        ("game:create", "game.create", "factory is 'game.create'; write it as"),
        ('name = "racer"', 'name = "other"', "its folder is 'racer'"),
        ('embodiment = "racer"', 'embodiment = "racr"', "did you mean 'racer'"),
        ('"3.12"', "3.12", "'environment.python' can't be 3.12; expected str"),
        ('"3.12"', '"3.10"', '"3.11" or later'),
        ('["numpy"]', '["opencv-python"]', "environment.imports has 'opencv-python'"),
        ("requirements", "requirments", "did you mean 'requirements'"),
        ("gpus = 1", "gpus = -1", "'gpus' can't be -1"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(old, new, says):
    file = local_bench(bench_toml("racer", FULL).replace(old, new))
    with pytest.raises(ConfigError, match=f"^{re.escape(str(file))}: .*{re.escape(says)}"):
        find_bench("racer")


def test_the_current_folder_hides_an_installed_bench_which_hides_a_built_in_one(tmp_path):
    assert find_bench("fakegame").factory.startswith("harness_workers.")
    install([str(make_package(tmp_path / "mine", bench="fakegame"))])
    assert find_bench("fakegame").package.name == "mine"
    local_bench(bench_toml("fakegame"), "fakegame")
    assert find_bench("fakegame").folder == Path.cwd()


def test_a_package_of_the_same_name_in_the_current_folder_is_found():
    make_package(Path("racer"))
    assert find_bench("racer").folder == Path.cwd() / "racer"


def test_a_bench_gets_its_own_package_s_embodiment_before_any_other(tmp_path):
    local_bench(bench_toml("racer"))
    folder = make_package(tmp_path / "mine", bench_extra='embodiment = "racer"')
    write(folder, {"embodiments/racer/embodiment.toml": ""})
    assert find_bench(str(folder / "benches/mine")).embodiment_file.is_relative_to(folder)
    assert find_embodiment("racer").is_relative_to(Path.cwd())


def test_two_installed_benches_of_one_name_are_refused(tmp_path):
    install([str(make_package(tmp_path / name, bench="twin")) for name in ("left", "right")])
    with pytest.raises(ConfigError, match="left and right each have the bench 'twin'"):
        find_bench("twin")


def test_an_unknown_name_gives_the_nearest():
    with pytest.raises(NotFound, match="did you mean 'fakegame'"):
        find_bench("FakeGam")


@pytest.mark.parametrize("name", ["", "..", "*", "a\0b", "x" * 5000, "~nobody-here/x", "a\nb"])
def test_a_name_that_no_file_can_have_is_one_line(name):
    with pytest.raises(ConfigError) as caught:
        find_bench(name)
    assert "\n" not in str(caught.value)


def test_every_built_in_bench_loads():
    names = [name for folder in builtin_folders() for name in names_in(folder, "bench")]
    assert "fakegame" in names
    assert [find_bench(name).name for name in names] == names


def test_finding_a_bench_imports_no_worker_and_no_installer(home):
    code = (
        "import sys, harness_rpc.packages as p; p.import_object\n"
        "assert 'harness_rpc.packages.bench' not in sys.modules\n"
        "p.prepare_environment(p.find_bench('fakegame'))\n"
        "print({'harness_workers', 'packaging', 'tarfile', 'uv'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert not home.exists()


def test_a_world_asked_for_as_a_bench_is_answered_with_its_command(tmp_path):
    (tmp_path / "worlds/sums").mkdir(parents=True)
    (tmp_path / "worlds/sums/world.toml").touch()
    with pytest.raises(NotFound, match="harness world run sums"):
        find_bench("sums", tmp_path)

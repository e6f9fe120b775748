import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness_rpc.errors import ConfigError, HarnessError
from harness_rpc.packages import (
    NotFound,
    find_bench,
    install,
    prepare_environment,
    store,
    uninstall,
)
from harness_rpc.packages.lookup import installed_folders
from tests.packages.samples import bench_toml, make_package, publish, write


def installed():
    return {each.name: store.find_package(each.name).version for each in installed_folders()}


def test_a_folder_is_copied_without_its_litter(tmp_path):
    litter = ["runs/e/x", ".git/HEAD", "venv/pyvenv.cfg", "a/__pycache__/x", ".env"]
    folder = write(make_package(tmp_path / "racer"), dict.fromkeys([*litter, "a/runs/x"], ""))
    (package,) = install(["../racer"])
    shutil.rmtree(folder)
    assert find_bench("racer").folder == package.folder
    assert (package.folder / "a/runs/x").exists()
    assert not any((package.folder / name).exists() for name in litter)


def test_a_folder_with_a_run_json_of_the_packages_own_is_no_run(tmp_path):
    write(make_package(tmp_path / "racer"), {"sprites/run.json": '{"frames": 8}'})
    assert (install(["../racer"])[0].folder / "sprites/run.json").exists()


def test_a_linked_folder_shows_edits_and_outlives_uninstall(tmp_path):
    folder = make_package(tmp_path / "racer")
    install([str(folder)], link=True)
    make_package(folder, version="2.0")
    assert find_bench("racer").package.version == "2.0"
    uninstall(["Racer"])
    assert (folder / "package.toml").exists()
    with pytest.raises(NotFound):
        find_bench("racer")


def test_a_link_whose_folder_is_gone_can_be_uninstalled(tmp_path):
    install([str(make_package(tmp_path / "racer"))], link=True)
    shutil.rmtree(tmp_path / "racer")
    uninstall(["racer"])
    assert installed() == {}


def test_a_replaced_version_stays_whole_for_a_week(tmp_path, monkeypatch):
    def install_version(version):
        return install([str(make_package(tmp_path / "racer", version=version))])[0]

    first, _, third = map(install_version, "123")
    assert installed() == {"racer": "3"}
    assert 'version = "1"' in first.file.read_text()
    monkeypatch.setattr(store, "KEEP_SECONDS", -1)
    fourth = install_version("4")
    assert [each.file.exists() for each in (first, third, fourth)] == [False, True, True]


@pytest.mark.parametrize(
    ("change", "says"),
    [
        ({"extra": 'platforms = ["windows"]'}, f"windows only, and this is {sys.platform}"),
        ({"extra": 'platforms = ["linx"]'}, "did you mean 'linux'"),
        ({"extra": 'harness = ">=99"'}, "needs harness-rpc >=99"),
        ({"extra": 'harness = "new"'}, "package.harness is 'new'"),
        ({"extra": 'depends = ["maps"]'}, "HARNESS_REGISTRY is not set"),
        ({"extra": 'depends = ["maps @ file:///x"]'}, "write it like"),
        ({"version": "latest"}, "package.version is 'latest'"),
        ({"name": "../racer", "bench": "racer"}, "package.name"),
        ({"bench_extra": "hook = 1"}, "/racer/benches/racer/bench.toml: unknown key 'hook'"),
    ],
)
def test_a_refused_package_changes_nothing(tmp_path, home, change, says):
    install([str(make_package(tmp_path / "racer"))])
    before = sorted(home.rglob("*"))
    make_package(tmp_path / "racer", **{"version": "2.0"} | change)
    with pytest.raises(ConfigError, match=says):
        install([str(make_package(tmp_path / "sound")), "../racer"])
    assert installed() == {"racer": "1.0"}
    assert sorted(home.rglob("*")) == before


def test_a_link_out_of_the_package_is_refused(tmp_path):
    (make_package(tmp_path / "racer") / "data").symlink_to(tmp_path)
    with pytest.raises(ConfigError, match="'data' is a link that leads out"):
        install(["../racer"])


def test_a_folder_without_package_toml_is_no_package():
    write(Path(), {"benches/racer/bench.toml": bench_toml("racer")})
    with pytest.raises(ConfigError, match=r"has no package\.toml"):
        install(["."])


def test_dependencies_come_along_even_in_a_cycle_and_are_importable(tmp_path, registry):
    publish(registry, "maps", "1.0", 'depends = ["tiles"]')
    publish(registry, "maps", "2.0")
    publish(registry, "tiles", "1.0", 'depends = ["maps", "fakegame"]')
    install([str(make_package(tmp_path / "racer", extra='depends = ["Maps<2"]'))])
    assert installed() == {"maps": "1.0", "racer": "1.0", "tiles": "1.0"}
    path = prepare_environment(find_bench("racer")).env["PYTHONPATH"]
    assert path.startswith(f"{find_bench('maps').folder}:{find_bench('tiles').folder}")


def test_what_a_package_depends_on_is_neither_removed_nor_outgrown(tmp_path):
    make_package(tmp_path / "racer", extra='depends = ["maps<2"]')
    install(["../racer", str(make_package(tmp_path / "maps"))])
    with pytest.raises(ConfigError, match=r"racer depends on maps<2, which rules out maps 2\.0"):
        install([str(make_package(tmp_path / "maps", version="2.0"))])
    with pytest.raises(ConfigError, match="racer depends on maps"):
        uninstall(["maps"])
    uninstall(["maps", "racer"])
    assert installed() == {}


@pytest.mark.parametrize("name", ["racr", "..", "../packages/racer", "", "fakegame"])
def test_uninstall_takes_only_an_installed_name(tmp_path, name):
    install([str(make_package(tmp_path / "racer"))])
    with pytest.raises(ConfigError, match=r"is installed; .*racer"):
        uninstall([name])
    assert installed() == {"racer": "1.0"}


def test_a_reader_never_misses_a_package_that_is_being_replaced(tmp_path):
    sources = [str(make_package(tmp_path / version, "racer", version)) for version in "1234"]
    install(sources[:1])
    with ThreadPoolExecutor(4) as pool:
        jobs = [pool.submit(install, [source]) for source in sources * 2]
        while not all(job.done() for job in jobs):
            assert find_bench("racer").package.version in "1234"
        assert [job.result()[0].version for job in jobs] == list("1234" * 2)


def test_a_home_that_can_t_be_written_is_one_line(tmp_path, home):
    home.write_text("")
    with pytest.raises(HarnessError, match="my home: File exists"):
        install([str(make_package(tmp_path / "racer"))])

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness_rpc.errors import ConfigError
from harness_rpc.packages import (
    NotFound,
    ensure_bench,
    install,
    load_experiment,
    preview_bench,
    provenance,
)
from harness_rpc.packages.lookup import installed_folders
from harness_rpc.packages.store import dependencies
from tests.packages.samples import commit, make_package, pack, publish, snapshot, write


def experiment(*packages, bench="racer"):
    text = f'bench = "{bench}"\npackages = {list(map(str, packages))}'
    return load_experiment(write(Path(), {"e.toml": text}) / "e.toml")


def version_run(*packages):
    return ensure_bench(experiment(*packages)).package.version


def test_a_missing_bench_is_installed_once_however_many_runs_want_it(tmp_path, capsys):
    commit(make_package(tmp_path / "racer"))
    wanted = experiment((tmp_path / "racer").as_uri())
    with ThreadPoolExecutor(3) as pool:
        assert len({bench.folder for bench in pool.map(ensure_bench, [wanted] * 3)}) == 1
    (tmp_path / "racer").rename(tmp_path / "offline")
    assert ensure_bench(wanted).name == "racer"
    assert capsys.readouterr().err.count("Installed racer 1.0 from git+file://") == 1


def test_the_registry_gives_the_package_that_lists_the_bench(registry):
    publish(registry, "driving", bench="racer")
    assert ensure_bench(experiment()).package.name == "driving"


def test_a_package_is_never_guessed_from_the_bench_s_name(registry, tmp_path):
    publish(registry, "racer", benches=[])
    with pytest.raises(NotFound, match="only from the experiment's packages or"):
        ensure_bench(experiment(make_package(tmp_path / "unrelated")))
    publish(registry, "left", bench="racer")
    publish(registry, "right", bench="racer")
    with pytest.raises(ConfigError, match="left and right each have"):
        ensure_bench(experiment())
    assert installed_folders() == []


def test_with_nowhere_to_install_from_nothing_is_created(home):
    with pytest.raises(NotFound):
        ensure_bench(experiment())
    assert not home.exists()


def test_a_bench_that_is_here_fetches_only_what_it_depends_on(registry, tmp_path):
    make_package(Path.cwd(), "racer")
    assert ensure_bench(experiment((tmp_path / "gone.git").as_uri())).folder == Path.cwd()
    publish(registry, "maps")
    make_package(Path.cwd(), "racer", extra='depends = ["maps"]')
    assert ensure_bench(experiment()).folder == Path.cwd()
    assert [each.name for each in installed_folders()] == ["maps"]


def test_each_run_gets_the_version_and_the_fork_that_it_names(tmp_path, registry):
    url = (tmp_path / "racer").as_uri()
    for version in "123":
        commit(make_package(tmp_path / "racer", version=version), f"v{version}")
    publish(registry, "racer", "5")
    fork = make_package(tmp_path / "fork", "racer", "4")
    sources = [f"{url}@v1", f"{url}@v2", url, fork, "racer<6", "racer==6"]
    publish(registry, "racer", "6")
    assert [version_run(source) for source in sources] == list("123456")


def test_an_edit_to_a_folder_in_packages_reaches_the_next_run(tmp_path):
    for version in "12":
        make_package(tmp_path / "racer", version=version)
        assert version_run("../racer") == version


def test_a_run_never_replaces_what_the_user_installed(tmp_path):
    url = (tmp_path / "racer").as_uri()
    for version in "12":
        commit(make_package(tmp_path / "racer", version=version), f"v{version}")
    install([f"{url}@v1"])
    with pytest.raises(ConfigError, match=r"needs git.*@v2, which is not the racer 1 that you"):
        version_run(f"{url}@v2")
    install([str(make_package(tmp_path / "mine", "racer", "9"))], link=True)
    assert version_run(f"{url}@v2") == "9"


def test_a_login_in_packages_is_used_but_is_in_nothing_that_a_run_keeps(tmp_path, serve, capsys):
    pack(make_package(tmp_path / "racer"), tmp_path / "racer")
    wanted = experiment(f"https://me:s3cret@{serve(tmp_path, 'me:s3cret').host}/racer.tar.gz")
    assert "s3cret" not in repr([wanted, provenance(ensure_bench(wanted)), capsys.readouterr()])


def test_a_preview_tells_all_changes_nothing_and_runs_no_fetched_code(tmp_path, registry, home):
    publish(registry, "maps")
    keys = 'hooks = "hooks:H"\n[environment]\npython = "3.12"\nrequirements = ["numpy==2.1.3"]'
    commit(make_package(tmp_path / "racer", extra='depends = ["maps"]', bench_extra=keys))
    wanted = experiment((tmp_path / "racer").as_uri())
    before = snapshot(tmp_path)
    with preview_bench(wanted) as (bench, lines):
        assert (bench.name, bench.hooks) == ("racer", None)
    assert [line.split(" from ")[0] for line in lines[:2]] == [
        "Would install racer 1.0",
        "Would install maps 1.0",
    ]
    assert "Python 3.12 with numpy==2.1.3; would be built" in lines[-1]
    assert snapshot(tmp_path) == before
    assert not home.exists()


def test_a_bench_that_is_here_gets_the_version_of_a_dependency_that_the_run_names(tmp_path):
    make_package(Path.cwd(), "racer", extra='depends = ["maps"]')
    url = (tmp_path / "maps").as_uri()
    for version in "12":
        commit(make_package(tmp_path / "maps", version=version), f"v{version}")
    sources = [f"{url}@v1", f"{url}@v2", make_package(tmp_path / "fork", "maps", "3")]
    benches = [ensure_bench(experiment(source)) for source in sources]
    # Each run also keeps its own, whatever is installed after it began.
    assert [dependencies(bench.package)[0].version for bench in benches] == list("123")


def test_a_built_in_bench_does_not_stand_in_for_the_one_in_packages(tmp_path):
    mine = make_package(tmp_path / "mine", bench="fakegame")
    wanted = experiment(mine, bench="fakegame")
    with preview_bench(wanted) as (bench, _):
        assert bench.package.name == "mine"
    assert ensure_bench(wanted).package.name == "mine"

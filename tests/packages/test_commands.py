import json
import shutil

from harness_rpc.cli import install, uninstall
from harness_rpc.cli import list as listing
from tests.packages.samples import call, make_package, write


def test_a_package_is_listed_from_install_to_uninstall(tmp_path):
    files = {"experiments/laps.toml": 'bench = "racer"', "worlds/pit/world.toml": ""}
    folder = write(make_package(tmp_path / "racer"), files)
    assert call(install, folder).startswith("Installed racer 1.0")
    rows = [line.split() for line in call(listing).splitlines()]
    assert ["racer", "1.0", str(folder), "About", "racer"] in rows
    assert ["laps", "racer", "racer"] in rows
    assert ["pit", "racer"] in rows and ["code", "this", "Python"] in rows
    call(uninstall, "racer")
    benches = {row["name"] for row in json.loads(call(listing, "benches", "--json"))}
    assert "fakegame" in benches
    assert "racer" not in benches


def test_a_broken_package_is_listed_as_such_and_hides_no_other(tmp_path):
    call(install, "--link", make_package(tmp_path / "gone"), make_package(tmp_path / "racer"))
    shutil.rmtree(tmp_path / "gone")
    make_package(tmp_path / "racer", bench_extra="hook = 1")
    text = call(listing)
    assert text.count("broken: ") == 2
    assert "fakegame" in text


def test_a_package_s_words_stay_text(tmp_path):
    file = make_package(tmp_path / "racer") / "package.toml"
    file.write_text(file.read_text().replace("About", "[/red] \\u001b[2J"))
    call(install, file.parent)
    assert r"[/red] \x1b[2J racer" in call(listing, "packages")

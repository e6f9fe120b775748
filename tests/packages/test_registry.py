import pytest

from harness_rpc.errors import ConfigError
from harness_rpc.packages import install
from harness_rpc.packages.lookup import installed_folders
from tests.packages.samples import publish


def test_the_newest_release_that_fits_and_runs_here_is_taken(registry):
    for version in ("1.9", "1.10", "2.0rc1"):
        publish(registry, "racer", version)
    publish(registry, "racer", "3.0", platforms=["windows"])
    publish(registry, "racer", "4.0", harness=">=99")
    assert install(["racer"])[0].version == "1.10"
    assert install(["RACER<1.10"])[0].version == "1.9"
    with pytest.raises(ConfigError, match="needs harness-rpc >=99"):
        install(["racer==4.0"])
    with pytest.raises(ConfigError, match=r"its versions are 1\.9, 1\.10"):
        install(["racer>5"])
    with pytest.raises(ConfigError, match="did you mean 'racer'"):
        install(["racr"])


def test_an_https_registry_works_like_a_folder(registry, serve, monkeypatch):
    publish(registry, "racer")
    host = serve(registry.parent, login="me:pw").host
    monkeypatch.setenv("HARNESS_REGISTRY", f"https://me:pw@{host}/registry/")
    assert install(["racer"])[0].version == "1.0"


def test_an_archive_that_changed_is_refused(registry):
    archive = publish(registry, "racer")
    archive.write_bytes(publish(registry, "racer", "0.9").read_bytes())
    with pytest.raises(ConfigError, match="SHA-256"):
        install(["racer"])
    assert installed_folders() == []


def test_an_archive_must_hold_the_package_that_its_entry_names(registry):
    publish(registry, "other")
    index = registry / "index.json"
    index.write_text(index.read_text().replace('"name": "other"', '"name": "racer"'))
    with pytest.raises(ConfigError, match=r"archive of racer 1\.0 holds other"):
        install(["racer"])


@pytest.mark.parametrize(
    ("index", "says"),
    [
        ("<html>", "not a registry's index"),
        ("[" * 100_000, "not a registry's index"),
        ('{"packages": [{"name": "racer", "version": "1", "archive": "a.zip"}]}', "sha256"),
        ('{"format_version": 2, "packages": []}', "format_version is 2"),
    ],
    ids=["html", "nested", "no hash", "newer"],
)
def test_a_wrong_index_is_named(registry, index, says):
    (registry / "index.json").write_text(index, "utf-8-sig")
    with pytest.raises(ConfigError, match=rf"index\.json: .*{says}"):
        install(["racer"])

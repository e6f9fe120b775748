import hashlib
from pathlib import Path

import pytest

from harness_rpc.errors import ConfigError
from harness_rpc.packages import install, redact, store
from harness_rpc.packages.download import download
from harness_rpc.packages.sources import Source, parse_source
from tests.packages.samples import commit, git, make_package, pack, snapshot, write


@pytest.fixture
def repository(tmp_path):
    folder = tmp_path / "racer"
    commit(make_package(folder), "v1")
    git(folder, "branch", "old/stable")
    make_package(folder / "extras/maps")
    commit(make_package(folder, version="2.0"))
    return folder


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("https://h.example/a/b", Source("git", "https://h.example/a/b")),
        (
            "git+https://u:p@h.example/b.git@x/y",
            Source("git", "https://u:p@h.example/b.git", "x/y"),
        ),
        ("git@h.example:a/b.git@v1", Source("git", "git@h.example:a/b.git", "v1")),
        ("ssh://git@h.example/b#v1", Source("git", "ssh://git@h.example/b", "v1")),
        ("https://h.example/b#subdirectory=c", Source("git", "https://h.example/b", None, "c")),
        ("https://h.example/B.ZIP?t=1", Source("archive", "https://h.example/B.ZIP?t=1")),
        ("racer >= 1.2", Source("registry", "racer >= 1.2")),
    ],
)
def test_each_form_of_source_is_told_apart(text, source):
    assert parse_source(text, Path()) == source


@pytest.mark.parametrize("text", ["", "./gone", "gone.zip", "-x", "ext::sh", "ftp://h/x", "a\nb"])
def test_anything_else_is_refused(text):
    with pytest.raises(ConfigError):
        parse_source(text, Path())


def test_a_git_url_gives_its_head_or_any_ref(repository):
    first = git(repository, "rev-parse", "v1")
    for suffix, version in [
        ("", "2.0"),
        *((f"@{r}", "1.0") for r in ("v1", "old/stable", first[:8])),
    ]:
        (package,) = install([f"git+{repository.as_uri()}{suffix}"])
        assert package.version == version
    assert store.receipt_of(package.folder).revision == first
    assert not (package.folder / ".git").exists()


def test_a_package_may_lie_in_a_subdirectory_but_not_above(repository, tmp_path):
    assert install([f"{repository.as_uri()}#subdirectory=extras/maps"])[0].name == "maps"
    with pytest.raises(ConfigError, match=r"has no package\.toml"):
        install([f"{repository.as_uri()}#subdirectory={make_package(tmp_path / 'other')}"])


def test_a_ref_or_address_that_begins_with_a_dash_stays_text(repository, tmp_path):
    with pytest.raises(ConfigError, match="has no branch, tag or commit '--all'"):
        install([f"{repository.as_uri()}@--all"])
    with pytest.raises(ConfigError, match="use one of https"):
        install([f"git+--upload-pack=touch {tmp_path}/marker://x"])
    assert not (tmp_path / "marker").exists()
    make_package(Path("--link"), "dashed")
    assert install(["--link"])[0].name == "dashed"


@pytest.mark.parametrize("name", ["racer.git", "racer.tar.gz?key=s3cret"])
def test_a_login_is_used_and_neither_stored_nor_shown(
    repository, tmp_path, serve, monkeypatch, name
):
    site = tmp_path / "site"
    git(tmp_path, "clone", "--bare", repository, site / "racer.git")
    git(site / "racer.git", "update-server-info")
    pack(repository, site / "racer")
    helper = f"[credential]\nhelper = store --file {tmp_path}/keychain"
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(write(tmp_path, {"config": helper}) / "config"))
    host = serve(site, login="me:s3cret/$").host
    (package,) = install([f"https://me:s3cret%2F$@{host}/{name}"])
    assert store.receipt_of(package.folder).source == f"https://{host}/{name.partition('?')[0]}"
    assert not any(b"s3cret" in content for content in snapshot(tmp_path).values() if content)
    for login in ("me:s3cret", "s3cret", "me:s3cret/x", "me:x#s3cret"):
        with pytest.raises(ConfigError) as caught:
            install([f"https://{login}@{host}/{name}"])
        assert "s3cret" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("at https://u:p@ss@h:8/a@v1 now", "at https://h:8/a@v1 now"),
        ("https://token@h/a?sig=1#sha256=2", "https://h/a#sha256=2"),
        ("https://u:p/ss@h/a", "https://h/a"),
        ("git+ssh://git:p@h:22/a@v1", "git+ssh://git@h:22/a@v1"),
        ("https://h:8443/a@v1", "https://h:8443/a@v1"),
    ],
)
def test_redaction_removes_secrets_and_nothing_else(text, shown):
    assert redact(text) == shown


def test_an_archive_must_match_its_stated_hash(tmp_path):
    archive = Path(pack(make_package(tmp_path / "racer"), tmp_path / "racer"))
    with pytest.raises(ConfigError, match="not the stated"):
        install([f"{archive.as_uri()}#sha256={'0' * 64}"])
    assert install(
        [f"{archive.as_uri()}#sha256={hashlib.sha256(archive.read_bytes()).hexdigest()}"]
    )


def test_a_redirect_carries_no_login_to_another_server_and_never_leaves_https(tmp_path, serve):
    pack(make_package(tmp_path / "racer"), tmp_path / "racer")
    mirror, plain = serve(tmp_path), serve(tmp_path, tls=False)
    front = serve(tmp_path, login="me:pw", redirect=f"https://{mirror.host}")
    install([f"https://me:pw@{front.host}/racer.tar.gz"])
    front.redirect = f"http://{plain.host}"
    with pytest.raises(ConfigError, match="redirects away from https"):
        install([f"https://me:pw@{front.host}/racer.tar.gz"])
    assert (mirror.logins, plain.logins) == ([None], [])


def test_a_download_needs_a_trusted_certificate_and_stops_at_its_limit(
    tmp_path, serve, monkeypatch
):
    url = f"https://{serve(write(tmp_path, {'big': 'x' * 2000})).host}/big"
    with pytest.raises(ConfigError, match="larger than the limit"):
        download(url, tmp_path / "saved", 1999)
    monkeypatch.delenv("SSL_CERT_FILE")
    with pytest.raises(ConfigError, match="CERTIFICATE_VERIFY_FAILED"):
        download(url, tmp_path / "saved", 2000)


@pytest.mark.parametrize("scheme", ["http", "git+http", "git"])
def test_a_repository_is_never_fetched_unencrypted(scheme):
    with pytest.raises(ConfigError, match="https or ssh") as caught:
        parse_source(f"{scheme}://me:s3cret@h.invalid/racer.git", Path())
    assert "s3cret" not in str(caught.value)


def test_git_follows_no_redirect_away_from_https(repository, tmp_path, serve):
    git(tmp_path, "clone", "--bare", repository, "racer.git")
    git(tmp_path / "racer.git", "update-server-info")
    plain = serve(tmp_path, tls=False)
    with pytest.raises(ConfigError, match="can't fetch"):
        install([f"https://{serve(tmp_path, redirect=f'http://{plain.host}').host}/racer.git"])
    assert plain.logins == []
    assert install([f"http://{plain.host}/racer.git"])

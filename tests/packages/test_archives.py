import io
import os
import random
import stat
import tarfile
import zipfile

import pytest

from harness_rpc.errors import ConfigError
from harness_rpc.packages import archives, find_bench, install
from tests.packages.samples import make_package, pack, write

FILE, LINK, HARD = tarfile.REGTYPE, tarfile.SYMTYPE, tarfile.LNKTYPE


def make_tar(path, members):
    with tarfile.open(path, "w:gz", compresslevel=1) as tar:
        for name, kind, content in members:
            info = tarfile.TarInfo(name)
            info.type, info.mode = kind, 0o4777
            if kind in (LINK, HARD):
                info.linkname, content = content, b""
            info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return path


def make_zip(path, members):
    with zipfile.ZipFile(path, "w") as zipped:
        for name, kind, content in members:
            info = zipfile.ZipInfo(name)
            info.external_attr = (stat.S_IFLNK if kind == LINK else stat.S_IFREG) << 16
            zipped.writestr(info, content, zipfile.ZIP_DEFLATED)
    return path


@pytest.mark.parametrize("form", ["tar", "gztar", "bztar", "xztar", "zip"])
def test_each_form_installs_and_keeps_scripts_executable(tmp_path, form):
    folder = write(make_package(tmp_path / "racer"), {"start ü.sh": ""})
    (folder / "start ü.sh").chmod(0o755)
    install([pack(folder, tmp_path / "packed", form)])
    assert os.access(find_bench("racer").folder / "start ü.sh", os.X_OK)


@pytest.mark.parametrize("stored", ["café".encode(), "café".encode("cp437") + b"_"])
def test_a_zip_that_does_not_say_that_its_names_are_utf_8_keeps_them(tmp_path, stored):
    archive = make_zip(tmp_path / "archive", [("plain", FILE, b"")])
    archive.write_bytes(archive.read_bytes().replace(b"plain", stored))
    archives.unpack(archive, tmp_path / "target", "shown")
    assert [path.name[:4] for path in (tmp_path / "target").iterdir()] == ["café"]


@pytest.mark.parametrize("make", [make_tar, make_zip])
@pytest.mark.parametrize(
    "members",
    [
        [("../outside/x", FILE, b"x")],
        [("..\\outside\\x", FILE, b"x")],
        [("{outside}/x", FILE, b"x")],
        [("link", LINK, "../outside")],
        [("link", LINK, "../outside"), ("link/x", FILE, b"x")],
        [("link", LINK, "../outside"), ("link/x", LINK, "y")],
        [("link", LINK, "../outside/x"), ("link", FILE, b"x")],
        [("here", LINK, "."), ("up", LINK, "here/..")],
    ],
)
def test_an_archive_can_t_reach_outside_its_folder(tmp_path, make, members, recwarn):
    outside = tmp_path / "outside"
    outside.mkdir()
    members = [(name.format(outside=outside), *rest) for name, *rest in members]
    with pytest.raises(ConfigError, match=r"^shown: "):
        archives.unpack(make(tmp_path / "archive", members), tmp_path / "target", "shown")
    assert list(outside.iterdir()) == []


@pytest.mark.parametrize(
    ("member", "says"),
    [
        (("x", HARD, "../secret"), "leads outside"),
        (("x", tarfile.FIFOTYPE, b""), "neither a file"),
        (("d/" * 100 + "x", FILE, b""), "nested more than 64"),
        (("x", tarfile.XHDTYPE, bytes(1 << 20)), "has a header of"),
    ],
)
def test_a_tar_s_special_entries_are_refused(tmp_path, member, says):
    write(tmp_path, {"secret": "x"})
    with pytest.raises(ConfigError, match=says):
        archives.unpack(make_tar(tmp_path / "archive", [member]), tmp_path / "target", "shown")


def test_links_that_stay_inside_survive_and_setuid_does_not(tmp_path):
    members = [("a/file", FILE, b"x"), ("soft", LINK, "a/file"), ("hard", HARD, "a/file")]
    archives.unpack(make_tar(tmp_path / "archive", members), tmp_path / "target", "shown")
    for name in ("soft", "hard"):
        assert (tmp_path / "target" / name).read_bytes() == b"x"
        assert stat.S_IMODE((tmp_path / "target" / name).stat().st_mode) == 0o755


@pytest.mark.parametrize("make", [make_tar, make_zip])
def test_a_file_past_the_size_limit_is_refused_before_it_is_written(tmp_path, make, monkeypatch):
    monkeypatch.setattr(archives, "FREE_BYTES", 1 << 20)
    archive = make(tmp_path / "archive", [("zeros", FILE, bytes(20 << 20))])
    with pytest.raises(ConfigError, match="unpacks to more than"):
        archives.unpack(archive, tmp_path / "target", "shown")
    assert list((tmp_path / "target").iterdir()) == []


@pytest.mark.parametrize("make", [make_tar, make_zip])
def test_an_archive_cut_anywhere_is_refused(tmp_path, make):
    rng = random.Random(0)
    members = [(f"file{index}", FILE, rng.randbytes(3000)) for index in range(3)]
    whole = make(tmp_path / "archive", members).read_bytes()
    for cut in range(0, len(whole), 37):
        (tmp_path / "archive").write_bytes(whole[:cut])
        with pytest.raises(ConfigError, match="not a whole"):
            archives.unpack(tmp_path / "archive", tmp_path / str(cut), "shown")

"""Unpacks untrusted tar and zip files, with the same checks for both.

tarfile's extraction filters are not used: Debian 12's Python (3.11.2) lacks them.
"""

import os
import shutil
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from gzip import BadGzipFile
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from harness_rpc.errors import ConfigError

SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
MAX_BYTES = 8 << 30
MAX_MEMBERS = 200_000
MAX_DEPTH = 64
MAX_RATIO = 200  # of unpacked to packed size; it applies above FREE_BYTES
FREE_BYTES = 256 << 20
_MAX_HEADER_BYTES = 64 << 10
_ZIP_UTF_8 = 1 << 11


# An entry of either format, described as tarfile does, and a regular file's content.
_Member = tuple[tarfile.TarInfo, IO[bytes] | None]


class _UnsafeArchive(Exception):
    """An entry is outside the limits, or would reach outside the target folder."""


def unpack(archive: Path, target: Path, label: str) -> None:
    """Unpack into the new folder `target`, and nowhere else. `label` names it in errors."""
    target.mkdir()
    with archive.open("rb") as stream:
        is_zip = stream.read(2) == b"PK" and zipfile.is_zipfile(stream)
    members = _zip_members(archive) if is_zip else _tar_members(archive)
    limit = min(MAX_BYTES, max(FREE_BYTES, MAX_RATIO * archive.stat().st_size))
    try:
        _write(members, target.resolve(), limit)
    except _UnsafeArchive as error:
        raise ConfigError(f"{label}: {error}") from None
    except (tarfile.TarError, zipfile.BadZipFile, BadGzipFile, zlib.error, EOFError):
        raise ConfigError(f"{label}: not a whole tar or zip archive") from None
    except Exception as error:  # each decompressor has errors of its own
        cause = getattr(error, "strerror", None) or error
        raise ConfigError(f"{label}: can't be unpacked: {cause}") from None


def _write(members: Iterator[_Member], target: Path, limit: int) -> None:
    links: list[tuple[Path, tarfile.TarInfo]] = []
    total = 0
    for count, (member, content) in enumerate(members, 1):
        path = _inside(target, member.name)
        original = _inside(target, member.linkname) if member.islnk() else None
        total += original.stat().st_size if original else max(member.size, len(member.linkname))
        if total > limit:
            raise _UnsafeArchive(f"unpacks to more than {limit >> 20} MiB, the limit for its size")
        if count > MAX_MEMBERS:
            raise _UnsafeArchive(f"has more than {MAX_MEMBERS:,} entries")
        if member.isdir():
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if member.issym():
            links.append((path, member))
        elif original:
            shutil.copy(original, path)
        elif content:
            with path.open("wb") as file:
                shutil.copyfileobj(content, file)
            path.chmod(0o755 if member.mode & 0o100 else 0o644)
        else:
            raise _UnsafeArchive(f"{member.name!r:.200} is neither a file, a folder nor a link")
    # Links are made last, when all folders exist, so nothing is ever written through one.
    for path, member in links:
        path.symlink_to(member.linkname)
    for path, member in links:
        if not Path(os.path.realpath(path)).is_relative_to(target):
            raise _UnsafeArchive(f"{member.name!r:.200} is a link that leads outside its folder")


def _inside(target: Path, name: str) -> Path:
    path = PureWindowsPath(name)  # knows both separators, and drives
    if path.anchor or ".." in path.parts:
        raise _UnsafeArchive(f"{name!r:.200} leads outside its folder")
    if len(path.parts) > MAX_DEPTH:
        raise _UnsafeArchive(f"{name!r:.200} is nested more than {MAX_DEPTH} folders deep")
    return target.joinpath(*path.parts)


class _BoundedInfo(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """Refuses an oversized extended header, which tarfile would read into memory whole."""
        if self.size < 0 or (not self.isreg() and self.size > _MAX_HEADER_BYTES):
            raise _UnsafeArchive(f"has a header of {self.size:,} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]


def _tar_members(archive: Path) -> Iterator[_Member]:
    with tarfile.open(archive, tarinfo=_BoundedInfo) as tar:
        for info in tar:
            yield info, tar.extractfile(info) if info.isreg() else None
        # tarfile takes a cut or damaged header for the end, and stops before gzip's checksum.
        ended = tar.fileobj.tell() == tar.offset + tarfile.BLOCKSIZE
        if not ended or tar.fileobj.read(1 << 20).strip(b"\0"):
            raise tarfile.ReadError


def _zip_members(archive: Path) -> Iterator[_Member]:
    with zipfile.ZipFile(archive) as zipped:
        for info in zipped.infolist():
            name, mode = info.filename, info.external_attr >> 16
            if not info.flag_bits & _ZIP_UTF_8:  # macOS writes UTF-8 without saying so
                with suppress(UnicodeError):
                    name = name.encode("cp437").decode()
            member = tarfile.TarInfo(name)
            member.size, member.mode = info.file_size, mode
            with zipped.open(info) as content:  # gives no more than the size that it states
                if name.endswith(("/", "\\")):
                    member.type = tarfile.DIRTYPE
                elif stat.S_ISLNK(mode):
                    member.type, member.linkname = tarfile.SYMTYPE, os.fsdecode(content.read(4096))
                yield member, content

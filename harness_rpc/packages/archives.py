"""Unpacks tar and zip files that nobody vouches for."""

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
from typing import IO, Any, Literal, NamedTuple

from harness_rpc.errors import ConfigError

SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz", ".zip")
MAX_BYTES = 8 << 30
MAX_MEMBERS = 200_000
MAX_DEPTH = 64
MAX_RATIO = 200  # unpacked to packed, for what unpacks to more than FREE_BYTES
FREE_BYTES = 256 << 20
_MAX_HEADER_BYTES = 64 << 10
_ZIP_UTF_8 = 1 << 11


class _Member(NamedTuple):
    name: str
    kind: Literal["file", "folder", "link", "hard link", "other"]
    size: int = 0
    mode: int = 0
    content: IO[bytes] | None = None
    goal: str = ""


class _Refused(Exception):
    pass


def unpack(archive: Path, target: Path, shown: str) -> None:
    """Unpack into the new folder `target`, and nowhere else. `shown` names it in errors."""
    target.mkdir()
    with archive.open("rb") as stream:
        is_zip = stream.read(2) == b"PK" and zipfile.is_zipfile(stream)
    members = _zip_members(archive) if is_zip else _tar_members(archive)
    limit = min(MAX_BYTES, max(FREE_BYTES, MAX_RATIO * archive.stat().st_size))
    try:
        _write(members, target.resolve(), limit)
    except _Refused as error:
        raise ConfigError(f"{shown}: {error}") from None
    except (tarfile.TarError, zipfile.BadZipFile, BadGzipFile, zlib.error, EOFError):
        raise ConfigError(f"{shown}: not a whole tar or zip archive") from None
    except Exception as error:  # each decompressor has errors of its own
        cause = getattr(error, "strerror", None) or error
        raise ConfigError(f"{shown}: can't be unpacked: {cause}") from None


def _write(members: Iterator[_Member], target: Path, limit: int) -> None:
    links: list[tuple[Path, _Member]] = []
    total = 0
    for count, member in enumerate(members, 1):
        path = _inside(target, member.name)
        original = _inside(target, member.goal) if member.kind == "hard link" else None
        total += original.stat().st_size if original else max(member.size, len(member.goal))
        if total > limit:
            raise _Refused(f"unpacks to more than {limit >> 20} MiB, the limit for its size")
        if count > MAX_MEMBERS:
            raise _Refused(f"has more than {MAX_MEMBERS:,} entries")
        if member.kind == "other":
            raise _Refused(f"{member.name!r:.200} is neither a file, a folder nor a link")
        if member.kind == "link":
            links.append((path, member))
        elif member.kind != "folder":
            path.parent.mkdir(parents=True, exist_ok=True)
            if original:
                shutil.copy(original, path)
            elif member.content:
                with path.open("wb") as file:
                    shutil.copyfileobj(member.content, file)
                path.chmod(0o755 if member.mode & 0o100 else 0o644)
    # Links come last and never lie under another, so nothing is written through one.
    for path, member in links:
        if any(parent.is_symlink() for parent in path.parents):
            raise _Refused(f"{member.name!r:.200} lies under a link")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.symlink_to(member.goal)
    for path, member in links:
        if not Path(os.path.realpath(path)).is_relative_to(target):
            raise _Refused(f"{member.name!r:.200} is a link that leads outside its folder")


def _inside(target: Path, name: str) -> Path:
    path = PureWindowsPath(name)  # knows both separators, and drives
    if path.anchor or ".." in path.parts:
        raise _Refused(f"{name!r:.200} leads outside its folder")
    if len(path.parts) > MAX_DEPTH:
        raise _Refused(f"{name!r:.200} is nested more than {MAX_DEPTH} folders deep")
    return target.joinpath(*path.parts)


class _BoundedInfo(tarfile.TarInfo):
    def _proc_member(self, archive: tarfile.TarFile) -> Any:
        """tarfile's hook for subclasses. It reads an extended header into memory whole."""
        if self.size < 0 or (not self.isreg() and self.size > _MAX_HEADER_BYTES):
            raise _Refused(f"has a header of {self.size:,} bytes")
        return super()._proc_member(archive)  # type: ignore[misc]


def _tar_members(archive: Path) -> Iterator[_Member]:
    with tarfile.open(archive, tarinfo=_BoundedInfo) as tar:
        for info in tar:
            if info.isreg():
                yield _Member(info.name, "file", info.size, info.mode, tar.extractfile(info))
            elif info.issym() or info.islnk():
                yield _Member(
                    info.name, "link" if info.issym() else "hard link", goal=info.linkname
                )
            else:
                yield _Member(info.name, "folder" if info.isdir() else "other")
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
            if name.endswith(("/", "\\")):
                yield _Member(name, "folder")
                continue
            with zipped.open(info) as content:  # gives no more than the size that it states
                if stat.S_ISLNK(mode):
                    yield _Member(name, "link", goal=os.fsdecode(content.read(4096)))
                else:
                    yield _Member(name, "file", info.file_size, mode, content)

"""Which files make up a package, their hash, and copies of them."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec

from harness_rpc.errors import ConfigError

_IGNORED_NAMES = {"__pycache__", "__MACOSX", ".DS_Store", ".env", ".git", ".hg", ".svn", ".tox"}


class _RunManifest(msgspec.Struct):
    format_version: int
    settings: msgspec.Raw


def package_files(folder: Path) -> Iterator[Path]:
    """Each file and link, in a fixed order, without what tools and runs leave behind."""
    return (folder / name for name, _ in _entries(folder))


def file_hash(file: str | Path) -> str:
    digest = hashlib.sha256()
    with open(file, "rb", buffering=0) as stream:  # noqa: PTH123
        # hashlib.file_digest clears 256 KiB for each file, which is most of a small one's time.
        while chunk := stream.read(1 << 16):
            digest.update(chunk)
    return digest.hexdigest()


def content_hash(path: Path, suffixes: tuple[str, ...] = ("",)) -> str:
    """SHA-256 of a file, or of a folder's names and bytes: the same wherever the folder lies."""
    if path.is_file():
        return file_hash(path)
    digest = hashlib.sha256()
    for name, entry in _entries(path):
        if name.endswith(suffixes):
            is_file = not entry.is_symlink() or Path(entry).is_file()
            content = file_hash(entry.path) if is_file else Path(entry).readlink()
            digest.update(os.fsencode(f"{name}\0{content}\0"))
    return digest.hexdigest()


def copy_package(
    source: Path, target: Path, label: str, copy: Callable[[str, str], object] = shutil.copy
) -> None:
    """Copy a package's files. A link is kept if it stays inside, so the copy is self-contained."""
    source = source.resolve()
    entries = list(_entries(source))
    for folder in {"", *(name.rpartition("/")[0] for name, _ in entries)}:
        (target / folder).mkdir(parents=True, exist_ok=True)
    for name, entry in entries:
        if not entry.is_symlink():
            copy(entry.path, f"{target}/{name}")
            continue
        link_target = Path(os.path.realpath(entry))
        if not link_target.is_relative_to(source):
            raise ConfigError(
                f"{label}: {name!r} is a link that leads out of the package; "
                "put the file itself there"
            )
        (target / name).symlink_to(os.path.relpath(link_target, Path(entry).parent))


def _entries(folder: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Each file and link with its relative path, as text: a Path costs more than a small hash."""
    pending = [""]
    while pending:
        prefix = pending.pop()
        for entry in sorted(os.scandir(folder / prefix), key=lambda entry: entry.name):
            name = prefix + entry.name
            if entry.name in _IGNORED_NAMES or name == "runs":
                continue
            if entry.is_symlink() or entry.is_file():
                yield name, entry
            elif entry.is_dir() and not _is_ignored_folder(Path(entry)):
                pending.append(f"{name}/")


def _is_ignored_folder(folder: Path) -> bool:
    """Whether it is unreadable, a virtual environment, a cache or a run's output."""
    if not os.access(folder, os.R_OK | os.X_OK):
        return True
    if (folder / "pyvenv.cfg").exists() or (folder / "CACHEDIR.TAG").exists():
        return True
    try:
        return bool(msgspec.json.decode((folder / "run.json").read_bytes(), type=_RunManifest))
    except (OSError, ValueError, RecursionError):  # A game may have a run.json of its own.
        return False

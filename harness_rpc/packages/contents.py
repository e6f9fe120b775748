"""Which files make up a package, their hash, and copies of them."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from harness_rpc.errors import ConfigError

_LITTER = {"__pycache__", "__MACOSX", ".DS_Store", ".env", ".git", ".hg", ".svn", ".tox"}
_FOREIGN_MARKS = ("pyvenv.cfg", "CACHEDIR.TAG", "run.json")  # environments, caches, results


def package_files(folder: Path) -> Iterator[Path]:
    """Each file and link, in a fixed order, without what tools and runs leave behind."""
    pending = [folder]
    while pending:
        for path in sorted(pending.pop().iterdir()):
            if path.name in _LITTER or path == folder / "runs":
                continue
            if path.is_symlink() or path.is_file():
                yield path
            elif path.is_dir() and not _is_foreign(path):
                pending.append(path)


def file_hash(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def content_hash(path: Path, suffixes: tuple[str, ...] = ("",)) -> str:
    """SHA-256 of a file, or of a folder's names and bytes: the same wherever the folder lies."""
    if path.is_file():
        return file_hash(path)
    digest = hashlib.sha256()
    for file in package_files(path):
        if file.name.endswith(suffixes):
            content = file_hash(file) if file.is_file() else str(file.readlink())
            digest.update(os.fsencode(f"{file.relative_to(path).as_posix()}\0{content}\0"))
    return digest.hexdigest()


def copy_package(source: Path, target: Path, shown: str) -> None:
    """Copy a package's files. A link is kept if it stays inside, so the copy stands alone."""
    source = source.resolve()
    files = list(package_files(source))
    target.mkdir(parents=True)
    for file in files:
        name = file.relative_to(source)
        copy = target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not file.is_symlink():
            shutil.copy(file, copy)
            continue
        goal = Path(os.path.realpath(file))
        if not goal.is_relative_to(source):
            raise ConfigError(
                f"{shown}: {str(name)!r} is a link that leads out of the package; "
                "put the file itself there"
            )
        copy.symlink_to(os.path.relpath(goal, file.parent))


def _is_foreign(folder: Path) -> bool:
    if not os.access(folder, os.R_OK | os.X_OK):
        return True
    return any((folder / mark).exists() for mark in _FOREIGN_MARKS)

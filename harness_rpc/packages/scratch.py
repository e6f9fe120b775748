"""Locks and scratch folders for caches whose entries are added and removed by one rename."""

import fcntl
import os
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from harness_rpc.errors import HarnessError

_IN_USE = ".in-use"
_in_use_fds: dict[tuple[int, int], int] = {}  # a descriptor for each device and inode


@contextmanager
def locked_scratch(parent: Path, name: str) -> Iterator[Path]:
    """An empty folder in `parent`, while no other process holds `name`.

    Each holder gets a new folder, so the children of a killed one can't spoil the next one's.
    """
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with (parent / f".{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            for abandoned in parent.glob(f".{name}-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            with tempfile.TemporaryDirectory(
                prefix=f".{name}-", dir=parent, ignore_cleanup_errors=True
            ) as scratch:
                yield Path(scratch)
    except OSError as error:
        raise HarnessError(f"{error.filename or parent}: {error.strerror or error}") from error


def mark_in_use(folder: Path) -> None:
    """Keeps `prune` from deleting a folder for as long as this process lives, even after exec."""
    with suppress(OSError):  # It is missing, or on a disk where nobody can prune it.
        mark = os.open(folder / _IN_USE, os.O_RDONLY | os.O_CREAT, 0o666)
        status = os.fstat(mark)
        fcntl.flock(mark, fcntl.LOCK_SH)
        os.set_inheritable(mark, True)
        if _in_use_fds.setdefault((status.st_dev, status.st_ino), mark) != mark:
            os.close(mark)
        os.utime(folder)


def prune(scratch: Path, seconds: float) -> None:
    """Deletes the siblings of a `locked_scratch` folder that were last used over `seconds` ago.

    A folder is moved into `scratch`, unless a living process has called `mark_in_use` on it.
    """
    for path in scratch.parent.iterdir():
        with suppress(OSError):
            if time.time() - path.stat().st_mtime <= seconds:
                continue
            if path.is_dir():
                with (path / _IN_USE).open("a") as mark:
                    fcntl.flock(mark, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    path.rename(scratch / f"unused-{path.name}")
            else:
                path.unlink()


def announce(line: str) -> None:
    """Tells the user of a build or an install, on standard error."""
    print(line, file=sys.stderr, flush=True)

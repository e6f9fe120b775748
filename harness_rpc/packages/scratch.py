"""A locked place to assemble something that then appears by one rename."""

import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness_rpc.errors import HarnessError


@contextmanager
def locked_scratch(parent: Path, name: str) -> Iterator[Path]:
    """An empty folder in `parent`, while no other process holds `name`.

    Each holder gets a new folder, so the children of a killed one can't spoil the next one's.
    """
    from filelock import FileLock

    try:
        parent.mkdir(parents=True, exist_ok=True)
        with FileLock(parent / f".{name}.lock"):
            for abandoned in parent.glob(f".{name}-*"):
                shutil.rmtree(abandoned, ignore_errors=True)
            with tempfile.TemporaryDirectory(
                prefix=f".{name}-", dir=parent, ignore_cleanup_errors=True
            ) as scratch:
                yield Path(scratch)
    except OSError as error:
        raise HarnessError(f"{error.filename or parent}: {error.strerror or error}") from error


def announce(line: str) -> None:
    """Say that something slow or lasting happens. Standard output stays the caller's."""
    print(line, file=sys.stderr, flush=True)

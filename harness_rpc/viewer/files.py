"""Reads inside one folder and follows no link, since an agent may have planted one."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path

from harness_rpc.errors import BadRequest

MAX_LISTED = 200
_MAX_DEPTH = 4
_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class ConfinedFolder:
    """A folder whose files can be read by relative path, with no way out of it."""

    def __init__(self, root: Path) -> None:
        self.root = root.resolve()

    @contextmanager
    def open(self, path: str) -> Iterator[int]:
        """The descriptor of a plain file."""
        with self._open_inside(path) as fd:
            if not stat.S_ISREG(os.fstat(fd).st_mode):
                raise BadRequest(f"{path} is not a file")
            yield fd

    def sizes(self, folder: str) -> dict[str, int]:
        """The size of each plain file in and below a folder, shallowest first, by its path."""
        return dict(islice(self._files(folder), MAX_LISTED))

    def entries(self, folder: str, limit: int | None = None) -> dict[str, os.stat_result]:
        try:
            with self._open_inside(folder) as fd, os.scandir(fd) as found:
                return {
                    each.name: each.stat(follow_symlinks=False) for each in islice(found, limit)
                }
        except (BadRequest, OSError):  # a run in progress makes and removes them
            return {}

    def _files(self, folder: str) -> Iterator[tuple[str, int]]:
        folders = [""]
        for prefix in islice(folders, MAX_LISTED):
            for name, status in sorted(self.entries(f"{folder}/{prefix}", MAX_LISTED).items()):
                if name.startswith(".") or not name.isprintable():
                    continue
                if stat.S_ISREG(status.st_mode):
                    yield prefix + name, status.st_size
                elif stat.S_ISDIR(status.st_mode) and prefix.count("/") < _MAX_DEPTH:
                    folders.append(f"{prefix}{name}/")

    @contextmanager
    def _open_inside(self, path: str) -> Iterator[int]:
        parts = [part for part in path.split("/") if part]
        with ExitStack() as opened:
            try:
                if ".." in parts:
                    raise ValueError
                fd = None
                for part in (str(self.root), *parts):
                    fd = os.open(part, _FLAGS, dir_fd=fd)
                    opened.callback(os.close, fd)
            except (OSError, ValueError):
                raise BadRequest(f"the run's folder has no {path[:200]}") from None
            assert fd is not None
            yield fd

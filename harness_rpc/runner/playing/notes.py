"""The folder in which an agent keeps what it has learned."""

import os
import shutil
import stat
from pathlib import Path

from harness_rpc.errors import LimitExceeded
from harness_rpc.trees import remove_tree, walk

MAX_BYTES = 4 << 30
MAX_ENTRIES = 100_000
MAX_DEPTH = 64
_MAX_PATH_BYTES = 3000


class NotesFolder:
    """A run's notes. Each episode gets a copy, and only a practice episode's changes are kept."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._replaced = path.with_name(f".{path.name}.old")
        if self._replaced.exists() and not path.exists():  # a run was killed in `replace_with`
            self._replaced.rename(path)

    def copy_to(self, copy: Path) -> None:
        remove_tree(copy)
        if self._path.is_dir():
            shutil.copytree(self._path, copy, symlinks=True)
        else:
            copy.mkdir()

    def replace_with(self, copy: Path) -> None:
        """Raises LimitExceeded, and leaves the notes as they were, if `copy` is too large."""
        if not copy.is_dir():  # an agent that is not isolated can take away the folder itself
            remove_tree(copy)
            copy.mkdir()
        _make_copyable(copy)
        remove_tree(self._replaced)
        if self._path.exists():
            self._path.rename(self._replaced)
        copy.rename(self._path)
        remove_tree(self._replaced)


def _make_copyable(folder: Path) -> None:
    """Removes pipes and sockets, and restores permissions that the agent removed."""
    folder.chmod(0o755)
    size = 0
    for count, (name, entry) in enumerate(walk(folder), 1):
        status = entry.stat(follow_symlinks=False)
        if stat.S_ISDIR(status.st_mode):
            os.chmod(entry, status.st_mode | stat.S_IRWXU)  # noqa: PTH101
        elif stat.S_ISREG(status.st_mode):
            os.chmod(entry, status.st_mode & 0o777 | stat.S_IRUSR)  # noqa: PTH101
            size += status.st_size
        elif not stat.S_ISLNK(status.st_mode):
            os.unlink(entry)  # noqa: PTH108
        too_deep = name.count(b"/") >= MAX_DEPTH or len(entry.path) > _MAX_PATH_BYTES
        if count > MAX_ENTRIES or size > MAX_BYTES or too_deep:
            raise LimitExceeded(
                f"the notes may hold {MAX_BYTES >> 30} GiB in {MAX_ENTRIES:,} files, {MAX_DEPTH} "
                "folders deep; this episode's were not kept"
            )

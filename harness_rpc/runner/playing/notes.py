"""The folder in which an agent keeps what it has learned."""

import os
import shutil
import stat
from pathlib import Path

from harness_rpc.errors import LimitExceeded
from harness_rpc.trees import remove_tree

MAX_BYTES = 4 << 30
MAX_ENTRIES = 100_000
MAX_DEPTH = 64


class Notes:
    """Each episode works on a copy of its own, and only one of practice gives it back."""

    def __init__(self, kept: Path) -> None:
        self._kept = kept
        self._replaced = kept.with_name(f".{kept.name}.old")
        if self._replaced.exists() and not kept.exists():  # a run was killed within `keep`
            self._replaced.rename(kept)

    def lend(self, copy: Path) -> None:
        remove_tree(copy)
        if self._kept.is_dir():
            shutil.copytree(self._kept, copy, symlinks=True)
        else:
            copy.mkdir()

    def keep(self, copy: Path) -> None:
        """Raises LimitExceeded, and leaves the notes as they were, if `copy` is too large."""
        if not copy.is_dir():  # an agent that is not isolated can take away the folder itself
            remove_tree(copy)
            copy.mkdir()
        _make_copyable(copy)
        remove_tree(self._replaced)
        if self._kept.exists():
            self._kept.rename(self._replaced)
        copy.rename(self._kept)
        remove_tree(self._replaced)


def _make_copyable(folder: Path) -> None:
    """Takes out pipes and sockets, and gives back any rights that the agent took away."""
    entries = size = 0
    pending = [(folder, 0)]
    while pending:
        path, depth = pending.pop()
        entries += 1
        if (
            entries > MAX_ENTRIES
            or size > MAX_BYTES
            or depth > MAX_DEPTH
            or len(bytes(path)) > 3000
        ):
            break
        status = path.lstat()
        if stat.S_ISDIR(status.st_mode):
            path.chmod(status.st_mode | stat.S_IRWXU)
            pending += [(path / name, depth + 1) for name in os.listdir(path)]  # noqa: PTH208
        elif stat.S_ISREG(status.st_mode):
            path.chmod(status.st_mode & 0o777 | stat.S_IRUSR)
            size += status.st_size
        elif not stat.S_ISLNK(status.st_mode):
            path.unlink()
    else:
        if size <= MAX_BYTES:
            return
    raise LimitExceeded(
        f"the notes may hold {MAX_BYTES >> 30} GiB in {MAX_ENTRIES:,} files, {MAX_DEPTH} folders "
        "deep; this episode's were not kept"
    )

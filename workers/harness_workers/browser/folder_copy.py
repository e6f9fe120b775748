"""A copy of an app's folder, for where no overlay can be mounted on it."""

import os
import shutil
import stat
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from harness_rpc.trees import remove_tree


class FolderCopy:
    """A copy of `source` at `path`. Each `restore` but the first copies only what has changed."""

    def __init__(self, source: Path, path: Path, left_out: Collection[Path]) -> None:
        self.path, self._source = path, source
        self._left_out = {str(each) for each in (path.parent, *left_out)}
        self._stamps: dict[str, tuple[int, ...]] = {}  # of each file and its copy, as it was made

    def restore(self) -> None:
        pending = [(str(self._source), self.path)]
        while pending:
            source, copy = pending.pop()
            copy.mkdir(exist_ok=True)
            copy.chmod(stat.S_IRWXU)
            originals, copies = self._entries(source), self._entries(copy)
            for name, entry in copies.items():
                if name not in originals or not self._is_current(originals[name], entry):
                    remove_tree(Path(entry))
                elif not entry.is_dir(follow_symlinks=False):
                    del originals[name]
            for name, entry in originals.items():
                if entry.is_dir(follow_symlinks=False):
                    pending.append((entry.path, copy / name))
                else:
                    self._copy(entry, copy / name)

    def _entries(self, folder: str | Path) -> dict[str, os.DirEntry[str]]:
        with suppress(PermissionError), os.scandir(folder) as entries:
            return {each.name: each for each in entries if each.path not in self._left_out}
        return {}

    def _is_current(self, original: os.DirEntry[str], copy: os.DirEntry[str]) -> bool:
        if original.is_dir(follow_symlinks=False):
            return copy.is_dir(follow_symlinks=False)
        return self._stamps.get(copy.path) == _stamp(original, copy)

    def _copy(self, original: os.DirEntry[str], copy: Path) -> None:
        with suppress(PermissionError, FileNotFoundError):
            if original.is_symlink():
                # Within the folder it must lead to the copy, and outside to the same place.
                target = Path(os.path.normpath(Path(original).parent / Path(original).readlink()))
                if target.is_relative_to(self._source):
                    inner = self.path / target.relative_to(self._source)
                    target = Path(os.path.relpath(inner, copy.parent))
                copy.symlink_to(target)
            elif original.is_file():
                shutil.copy2(original, copy)
            self._stamps[str(copy)] = _stamp(original, copy)


def _stamp(*files: os.PathLike[str]) -> tuple[int, ...]:
    statuses = map(os.lstat, files)
    return tuple(n for each in statuses for n in (each.st_ino, each.st_mtime_ns, each.st_ctime_ns))

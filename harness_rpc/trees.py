"""Lists and removes what an untrusted program left in a folder."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness_rpc.isolation import processes

_REMOVERS = 4


def walk(root: Path, skip: bytes = b"") -> Iterator[tuple[bytes, os.DirEntry[bytes]]]:
    """All below `root`, by relative path, each folder before what it holds.

    No link is followed, and no folder entered that has the name `skip` in any letter case.
    """
    top, pending = os.fsencode(root) + b"/", [b""]
    while pending:
        prefix = pending.pop()
        with os.scandir(top + prefix) as entries:
            for entry in entries:
                yield prefix + entry.name, entry
                if entry.is_dir(follow_symlinks=False) and entry.name.lower() != skip:
                    pending.append(prefix + entry.name + b"/")


def unlock_folders(path: Path) -> None:
    """Gives back the permissions that an agent took away from folders."""
    locked = ["find", str(path.absolute()), "-type", "d", "!", "-perm", "-700"]
    processes.run([*locked, "-exec", "chmod", "u+rwx", "{}", ";"], capture_output=True)


def remove_tree(path: Path) -> None:
    """Whatever stands at `path`, also if it is locked or deeper than Python's own can go."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        path.rmdir()
    except OSError:
        remove = ["rm", "-rf", "--", str(path)]
        if processes.run(remove, capture_output=True).returncode:
            unlock_folders(path)
            processes.run(remove, capture_output=True)


def remove_large_tree(path: Path) -> None:
    """Shares the work out among several processes."""
    readable = os.access(path, os.R_OK | os.X_OK)
    names = [os.fsencode(each.name) for each in path.iterdir()] if readable else []

    def remove_share(first: int) -> None:
        share = b"\0".join(names[first::_REMOVERS])
        processes.run(
            ["xargs", "-0", "rm", "-rf", "--"], input=share, cwd=path, capture_output=True
        )

    with ThreadPoolExecutor(_REMOVERS) as pool:
        list(pool.map(remove_share, range(min(_REMOVERS, len(names)))))
    remove_tree(path)

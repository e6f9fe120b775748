"""Mounts a policy's overlays. Before 0.11 bubblewrap can't, so they are mounted around it."""

import functools
import os
from collections.abc import Collection
from pathlib import Path

from harness_rpc.isolation import processes

# A sandbox has its own /dev, so the changes can be kept there. "lowerdir=." needs no escaping.
_MOUNT = """(PATH=/usr/bin:/bin; d=/dev/shm; mount -t tmpfs tmpfs $d && mkdir $d/upper $d/work &&
cd "$0" && mount -t overlay -o lowerdir=.,upperdir=$d/upper,workdir=$d/work,userxattr overlay "$0"
) && exec "$@"
"""


def mount_options(folder: Path) -> list[str]:
    """Bubblewrap's options for one overlay, less the place where it is shown."""
    if _is_built_in():
        return ["--overlay-src", str(folder), "--tmp-overlay"]
    # Within `launcher` this user is root, which the program must not take itself for.
    return ["--uid", str(os.getuid()), "--gid", str(os.getgid()), "--bind", str(folder)]


def launcher(folders: Collection[Path]) -> list[str]:
    """What must stand before bubblewrap on its command line."""
    if not folders or _is_built_in():
        return []
    mounts = [word for folder in folders for word in ("/bin/bash", "-c", _MOUNT, str(folder))]
    return ["/usr/bin/unshare", "--map-root-user", "--mount", *mounts]


@functools.cache
def _is_built_in() -> bool:
    return b"--tmp-overlay" in processes.run(["bwrap", "--help"], capture_output=True).stdout

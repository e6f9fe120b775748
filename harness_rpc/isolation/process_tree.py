"""Finds and kills everything that a program started.

Parent links alone lose a process whose parent has died, and sessions lose one that called setsid.
So each child also has a tag in its environment, which its own children inherit.

The watchdog runs this file as a script, so it imports nothing of ours.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress

import psutil

TAGS_VARIABLE = "HARNESS_LINEAGE"
_GRACE_SECONDS = 3.0


def find(
    tags: Collection[str], roots: Collection[int], known: Collection[psutil.Process] = ()
) -> set[psutil.Process]:
    """The living processes that have a tag or are `known`, and all that belongs to them.

    A process belongs to its parent and to its session's leader. `roots` are more such pids.
    """
    members = defaultdict[int, list[psutil.Process]](list)
    pending = []
    for pid in set(psutil.pids()) - {os.getpid()}:
        with suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            with process.oneshot():
                # With no memory it has ended, though init may be slow to reap it. One whose
                # first thread alone has ended shows none either.
                if not process.memory_info().vms and process.num_threads() == 1:
                    continue
                members[process.ppid()].append(process)
            members[os.getsid(pid)].append(process)
            if process in known or _has_tag(process, tags):
                pending.append(process)
    for root in roots:
        pending += members.pop(root, ())
    found = set()
    while pending:
        found.add(process := pending.pop())
        pending += members.pop(process.pid, ())
    return found


def kill(tags: Collection[str], roots: Collection[int], known: Collection[psutil.Process]) -> None:
    """Kills what `find` gives, until nothing is left."""
    # The deadline is for a process that ignores SIGKILL: another user's, or one stuck in a driver.
    deadline = time.monotonic() + _GRACE_SECONDS
    killed = set(known)
    while (found := find(tags, roots, killed)) and time.monotonic() < deadline:
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        killed |= found
        time.sleep(0.005)
    for process in killed:
        with suppress(ChildProcessError):
            os.waitpid(process.pid, os.WNOHANG)


def terminate(tags: Collection[str], roots: Collection[int]) -> None:
    """Sends SIGTERM to what `find` gives, and after a grace period kills what is left."""
    found = find(tags, roots)
    for process in found:
        with suppress(psutil.Error):
            process.terminate()
    deadline = time.monotonic() + _GRACE_SECONDS
    while found and time.monotonic() < deadline:
        time.sleep(0.05)
        found = find(tags, roots, found)
    kill(tags, roots, found)


def _has_tag(process: psutil.Process, tags: Collection[str]) -> bool:
    own = process.environ().get(TAGS_VARIABLE, "")
    return any(tag in own for tag in tags)


if __name__ == "__main__":
    duties = json.loads(sys.argv[1])
    terminate(duties["tags"], duties["roots"])
    for command in duties["cleanups"]:
        subprocess.run(command)

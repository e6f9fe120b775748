"""Holds a sandbox to its quota, by measuring what it really uses.

Control groups would need rights that most users lack, and an address-space limit would stop CUDA
and JAX, which reserve far more than they touch.
"""

import os
import stat
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from harness_rpc.isolation.policy import Policy, Quota, by_name, scratch_folders

GIB = 1 << 30
_POLL_SECONDS = 0.1
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")  # also what an empty file counts as
_THREADS_FIELD, _RESIDENT_FIELD = 17, 21  # of /proc/PID/stat, counted from after the name
_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def make_quota(
    memory_gib: float | None = None, processes: int | None = None, disk_gib: float | None = None
) -> Quota:
    """By default: half of the machine's memory, 4,096 processes and threads, and 8 GiB of disk."""
    return Quota(
        memory_gib or round(_machine_memory() / GIB / 2, 1), processes or 4096, disk_gib or 8
    )


def out_of_memory(quota: Quota) -> str:
    return f"used more than {quota.memory_gib:g} GiB of memory (max_memory_gib)"


def _machine_memory() -> int:
    """The bytes of memory that this machine has or, in a container, that it may use."""
    sizes = [os.sysconf("SC_PHYS_PAGES") * _PAGE_BYTES]
    for name in _CGROUP_LIMITS:
        with suppress(OSError, ValueError):
            sizes.append(int(Path(name).read_text()))
    return min(sizes)


class QuotaMonitor:
    """Measures sandboxes ten times a second, and calls `kill` once they are past their quota.

    `pids` gives the first process of each sandbox that shares the quota.

    Attributes:
        exceeded: Which limit was passed, as the end of a sentence about the child.
    """

    def __init__(
        self,
        pids: Callable[[], Iterable[int]],
        policy: Policy,
        quota: Quota,
        kill: Callable[[], None],
    ) -> None:
        self.exceeded: str | None = None
        self._pids, self._quota, self._kill = pids, quota, kill
        self._folders = list(by_name(policy.writable).values())
        self._started, self._free = time.time() - 1, self._free_bytes()
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._watch, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Measures once more, so that a child which was quick gains nothing by it."""
        self._done.set()
        self._thread.join()
        self.measure()

    def measure(self) -> None:
        """Brings `exceeded` up to date."""
        if not self.exceeded and (exceeded := self._check()):
            self.exceeded = exceeded

    def _watch(self) -> None:
        pause = _POLL_SECONDS
        while not self._done.wait(pause):
            started = time.thread_time()
            self.measure()
            if self.exceeded:
                self._kill()
                return
            pause = max(_POLL_SECONDS, 10 * (time.thread_time() - started))

    def _check(self) -> str | None:
        quota, roots = self._quota, [Path(f"/proc/{pid}/root") for pid in self._pids()]
        roots = list(filter(self._is_up, roots))
        processes = dict(each for root in roots for each in self._processes(root))
        scratch = sum(map(self._scratch_bytes, roots))
        if sum(int(fields[_THREADS_FIELD]) for fields in processes.values()) > quota.processes:
            return f"ran more than {quota.processes} processes and threads (max_processes)"
        # Each exact measure is slow, so it is taken only once a quick upper bound is too high.
        room = quota.disk_gib * GIB - scratch
        if self._free - self._free_bytes() >= room and self._written_bytes(processes) >= room:
            return f"wrote more than {quota.disk_gib:g} GiB (max_disk_gib)"
        resident = {each: int(f[_RESIDENT_FIELD]) * _PAGE_BYTES for each, f in processes.items()}
        limit = quota.memory_gib * GIB
        if scratch + sum(resident.values()) > limit and _memory_bytes(resident, scratch) > limit:
            return out_of_memory(quota)
        return None

    def _is_up(self, root: Path) -> bool:
        """Until bubblewrap has built the sandbox, its root is still this machine's."""
        with suppress(OSError):
            return (root / "proc/1/ns/pid").samefile(root.parent / "ns/pid")
        return False

    def _processes(self, root: Path) -> Iterator[tuple[Path, list[bytes]]]:
        with suppress(OSError):  # the sandbox has ended
            for folder in (root / "proc").iterdir():
                if folder.name.isdecimal():
                    with suppress(OSError):
                        if fields := (folder / "stat").read_bytes().rpartition(b")")[2].split():
                            yield folder, fields

    def _scratch_bytes(self, root: Path) -> int:
        """What the sandbox's own file systems hold. They are in memory."""
        used = {}
        for name in (*scratch_folders(), "/dev"):
            with suppress(OSError):
                usage = os.statvfs(folder := f"{root}{name}")
                blocks = usage.f_blocks - usage.f_bfree + usage.f_files - usage.f_ffree
                used[Path(folder).stat().st_dev] = blocks * _PAGE_BYTES
        return sum(used.values())

    def _disks(self) -> list[Path]:
        """A folder on each file system to which the child can write."""
        return self._folders

    def _free_bytes(self) -> int:
        free = {}
        for folder in self._disks():
            with suppress(OSError):
                usage = os.statvfs(folder)
                free[usage.f_fsid] = usage.f_bfree * usage.f_frsize + usage.f_ffree * _PAGE_BYTES
        return sum(free.values())

    def _written_bytes(self, processes: dict[Path, list[bytes]]) -> int:
        """The size of the files changed since the start, with deleted ones that are open."""
        sizes, pending = {}, [*self._folders, *(folder / "fd" for folder in processes)]
        disks = {folder.stat().st_dev for folder in self._folders}
        while pending:
            with suppress(OSError), os.scandir(folder := pending.pop()) as entries:
                is_open = folder.parent in processes
                for entry in entries:
                    with suppress(OSError):
                        file = entry.stat(follow_symlinks=is_open)
                        counts = not is_open or (not file.st_nlink and file.st_dev in disks)
                        if counts and file.st_ctime >= self._started:
                            sizes[file.st_dev, file.st_ino] = max(512 * file.st_blocks, _PAGE_BYTES)
                        if stat.S_ISDIR(file.st_mode) and not is_open:
                            pending.append(Path(entry))
        return sum(sizes.values())


def _memory_bytes(resident: dict[Path, int], scratch: int) -> int:
    """Counts a shared page once, and a mapped file not at all: the kernel can drop that."""
    private = shared = 0
    for folder, size in resident.items():
        try:
            lines = (folder / "smaps_rollup").read_text().splitlines()[1:]
        except PermissionError:
            private += size
        except OSError:
            continue  # it has ended
        else:
            sizes = {name: 1024 * int(count) for name, count, _ in map(str.split, lines)}
            private += sizes.get("Pss_Anon:", size) + sizes.get("SwapPss:", 0)
            shared += sizes.get("Pss_Shmem:", 0)
    return private + max(shared, scratch)

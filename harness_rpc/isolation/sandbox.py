"""Holds a program to a policy with bubblewrap.

Beside what the policy names, it gets its own processes, shared memory, /dev, /tmp and /run, and no
capabilities.
"""

import functools
import json
import os
import select
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from harness_rpc.errors import LaunchError
from harness_rpc.isolation import processes
from harness_rpc.isolation.policy import Policy, by_name, private_paths, scratch_folders

_NAMESPACES = ("--unshare-all", "--unshare-user", "--new-session", "--cap-drop", "ALL")
_GPU_DEVICES = ("nvidia*", "dri", "kfd", "dxg", "accel")


@functools.cache
def problem() -> str | None:
    """Why bubblewrap can't be used here, with the remedy, or None if it works."""
    if shutil.which("bwrap") is None:
        return "bubblewrap is not installed: run sudo apt-get install bubblewrap"
    try:
        probe = Sandbox(["/bin/sh", "-c", ":"], Policy(), **processes.CAPTURE)
        output = probe.process.communicate()[0]
        probe.stop()
        if probe.process.returncode:
            raise failure(output)
    except LaunchError as error:
        return f"{error}; allow unprivileged user namespaces"
    return None


def failure(output: bytes | None) -> LaunchError:
    """The error for what bubblewrap printed as it gave up."""
    cause = " ".join((output or b"").decode(errors="replace").split()) or "see the log"
    return LaunchError(f"bubblewrap can't build the sandbox: {cause}")


class Sandbox:
    """A running program that is held to a policy. `options` are those of `subprocess.Popen`.

    Attributes:
        process: Bubblewrap, whose streams and exit status are the program's.
        pid: The first process within. When it ends, the kernel kills all the others.
    """

    def __init__(self, argv: processes.Argv, policy: Policy, **options: Any) -> None:
        read_fd, write_fd = os.pipe()
        # By its full path, as the policy may have another PATH.
        line = [shutil.which("bwrap") or "bwrap", "--info-fd", str(write_fd), *_options(policy)]
        with os.fdopen(read_fd, "rb") as info:
            try:
                self.process = processes.spawn(
                    [*line, "--", *argv], env=policy.variables, pass_fds=[write_fd], **options
                )
            finally:
                os.close(write_fd)
            if not (said := info.read()):
                raise failure(self.process.communicate()[0])
        self.pid: int = json.loads(said)["child-pid"]
        self._pidfd: int | None = None
        with suppress(ProcessLookupError):
            self._pidfd = os.pidfd_open(self.pid)

    def stop(self, grace: float = 0) -> None:
        """Kills all that runs within. With a `grace`, in seconds, the program is asked first."""
        if grace and self.process.poll() is None:
            import psutil

            with suppress(psutil.Error, subprocess.TimeoutExpired):
                for program in psutil.Process(self.pid).children():
                    program.terminate()
                self.process.wait(grace)
        self.kill()
        self.process.wait()
        if self._pidfd is not None:
            poller = select.poll()
            poller.register(self._pidfd, select.POLLIN)
            poller.poll()
            # If it outlived bubblewrap and this process adopts orphans, it is ours to reap.
            with suppress(ChildProcessError):
                os.waitid(os.P_PIDFD, self._pidfd, os.WEXITED)
            os.close(self._pidfd)
            self._pidfd = None

    def kill(self) -> None:
        """As `stop`, without waiting. `stop` must still be called."""
        if self._pidfd is not None:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._pidfd, signal.SIGKILL)


def _options(policy: Policy) -> list[str]:
    """The one place that turns a policy into bubblewrap's command line."""
    readable, writable = by_name(policy.readable), by_name(policy.writable)
    if policy.network:
        readable |= by_name([Path("/etc/resolv.conf").resolve()])  # often a link into /run
    mounts = {scratch: ["--tmpfs"] for scratch in scratch_folders()}
    mounts |= {name: ["--ro-bind-try", str(source)] for name, source in readable.items()}
    mounts |= {Path("/dev"): ["--dev"], Path("/proc"): ["--proc"]}
    # Root could change the kernel's settings with no capability at all.
    mounts |= {Path(name): ["--ro-bind-try", name] for name in ("/proc/sys", "/proc/sysrq-trigger")}
    for pattern in _GPU_DEVICES if policy.gpus else ():
        mounts |= {device: ["--dev-bind", str(device)] for device in Path("/dev").glob(pattern)}
    mounts |= {name: ["--bind", str(source)] for name, source in writable.items()}

    shown, emptied = readable | writable, []
    hidden = {Path(path).resolve() for path in policy.hidden if os.path.exists(path)}  # noqa: PTH110
    if policy.hide_private:
        hidden |= set(private_paths()) - set(shown.values())
    for secret in hidden:
        # One folder may show in several places, as /lib does where it is a link to /usr/lib.
        for name, source in shown.items():
            if f"{secret}/".startswith(f"{source}/".replace("//", "/")):
                place = name / secret.relative_to(source)
                # A library takes an empty file for no login, but fails on an unreadable one.
                mounts[place] = ["--tmpfs"] if secret.is_dir() else ["--dev-bind", os.devnull]
                emptied += [place] if secret.is_dir() else []
    mounts.setdefault(Path(policy.cwd), ["--dir"])

    line = [*_NAMESPACES, *(["--share-net"] if policy.network else [])]
    if policy.uid is not None:
        line += ["--uid", str(policy.uid), "--gid", str(policy.uid)]
    for name in sorted(mounts):
        line += [*mounts[name], str(name)]
    for name in dict.fromkeys(emptied):
        line += ["--remount-ro", str(name)]
    return [*line, "--chdir", os.fspath(policy.cwd)]

"""A Ray cluster on loopback. Start one only within `enclosure`: Ray listens on every interface."""

import os
import secrets
import subprocess
import sys
from pathlib import Path

from benchmarks.enclosure import ENCLOSED
from harness_rpc.isolation import processes

ADDRESS = "127.0.0.1:6379"
# Ray would take half a minute to notice a lost node.
_SETTINGS = {"RAY_health_check_initial_delay_ms": "0", "RAY_health_check_period_ms": "1000"}


class Node:
    """It has a home of its own, and sees nothing in the folders `unseen`."""

    def __init__(self, name: str, *flags: str, unseen: tuple[Path, ...] = ()) -> None:
        if os.environ.get(ENCLOSED) != "1":
            raise RuntimeError("a cluster for tests belongs in a network namespace of its own")
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
        self.home = Path.home() / name
        self.home.mkdir()
        role = ["--head", "--include-dashboard=false"] if name == "head" else ["--address", ADDRESS]
        hide = "".join(f"mount -t tmpfs none '{folder}' && " for folder in unseen)
        self._process = processes.spawn(
            [
                *("unshare", "--mount", "sh", "-c", f'{hide}exec "$@"', "sh"),
                *(Path(sys.executable).with_name("ray"), "start", "--block", *role, *flags),
                *("--node-ip-address=127.0.0.1", "--object-store-memory=200000000"),
            ],
            cwd=self.home,
            env=os.environ
            | _SETTINGS
            | {"HARNESS_HOME": str(self.home), "NODE": name, "PYTHONUNBUFFERED": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )

    def wait(self) -> "Node":
        said = []
        for line in self._process.stdout:
            if b"Ray runtime started" in line:
                return self
            said.append(line.decode())
        raise RuntimeError("".join(said))

    def kill(self) -> None:
        """With all that runs on it, as a power cut would."""
        processes.stop(self._process, grace=0)

"""A machine within this one: loopback alone, and processes and shared memory of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.children import ROOT

ENCLOSED = "HARNESS_ENCLOSED"
# Not bubblewrap: under the /proc that it mounts, an agent's own sandbox could not start.
_UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child"]
_PREPARE = 'PATH="$PATH:/usr/sbin" ip link set lo up && mount -t tmpfs shm /dev/shm && "$@"; exit'


def run_enclosed(module: str, *arguments: object, seconds: float) -> str:
    """Runs a module in a new home, and gives what it printed. Nothing outlives it."""
    # A short name, as Ray's sockets lie deep under it. Not in /tmp, which no isolated agent sees.
    with tempfile.TemporaryDirectory(
        prefix="h", dir="/var/tmp", ignore_cleanup_errors=True
    ) as home:
        Path(home, "tmp").mkdir()
        variables = {name: value for name, value in os.environ.items() if "RAY_" not in name} | {
            # No index can be reached, so uv makes do with what it has fetched before.
            "UV_OFFLINE": "1",
            "XDG_CACHE_HOME": os.environ.get("XDG_CACHE_HOME", str(Path.home() / ".cache")),
            "XDG_CONFIG_HOME": os.environ.get("XDG_CONFIG_HOME", str(Path.home() / ".config")),
            ENCLOSED: "1",
            "HOME": home,
            "HARNESS_HOME": f"{home}/harness",
            "TMPDIR": f"{home}/tmp",
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
        }
        command = [sys.executable, "-m", module, *map(str, arguments)]
        return subprocess.run(
            [*_UNSHARE, "sh", "-c", _PREPARE, "sh", *command],
            cwd=ROOT,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            text=True,
            timeout=seconds,
            check=True,
        ).stdout

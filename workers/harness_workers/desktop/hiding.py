"""What a private desktop's programs must not see, even within /usr, /opt or `readable`."""

import json
import os
import sys
from collections.abc import Iterable
from pathlib import Path

import harness_rpc
from harness_rpc.isolation import sandbox

# Hiding / or /usr, were the worker started there, would leave nothing to run.
_NEEDED = [Path(name) for name in ("/usr/bin", "/usr/lib", "/usr/share", "/etc")]


def secret_paths(readable: Iterable[str]) -> list[Path]:
    """A path that is itself listed as readable is shown, less the secrets within it."""
    names = [
        Path(__file__).parents[1],
        Path(harness_rpc.__file__).parent,
        Path.cwd(),
        Path.home(),
        os.environ.get("HARNESS_HOME"),
        *json.loads(os.environ.get("HARNESS_HIDDEN", "[]")),
        *(folder for folder in sys.path if Path(folder, "package.toml").is_file()),
    ]
    paths = {Path(name).resolve() for name in names if name}
    paths -= {Path(name).resolve() for name in readable}
    spared = {path for path in paths if any(each.is_relative_to(path) for each in _NEEDED)}
    return [*sorted(paths - spared), *sandbox.system_secrets()]

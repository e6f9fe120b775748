"""Caches the bytecode of an isolated agent's libraries, which it can't write itself.

uv installs none, and to compile a large library anew would cost each episode seconds.
"""

import compileall
import os
import sys
from pathlib import Path


def list_uncached(listing: int) -> None:
    """In the sandbox, once the agent is imported."""
    for module in list(sys.modules.values()):
        spec = vars(module).get("__spec__") if isinstance(module, type(sys)) else None
        if spec and spec.cached and spec.origin and not Path(spec.cached).exists():
            os.write(listing, os.fsencode(spec.origin) + b"\0")


def compile_listed(listing: int) -> None:
    """Outside it. The agent wrote the list, so only what is installed in this Python counts."""
    libraries = Path(sys.prefix).resolve()
    for name in os.pread(listing, 1 << 24, 0).split(b"\0"):
        file = Path(os.path.realpath(os.fsdecode(name)))
        if not sys.dont_write_bytecode and file.is_relative_to(libraries):
            compileall.compile_file(file, quiet=2)

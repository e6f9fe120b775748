"""What an app gets of this machine without asking: installed software, and a few variables."""

import os
import site
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from harness_rpc.isolation.policy import SYSTEM, scratch_folders

_VARIABLES = (
    *("PATH", "LANG", "LANGUAGE", "LC_*", "TZ", "USER", "LOGNAME", "LD_LIBRARY_PATH"),
    *("PYTHON*", "VIRTUAL_ENV", "CONDA_PREFIX", "NODE_PATH", "GEM_HOME", "GEM_PATH", "JAVA_HOME"),
    *("CUDA_*", "*_NUM_THREADS"),
)
_SEARCH_PATHS = ("LD_LIBRARY_PATH", "PYTHONPATH", "NODE_PATH", "GEM_HOME", "GEM_PATH", "JAVA_HOME")


def inherited_variables(named: Sequence[str]) -> dict[str, str]:
    """Those of this process's variables that are `named`, or that every program needs."""
    patterns = (*_VARIABLES, *named)
    return {k: v for k, v in os.environ.items() if any(fnmatchcase(k, p) for p in patterns)}


def software(program: Path, variables: Mapping[str, str]) -> list[Path]:
    """The system, the worker's Python, and the installations of `program` and of all on PATH."""
    folders = [*map(Path, variables.get("PATH", "").split(os.pathsep))]
    folders += [program.parent, program.resolve().parent]
    found = [*folders, *(each.parent for each in folders if each.name in ("bin", "sbin", "shims"))]
    found += map(Path, (sys.prefix, sys.base_prefix, site.getusersitepackages(), *sys.path))
    for name in _SEARCH_PATHS:
        found += map(Path, variables.get(name, "").split(os.pathsep))
    found += _editable_installs(program.parent.parent)
    too_wide = {Path.home(), *Path.home().parents, *scratch_folders()}
    found = [each for each in found if each.is_absolute() and each not in too_wide]
    return outermost([*map(Path, (*SYSTEM, "/sys")), program.resolve(), *found])


def outermost(paths: Iterable[Path]) -> list[Path]:
    """Those that exist and lie within no other, as each costs every episode a mount."""
    real = {each for path in paths if os.path.exists(path) for each in (path, path.resolve())}  # noqa: PTH110
    return [path for path in real if real.isdisjoint(path.parents)]


def _editable_installs(prefix: Path) -> Iterator[Path]:
    for file in prefix.glob("lib/python*/site-packages/*.pth"):
        lines = file.read_text(errors="replace").splitlines()
        yield from (Path(line) for line in lines if line.startswith("/"))

"""Where the software lies that an isolated agent may read: the system, Python and libraries."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Sequence
from importlib.machinery import all_suffixes
from pathlib import Path

from harness_rpc.isolation.policy import SYSTEM
from harness_rpc.runner.planning.agent_forms import AgentCode

_MORE_SYSTEM = ("/sys", "/nix/store", "/gnu/store", "/opt/rocm", "/opt/nvidia", "/opt/cuda")
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH")
_ROOT_CERTIFICATES = (
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "REQUESTS_CA_BUNDLE",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
)
_PREFIX_PARTS = ("bin", "lib", "lib64", "include", "share", "pyvenv.cfg")
_SYSTEM_NAMES = {"bin", "sbin", "lib", "lib64", "local", "share"}


def installed_software(projects: Sequence[Path], code: AgentCode) -> Iterator[Path]:
    """Never the whole of one of `projects`, the folders in which the user works."""

    def holds_a_project(path: Path) -> bool:
        return any(each.is_relative_to(path.resolve()) for each in (*projects, Path.home()))

    yield from filter(Path.exists, map(Path, (*SYSTEM, *_MORE_SYSTEM)))
    prefixes = [Path(sys.prefix), Path(sys.base_prefix), *_program_prefixes(code)]
    for prefix in prefixes:
        parts = [prefix / name for name in _PREFIX_PARTS] if holds_a_project(prefix) else [prefix]
        yield from filter(Path.exists, parts)
    for name in (*_SEARCH_PATHS, *_ROOT_CERTIFICATES):
        for path in map(Path, os.environ.get(name, "").split(os.pathsep)):
            if path.is_absolute() and os.path.exists(path) and not holds_a_project(path):  # noqa: PTH110
                yield path
    for path in (Path(each).absolute() for each in sys.path if os.path.exists(each)):  # noqa: PTH110
        if not holds_a_project(path) and not any(map(path.is_relative_to, prefixes)):
            yield from _importable(path)
    # setuptools maps an editable library's names to folders, in place of extending the path.
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            for place in getattr(module, "MAPPING", {}).values():
                yield from filter(Path.exists, [Path(place), Path(f"{place}.py")])
    if code.form == "command":
        names = ("node_modules", "package.json")
        yield from filter(Path.exists, (Path(code.folder, name) for name in names))


def is_in_system(project: Path) -> bool:
    """Whether a project lies among the system's files, as /usr/src/app does in many images."""
    return any(map(project.parent.is_relative_to, SYSTEM)) and project.name not in _SYSTEM_NAMES


def _importable(entry: Path) -> list[Path]:
    """Of an entry of `sys.path`: all of it if pip installed there, and else its code alone."""
    if not entry.is_dir() or any(entry.glob("*.dist-info")):
        return [entry]
    return [
        each
        for each in entry.glob("*")
        if each.name.endswith(tuple(all_suffixes())) or os.path.isfile(each / "__init__.py")  # noqa: PTH113
    ]


def _program_prefixes(code: AgentCode) -> Iterator[Path]:
    """Where a command's programs are installed, as Node under ~/.nvm or Ruby under ~/.rbenv."""
    for word in shlex.split(code.words[0]) if code.form == "command" else ():
        if "/" not in word and (program := shutil.which(word)):
            for folder in (Path(program).absolute().parent, Path(program).resolve().parent):
                has_libraries = any((folder.parent / name).is_dir() for name in ("lib", "libexec"))
                if has_libraries and folder.parent not in (Path("/"), Path.home() / ".local"):
                    yield folder.parent

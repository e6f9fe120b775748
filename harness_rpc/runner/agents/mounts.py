"""What an isolated agent sees of the machine's files.

It reads all that its user can, less the bench's packages, the built-in workers, their histories,
the runs and the user's keys. Out of a hidden package it keeps its own code: what it names, and what
that imports, up to any module that the worker uses too. This runs in the agent's Python, whose
paths only it knows.
"""

import glob
import sys
from collections.abc import Iterable, Iterator, Sequence
from importlib.util import cache_from_source, find_spec
from pathlib import Path
from typing import NamedTuple

from harness_rpc.isolation.policy import Policy, repositories, scratch_folders
from harness_rpc.runner.agents.imports import imported_by, module_files
from harness_rpc.runner.planning.agent_forms import AgentCode


class HiddenPaths(NamedTuple):
    """What the run asks for. All paths are absolute."""

    packages: Sequence[str]  # the folders of the bench's package and of those it depends on
    modules: Sequence[str]  # of the worker's factory and of the hooks
    own_bench: bool  # the agent is the bench's reference agent, whose code is the package
    hidden: Sequence[str]
    readable: Sequence[str]
    writable: Sequence[str]


class MountPolicy:
    """What an agent may read. The longest path that leads to a file decides whether it is seen."""

    def __init__(self, secrets: HiddenPaths, code: AgentCode) -> None:
        self._seen = {Path("/"): True} | dict.fromkeys(scratch_folders(), False)
        self._writable = _real(secrets.writable)
        packages, folder = _real(secrets.packages), Path(code.folder).resolve()
        self._packages = [path for path in packages if path not in scratch_folders()]
        built_in = list(_places("harness_workers"))
        search = [folder, *packages, *_real(filter(None, sys.path))]
        search += [place.parent for place in built_in]
        graders = [*packages, *built_in, *_installed(secrets.modules, packages)]

        hidden = [*graders, *_real(secrets.hidden), *repositories(graders)]
        if sys.pycache_prefix:
            hidden += _real(f"{sys.pycache_prefix}{path}" for path in graders)
        hidden += _real(file for path in hidden for file in _bytecode(path))
        self._seen |= dict.fromkeys(hidden, False)
        barred = set[Path]()
        if secrets.own_bench:
            self._seen |= dict.fromkeys(packages, True)
        else:
            barred = _workers_code(secrets.modules, search, graders)

        # Where the agent works may lie in /tmp, and so may its Python, or even in the package.
        scripts = [Path(file).parent.resolve() for file in code.files]
        self._show(path for path in (Path.cwd(), folder, *scripts) if not _within(path, graders))
        for path in _real([sys.prefix, sys.base_prefix, *filter(None, sys.path)]):
            if not (_within(path, graders) and any(file.is_relative_to(path) for file in barred)):
                self._show([path])
        self._show(_places("harness_rpc"))
        self._show_own_code(code, packages, [*scripts, *search], barred)
        self._seen |= dict.fromkeys(_real(secrets.readable), True)
        self._readable, self._hidden = self._changes(True), self._changes(False)

    def sees(self, path: Path) -> bool:
        return next(self._seen[each] for each in (path, *path.parents) if each in self._seen)

    def policy(self, cwd: Path, writable: Iterable[str]) -> Policy:
        return Policy(
            readable={str(path): path for path in self._readable},
            writable={str(path): path for path in (*self._writable, *writable)},
            # Also in /tmp, where what the agent wrote beside its code would vanish without a word.
            hidden=[*self._hidden, *self._packages_around(cwd)],
            hide_private=False,  # `HiddenPaths.hidden` has them
            network=True,
            cwd=cwd,
            gpus=True,
        )

    def _packages_around(self, cwd: Path) -> list[Path]:
        return [
            path for path in self._packages if cwd.is_relative_to(path) and not self._seen[path]
        ]

    def _changes(self, seen: bool) -> list[Path]:
        """Those where it changes to being seen, or to not being seen."""
        return [
            path
            for path, verdict in self._seen.items()
            if verdict == seen
            and path not in scratch_folders()
            and (path == path.parent or self.sees(path.parent) != seen)
        ]

    def _show(self, paths: Iterable[Path]) -> None:
        for path in paths:
            # A hidden link needs its name back, and its target.
            for name in (path.parent.resolve() / path.name, path.resolve()):
                self._seen.setdefault(name, True)

    def _show_own_code(
        self, code: AgentCode, packages: list[Path], search: list[Path], barred: set[Path]
    ) -> None:
        named = [file for name in code.modules for file in module_files(name, search)]
        # A command such as `cat grader.py` names the worker's code, but is not made of it.
        named += [file for file in map(Path, code.files) if file.resolve() not in barred]
        skills = [package / "skills" for package in packages if (package / "skills").is_dir()]
        own, libraries = [Path(code.folder).resolve(), *packages], _real([sys.prefix])
        starts = [*named, *(file for each in skills for file in each.rglob("*.py"))]

        def wanted(file: Path) -> bool:
            near = _within(file, own) and not _within(file, libraries)
            return file.resolve() not in barred and (near or not self.sees(file.resolve()))

        self._show(imported_by(starts, search, wanted))
        self._show(skills)
        # An agent with a folder of its own in the package keeps its data too.
        for package in packages:
            for file in named:
                if file.parent.is_relative_to(package) and file.parent != package:
                    home = package / file.relative_to(package).parts[0]
                    if home.name != "benches" and not any(f.is_relative_to(home) for f in barred):
                        self._show([home])


def _real(paths: Iterable[str | Path]) -> list[Path]:
    return [Path(path).resolve() for path in paths]


def _within(path: Path, folders: Iterable[Path]) -> bool:
    return any(map(path.is_relative_to, folders))


def _workers_code(modules: Sequence[str], search: list[Path], graders: list[Path]) -> set[Path]:
    """Less the `__init__.py` above its modules, which an agent beside them needs too."""
    files = [file for name in modules for file in module_files(name, search)]
    above = [file for name in modules for file in module_files(name.rpartition(".")[0], search)]
    found = imported_by(files, search, lambda file: _within(file, graders))
    return set(_real(found.difference(above)))


def _places(name: str) -> list[Path]:
    """Where this Python has a top-level module."""
    spec = find_spec(name)
    if spec is None or not (spec.submodule_search_locations or spec.has_location):
        return []
    return _real(spec.submodule_search_locations or [str(spec.origin)])


def _installed(modules: Sequence[str], packages: list[Path]) -> Iterator[Path]:
    """A bench's worker may come from its Python and not from its folder."""
    for top in {name.partition(".")[0] for name in modules} - {"harness_rpc"}:
        if top not in sys.stdlib_module_names and not any(module_files(top, packages)):
            yield from _places(top)


def _bytecode(source: Path) -> Iterator[Path]:
    """A hidden module's constants can be read in its caches too."""
    if source.suffix == ".py":
        folder = Path(cache_from_source(str(source))).parent
        yield from folder.glob(f"{glob.escape(source.stem)}.*.pyc")

"""Builds a bench's environment with uv, and proves it before anyone can use it."""

import json
import os
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

from uv import find_uv_bin

from harness_rpc.errors import ConfigError
from harness_rpc.packages.contents import copy_package
from harness_rpc.packages.credentials import one_line
from harness_rpc.packages.recipe import DISTRIBUTION, RECORD, Recipe, own_folders
from harness_rpc.packages.scratch import announce, locked_scratch, prune

PROOF_SECONDS = 600
UNUSED_SECONDS = 30 * 86_400  # after which an environment goes, when another is built
_SERVING_IMPORTS = ("grpc", "numpy", "harness_rpc.v1.worker_pb2")
_QUERY = "import sys, sysconfig; print(sys.version_info >= (3, 11), sysconfig.get_path('purelib'))"
_PROOF = """
import importlib, pathlib, sys
progress, folder, *modules = sys.argv[1:]
sys.path.insert(0, folder)
for module in modules:
    pathlib.Path(progress).write_text(module, "utf-8")
    importlib.import_module(module)
pathlib.Path(progress).write_text("")
"""
_INVENTORY = """
import importlib.metadata as m, json, platform
print(json.dumps([platform.python_version(), {d.name: d.version for d in m.distributions()}]))
"""


def build(recipe: Recipe, env: dict[str, str]) -> None:
    """The environment appears whole, by one rename. A second builder waits, then finds it."""
    with locked_scratch(recipe.folder.parent, recipe.folder.name) as scratch:
        if recipe.is_built():
            return
        announce(f"Building the environment of {recipe.bench.name}: {recipe}")
        folder = scratch / "environment"
        python = str(folder / "bin/python")
        create = ("venv", "--relocatable", "--no-project", f"--python={recipe.request}")
        _uv(recipe, "python", scratch, *create, str(folder))
        new_enough, site_packages = _ask(python, _QUERY).split(" ", 1)
        if new_enough != "True":
            raise _error(recipe, "python", f'{recipe.request!r} is too old; use "3.11" or later')
        _install_requirements(recipe, scratch, python)
        _copy_own_code(Path(site_packages))
        _prove(recipe, scratch, python, env)
        version, packages = json.loads(_ask(python, _INVENTORY))
        (folder / RECORD).write_text(json.dumps({"python": version, "packages": packages}))
        if recipe.folder.exists():
            recipe.folder.rename(scratch / "broken")
        folder.rename(recipe.folder)
        prune(scratch, UNUSED_SECONDS)


def python_search_path() -> str:
    """PATH with pyenv's versions, newest first, for its shims: those run only the active one."""
    roots = {Path(os.environ.get("PYENV_ROOT") or Path("~/.pyenv").expanduser())}
    entries = []
    for entry in map(Path, os.get_exec_path()):
        if entry.name == "shims" and entry.parent.name.endswith("pyenv"):
            roots.add(entry.parent)
        if entry not in (root / "shims" for root in roots):
            entries.append(str(entry))
    versions = {
        (int(match[1]), int(match[2])): str(folder / "bin")
        for root in sorted(roots)
        for folder in root.glob("versions/*")
        if (match := re.fullmatch(r"3\.(\d\d)\.(\d+)", folder.name))
    }
    return os.pathsep.join([*entries, *(versions[key] for key in sorted(versions, reverse=True))])


def _install_requirements(recipe: Recipe, scratch: Path, python: str) -> None:
    lines = list(recipe.requirements)
    for index, path in enumerate(recipe.local):
        if path.is_dir():  # from a copy: building would litter the package and change its hash
            copy_package(path, scratch / f"local-{index}", str(path))
            path = scratch / f"local-{index}"
        lines.append(path.as_uri())
    # Should a requirement depend on us, no index may answer with a stranger's package.
    (overrides := scratch / "overrides.txt").write_text(f"{DISTRIBUTION}; sys_platform == 'never'")
    only = f"--overrides={overrides.as_uri()}"  # uv would split a path at its spaces
    command = ("pip", "install", f"--python={python}", only, "-r", "-")
    _uv(recipe, "requirements", scratch, *command, stdin="\n".join(lines))


def _copy_own_code(site_packages: Path) -> None:
    for source in own_folders():
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(source, site_packages / source.name, ignore=skipped)
    version = metadata.version(DISTRIBUTION)
    info = site_packages / f"harness_rpc-{version}.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {DISTRIBUTION}\nVersion: {version}\n"
    )


def _prove(recipe: Recipe, scratch: Path, python: str, env: dict[str, str]) -> None:
    progress = scratch / "progress"
    progress.write_text("site")
    modules = [*_SERVING_IMPORTS, *recipe.bench.environment.imports]
    try:
        done = subprocess.run(
            [python, "-P", "-c", _PROOF, progress, recipe.bench.folder, *modules],
            cwd=scratch,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=PROOF_SECONDS,
        )
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
    except subprocess.TimeoutExpired:
        cause = f"it took over {PROOF_SECONDS} s"
    if module := progress.read_text("utf-8"):
        raise _error(recipe, "imports", f"`import {module}` fails in {recipe}: {one_line(cause)}")


def _uv(recipe: Recipe, key: str, scratch: Path, *arguments: str, stdin: str = "") -> None:
    """Paths in the user's UV_ variables start at the current folder, whose project is left out."""
    done = subprocess.run(
        [find_uv_bin(), "--quiet", "--color=never", f"--project={scratch}", *arguments],
        env=os.environ | {"PATH": python_search_path()},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise _error(recipe, key, one_line(done.stderr) or f"uv ended with code {done.returncode}")


def _ask(python: str, code: str) -> str:
    return subprocess.check_output([python, "-I", "-c", code], text=True).strip()


def _error(recipe: Recipe, key: str, cause: str) -> ConfigError:
    return ConfigError(f"{recipe.bench.file}: environment.{key}: {cause}")

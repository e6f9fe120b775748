"""Builds a bench's environment with uv, and checks its imports before anyone can use it."""

import json
import os
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

from uv import find_uv_bin

from harness_rpc.errors import ConfigError
from harness_rpc.isolation import processes
from harness_rpc.packages.contents import copy_package
from harness_rpc.packages.credentials import one_line
from harness_rpc.packages.recipe import DISTRIBUTION, INVENTORY_FILE, Recipe, own_folders
from harness_rpc.packages.scratch import announce, locked_scratch, prune

IMPORT_CHECK_SECONDS = 600
UNUSED_SECONDS = 30 * 86_400  # each build deletes the environments unused for this long
_SERVING_IMPORTS = ("grpc", "numpy", "harness_rpc.v1.worker_pb2")
_QUERY = "import sys, sysconfig; print(sys.version_info >= (3, 11), sysconfig.get_path('purelib'))"
_IMPORT_CHECK = """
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
    """Builds in a scratch folder and renames it into place. Concurrent builds take turns."""
    with locked_scratch(recipe.folder.parent, recipe.folder.name) as scratch:
        if recipe.is_built():
            return
        announce(f"Building the environment of {recipe.bench.name}: {recipe}")
        folder = scratch / "environment"
        python = str(folder / "bin/python")
        create = ("venv", "--relocatable", "--no-project", f"--python={recipe.python_request}")
        _uv(recipe, "python", scratch, *create, str(folder))
        new_enough, site_packages = _output_of(python, _QUERY).split(" ", 1)
        if new_enough != "True":
            raise _error(
                recipe, "python", f'{recipe.python_request!r} is too old; use "3.11" or later'
            )
        _install_requirements(recipe, scratch, python)
        _copy_own_code(Path(site_packages))
        _check_imports(recipe, scratch, python, env)
        version, packages = json.loads(_output_of(python, _INVENTORY))
        (folder / INVENTORY_FILE).write_text(json.dumps({"python": version, "packages": packages}))
        if recipe.folder.exists():
            recipe.folder.rename(scratch / "broken")
        folder.rename(recipe.folder)
        prune(scratch, UNUSED_SECONDS)


def python_search_path() -> str:
    """PATH with pyenv's shims, which run only the active version, replaced by all its versions."""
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
        if path.is_dir():  # build a copy, as build files would change the package's hash
            copy_package(path, scratch / f"local-{index}", str(path))
            path = scratch / f"local-{index}"
        lines.append(path.as_uri())
    # If a requirement depends on harness-rpc, never fetch a package of that name from an index.
    (overrides := scratch / "overrides.txt").write_text(f"{DISTRIBUTION}; sys_platform == 'never'")
    override = f"--overrides={overrides.as_uri()}"  # uv would split a path at its spaces
    command = ("pip", "install", f"--python={python}", override, "-r", "-")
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


def _check_imports(recipe: Recipe, scratch: Path, python: str, env: dict[str, str]) -> None:
    progress = scratch / "progress"
    progress.write_text("site")
    modules = [*_SERVING_IMPORTS, *recipe.bench.environment.imports]
    try:
        done = processes.run(
            [python, "-P", "-c", _IMPORT_CHECK, progress, recipe.bench.folder, *modules],
            cwd=scratch,
            env=os.environ | env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=IMPORT_CHECK_SECONDS,
        )
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
    except subprocess.TimeoutExpired:
        cause = f"it took over {IMPORT_CHECK_SECONDS} s"
    if module := progress.read_text("utf-8"):
        raise _error(recipe, "imports", f"`import {module}` fails in {recipe}: {one_line(cause)}")


def _uv(recipe: Recipe, key: str, scratch: Path, *arguments: str, stdin: str = "") -> None:
    """Runs uv in the current folder, for paths in UV_ variables, but ignores a project there."""
    done = processes.run(
        [find_uv_bin(), "--quiet", "--color=never", f"--project={scratch}", *arguments],
        env=os.environ | {"PATH": python_search_path()},
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise _error(recipe, key, one_line(done.stderr) or f"uv ended with code {done.returncode}")


def _output_of(python: str, code: str) -> str:
    done = processes.run([python, "-I", "-c", code], stdout=subprocess.PIPE, text=True, check=True)
    return str(done.stdout).strip()


def _error(recipe: Recipe, key: str, cause: str) -> ConfigError:
    return ConfigError(f"{recipe.bench.file}: environment.{key}: {cause}")

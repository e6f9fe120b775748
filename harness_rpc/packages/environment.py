"""The Python that a bench's worker runs in."""

import os
import sys
from typing import NamedTuple

from harness_rpc.packages.bench import Bench
from harness_rpc.packages.store import dependency_folders


class Interpreter(NamedTuple):
    """An executable, and the variables to lay over `os.environ` when starting it."""

    python: str
    env: dict[str, str]


def prepare_environment(bench: Bench) -> Interpreter:
    """The bench's own environment, built on first use; this Python if it asks for none."""
    env = dict(bench.environment.env)
    if folders := dependency_folders(bench.package):
        _prepend(env, "PYTHONPATH", os.pathsep.join(folders))
    if not bench.environment.needs_build:
        return Interpreter(sys.executable, env)
    from harness_rpc.packages.recipe import Recipe
    from harness_rpc.packages.scratch import hold

    recipe = Recipe(bench)
    hold(recipe.folder)
    _prepend(env, "PATH", str(recipe.python.parent))
    env["VIRTUAL_ENV"] = str(recipe.folder)
    if not recipe.is_built():
        from harness_rpc.packages.builder import build

        build(recipe, env)
        hold(recipe.folder)
    return Interpreter(str(recipe.python), env)


def describe_environment(bench: Bench) -> str:
    """One line on what `prepare_environment` would do. It changes nothing."""
    if not bench.environment.needs_build:
        return f"Environment: this Python ({sys.executable})"
    from harness_rpc.packages.recipe import Recipe

    recipe = Recipe(bench)
    state = "built already" if recipe.is_built() else "would be built"
    return f"Environment: {recipe}; {state} in {recipe.folder}"


def _prepend(env: dict[str, str], name: str, entry: str) -> None:
    env[name] = os.pathsep.join(filter(None, [entry, env.get(name, os.environ.get(name))]))

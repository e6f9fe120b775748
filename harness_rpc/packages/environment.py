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
    """Finds the Python that a bench's worker runs in, and builds its environment on first use.

    Args:
        bench: If its `[environment]` has no `python` or `requirements`, it gets this Python.

    Returns:
        The `python` to start, and the variables `env` to add to `os.environ`.

    Raises:
        ConfigError: A requirement can't be installed, or one of `imports` fails.
    """
    env = dict(bench.environment.env)
    if folders := dependency_folders(bench.package):
        _prepend(env, "PYTHONPATH", os.pathsep.join(folders))
    if not bench.environment.needs_build:
        return Interpreter(sys.executable, env)
    from harness_rpc.packages.recipe import Recipe
    from harness_rpc.packages.scratch import mark_in_use

    recipe = Recipe(bench)
    mark_in_use(recipe.folder)
    _prepend(env, "PATH", str(recipe.python.parent))
    env["VIRTUAL_ENV"] = str(recipe.folder)
    if not recipe.is_built():
        from harness_rpc.packages.builder import build

        build(recipe, env)
        mark_in_use(recipe.folder)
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

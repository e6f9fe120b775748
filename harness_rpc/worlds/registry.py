"""Finds worlds by name: registered ones, those of packages, entry points and the built-in one."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from harness_rpc.errors import ConfigError, HarnessError
from harness_rpc.packages import NotFound, import_object, lookup
from harness_rpc.suggestions import suggest
from harness_rpc.toml_files import load_toml
from harness_rpc.worlds.world import BaseWorld

WorldClass = type[BaseWorld[Any]]
_Decorated = TypeVar("_Decorated", bound=WorldClass)
_registered: dict[str, WorldClass] = {}


class _WorldFile(msgspec.Struct):
    factory: str


def register_world(name: str | None = None) -> Callable[[_Decorated], _Decorated]:
    """Makes a decorator that registers a world's class. A later class replaces an earlier one.

    Args:
        name: The name for `get_world` and the command line. By default the class's `name`.

    Raises:
        ConfigError: `name` is not text, or the class is not a subclass of `BaseWorld`.
    """
    if name is not None and not isinstance(name, str):
        raise ConfigError('register_world takes a name: write @register_world("name")')

    def register(world: _Decorated) -> _Decorated:
        _checked(world, repr(world))
        if name and "name" not in vars(world):
            world.name = name
        _registered[name or world.name] = world
        return world

    return register


def get_world(name: str, near: Path | None = None) -> WorldClass:
    """Finds a world's class.

    Args:
        name: A world's name, or "module:Class".
        near: A folder to look in first.

    Returns:
        The subclass of `BaseWorld`.

    Raises:
        ConfigError: There is no such world, or it can't be imported.
    """
    if name in _registered:
        return _registered[name]
    if ":" in name:
        return _checked(import_object(name, near or Path.cwd()), name)
    try:
        file = lookup.locate("world", name, near)
    except NotFound:
        reference = lookup.python_worlds().get(name)
        if reference is None:
            raise NotFound(f"there is no world {name!r}; {suggest(name, world_names())}") from None
        if ":" in reference:
            return _checked(import_object(reference), reference)
        import_object(f"{reference}:__dir__")  # a whole module, which registers its worlds
        return _checked(_registered.get(name), f"{name!r} in {reference}")
    reference = load_toml(file, _WorldFile).factory
    folder = lookup.package_root(file) or file.parents[2]
    return _checked(import_object(reference, folder), reference)


def world_names() -> list[str]:
    in_packages = (lookup.names_in(folder, "world") for folder in lookup.search_folders())
    return sorted(set(_registered).union(*in_packages, lookup.python_worlds()))


def get_registered_worlds() -> dict[str, WorldClass]:
    """Every world that has a name. One that can't be imported is left out, with a warning."""
    worlds = {}
    for name in world_names():
        try:
            worlds[name] = get_world(name)
        except HarnessError as error:
            logging.getLogger(__name__).warning("the world %r is broken: %s", name, error)
    return worlds


def _checked(world: object, label: str) -> WorldClass:
    if not (isinstance(world, type) and issubclass(world, BaseWorld)):
        raise ConfigError(f"{label} is not a subclass of BaseWorld")
    return world

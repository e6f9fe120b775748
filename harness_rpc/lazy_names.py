"""Names of a package that load on first use, so that a process pays only for what it touches."""

import sys
from collections.abc import Callable
from importlib import import_module


def lazy_names(
    package: str, modules: dict[str, str]
) -> tuple[Callable[[str], object], Callable[[], list[str]], list[str]]:
    """Gives `__getattr__`, `__dir__` and `__all__`.

    `modules` has the names that each submodule offers, with spaces between them. A submodule that
    offers none is itself the name.
    """
    homes = {name: key for key, names in modules.items() for name in names.split() or [key]}

    def find(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        module = import_module(f"{package}.{homes[name]}")
        return getattr(module, name) if modules[homes[name]] else module

    return find, lambda: [*vars(sys.modules[package]), *homes], list(homes)

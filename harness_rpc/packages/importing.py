"""Turns "module:name" into the object that it names."""

import importlib
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from harness_rpc.errors import ConfigError, HarnessError


def is_reference(text: str) -> bool:
    module, _, name = text.partition(":")
    return all(part.isidentifier() for part in [*module.split("."), *name.split(".")])


def describe_exception(error: BaseException) -> str:
    """One line with the error's type, its text and its innermost line outside of libraries."""
    import sysconfig
    import traceback

    text = " ".join(f"{type(error).__name__}: {error}".split())[:500].removesuffix(":")
    frames = traceback.extract_tb(error.__traceback__)
    if isinstance(error, SyntaxError) or not frames:
        return text
    folders = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    libraries = ("<", *(f"{folder}/" for folder in (*folders, Path(__file__).parents[1])))
    place = ([each for each in frames if not each.filename.startswith(libraries)] or frames)[-1]
    return f"{text} ({place.filename}, line {place.lineno})"


def import_object(reference: str, folder: Path | None = None, must_be_callable: bool = True) -> Any:
    """The callable that `reference` names, from `folder` if it is there, else from this Python.

    `folder` stays on `sys.path`. An error raised by the module is kept as the `__cause__`.
    """
    if not is_reference(reference):
        raise ConfigError(f'{reference!r} must look like "module:name", as in "mygame:create"')
    module_name, _, name = reference.partition(":")
    if folder is not None:
        _put_on_path(str(folder.resolve()), module_name.partition(".")[0], reference)
    try:
        found: Any = importlib.import_module(module_name)
    except HarnessError:
        raise
    except ModuleNotFoundError as error:
        if f"{module_name}.".startswith(f"{error.name}."):
            where = f"{folder} or " if folder else ""
            cause = f"there is no module {error.name!r} in {where}this Python ({sys.executable})"
        else:
            cause = f"{describe_exception(error)}; install it for {sys.executable}"
            if folder and (folder / "benches").is_dir():
                cause += ", or list it for a worker in its bench's [environment] requirements"
        raise ConfigError(f"can't import {reference}: {cause}") from error
    except (Exception, SystemExit) as error:
        raise ConfigError(f"can't import {reference}: {describe_exception(error)}") from error
    for part in name.split("."):
        if not hasattr(found, part):
            from harness_rpc.suggestions import suggest

            offered = [k for k in dir(found) if k[0] != "_"]
            if must_be_callable:
                offered = [k for k in offered if callable(getattr(found, k, None))]
            owner = getattr(found, "__file__", None) or getattr(found, "__name__", module_name)
            raise ConfigError(
                f"can't import {reference}: {owner} has no {part!r}; {suggest(part, offered)}"
            )
        found = getattr(found, part)
    if must_be_callable and not callable(found):
        raise ConfigError(f"{reference} is a {type(found).__name__}, not a function or a class")
    return found


def _put_on_path(folder: str, top: str, reference: str) -> None:
    importlib.invalidate_caches()
    spec = PathFinder.find_spec(top, [folder])
    if spec is None:
        if folder not in sys.path:
            sys.path.append(folder)
        return
    sys.path[:] = [folder, *(entry for entry in sys.path if entry != folder)]
    loaded = sys.modules.get(top)
    if loaded is not None and spec.origin is not None:
        origin = getattr(loaded, "__file__", None)
        if origin and Path(origin).resolve() == Path(spec.origin).resolve():
            return
        if top in sys.stdlib_module_names or top == "harness_rpc":
            raise ConfigError(
                f"can't import {reference}: {spec.origin} has the name of a module that Python "
                "has loaded already; rename it"
            )
        # Another package's module of the same name, such as hooks.py, is loaded. Unload it.
        for name in [name for name in sys.modules if name.partition(".")[0] == top]:
            del sys.modules[name]

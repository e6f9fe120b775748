"""Follows `import` statements from file to file, and runs none of them."""

import ast
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.machinery import all_suffixes
from pathlib import Path


def module_files(name: str, roots: Sequence[Path]) -> Iterator[Path]:
    """A module's file under each root that has one, after the `__init__.py` of its packages."""
    for place in roots:
        for part in filter(None, name.split(".")):
            place /= part
            files = [Path(f"{place}{suffix}") for suffix in all_suffixes()]
            yield from filter(Path.is_file, [place / "__init__.py", *files])
            if not place.is_dir():
                break


def imported_by(
    files: Iterable[Path], roots: Sequence[Path], wanted: Callable[[Path], bool]
) -> set[Path]:
    """`files` and all that they import from `roots`, by way of `wanted` files alone."""
    found = set(files)
    pending = list(found)
    while pending:
        for file in _imports(pending.pop(), roots):
            if file not in found and wanted(file):
                found.add(file)
                pending.append(file)
    return found


def _imports(file: Path, roots: Sequence[Path]) -> Iterator[Path]:
    if file.suffix.lower() != ".py":
        return
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(file.read_bytes())
    except (OSError, SyntaxError, ValueError, RecursionError):
        return  # the import itself will say what is wrong
    for node in ast.walk(tree):
        names, places = [], roots
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.level <= len(file.parents):
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
            places = [file.parents[node.level - 1]] if node.level else roots
        for name in names:
            if places is not roots or name.partition(".")[0] not in sys.builtin_module_names:
                yield from module_files(name, places)

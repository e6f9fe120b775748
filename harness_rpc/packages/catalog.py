"""Everything that can be found by name, in the order of the search."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from harness_rpc.errors import ConfigError
from harness_rpc.packages import lookup, store
from harness_rpc.packages.bench import load_bench
from harness_rpc.packages.experiment import load_experiment
from harness_rpc.packages.package import load_package


class Listing(NamedTuple):
    """One row of `harness list`."""

    item: str  # package, bench, experiment, embodiment or world
    name: str
    detail: str  # a package's version, a bench's kind, an experiment's bench
    origin: str  # where a package came from; for the rest, their package
    summary: str
    error: str | None = None


def list_items() -> list[Listing]:
    """Lists the packages, benches, experiments, embodiments and worlds that can be found by name.

    Returns:
        A listing for each, in the order of the search. A broken file is listed with its `error`.
        An item is left out if an earlier one has its name.
    """
    listed: dict[tuple[str, str], Listing] = {}
    for folder, origin in _folders():
        here = folder == Path.cwd()
        if not here or (folder / "package.toml").exists():
            listed["package", str(folder)] = _read("package", folder.name, folder, origin)
        for item, pattern in lookup.LAYOUT.items():
            for name in lookup.names_in(folder, item):
                file = folder / pattern.format(name)
                listing = _read(item, name, file, origin if here else folder.name)
                listed.setdefault((item, name), listing)
    for name in lookup.python_worlds():
        listed.setdefault(("world", name), Listing("world", name, "", "this Python", ""))
    return list(listed.values())


def _folders() -> Iterator[tuple[Path, str]]:
    yield Path.cwd(), "this folder"
    for folder in lookup.installed_folders():
        receipt = store.receipt_of(folder) if folder.exists() else None
        yield folder, receipt.source if receipt else f"linked to {folder.resolve()}"
    for folder in lookup.builtin_folders():
        yield folder, "built in"


def _read(item: str, name: str, path: Path, origin: str) -> Listing:
    try:
        if item == "package":
            package = load_package(path)
            return Listing(item, package.name, package.version, origin, package.summary)
        if item == "bench":
            bench = load_bench(path)
            return Listing(item, name, bench.kind, origin, bench.summary)
        if item == "experiment":
            experiment = load_experiment(path)
            played = experiment.bench or experiment.world or ""
            return Listing(item, name, played, origin, experiment.description)
    except ConfigError as error:
        return Listing(item, name, "", origin, "", str(error))
    return Listing(item, name, "", origin, "")

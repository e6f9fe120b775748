"""The versions and hashes that a run stores, to tell which code it ran."""

import hashlib
import json
import platform
from importlib import metadata
from pathlib import Path
from typing import Any

from harness_rpc.packages import store
from harness_rpc.packages.bench import Bench
from harness_rpc.packages.contents import content_hash
from harness_rpc.packages.environment import prepare_environment
from harness_rpc.packages.package import Package, canonical
from harness_rpc.packages.recipe import DISTRIBUTION, INVENTORY_FILE, Recipe, own_hash


def provenance(bench: Bench) -> dict[str, Any]:
    """Describes the code that a bench runs. It builds the bench's environment if need be.

    Args:
        bench: The bench to describe.

    Returns:
        JSON values: versions and content hashes of harness-rpc, the bench, its package, that
        package's dependencies and the environment. A package's `sha256` covers all its files,
        even a log. Its `code_sha256` covers its Python alone, and is compared on resuming.

    Raises:
        ConfigError: The environment can't be built.
    """
    return {
        "harness": {"version": metadata.version(DISTRIBUTION), "sha256": own_hash()},
        "bench": {"name": bench.name, "sha256": content_hash(bench.file)},
        "embodiment": bench.embodiment_file and {"sha256": content_hash(bench.embodiment_file)},
        **package_origins(bench),
        "environment": _describe_environment(bench),
    }


def package_origins(bench: Bench) -> dict[str, Any]:
    return {
        "package": _describe(bench.folder, bench.package),
        "depends": [_describe(each.folder, each) for each in store.dependencies(bench.package)],
    }


def _describe(folder: Path, package: Package | None) -> dict[str, Any]:
    receipt = store.receipt_of(folder)
    return {
        "name": package and package.name,
        "version": package and package.version,
        "source": receipt.source if receipt else str(folder),
        "revision": receipt and receipt.revision,
        # A folder that is no package may hold anything, of any size.
        "sha256": package and content_hash(folder),
        "code_sha256": content_hash(folder, (".py",)),
    }


def _describe_environment(bench: Bench) -> dict[str, Any]:
    if bench.environment.needs_build:
        prepare_environment(bench)
        found = json.loads((Recipe(bench).folder / INVENTORY_FILE).read_bytes())
    else:
        first_wins = reversed([each.metadata for each in metadata.distributions()])
        versions = {each["Name"]: each["Version"] for each in first_wins}
        found = {"python": platform.python_version(), "packages": versions}
    packages = {canonical(name): version for name, version in found["packages"].items() if name}
    facts = {"python": found["python"], "packages": dict(sorted(packages.items()))}
    return facts | {"sha256": hashlib.sha256(json.dumps(facts).encode()).hexdigest()}

"""Installs and uninstalls packages, all or nothing."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from packaging.requirements import Requirement

from harness_rpc.errors import ConfigError
from harness_rpc.packages import store
from harness_rpc.packages.bench import load_bench
from harness_rpc.packages.compatibility import (
    accepts,
    check_package,
    parse_requirement,
    parse_version,
)
from harness_rpc.packages.lookup import LAYOUT, harness_home, installed_folders
from harness_rpc.packages.package import NAME, Package, canonical, load_package
from harness_rpc.packages.registry import Registry, RegistryEntry
from harness_rpc.packages.scratch import locked_scratch
from harness_rpc.packages.sources import Source, fetch, parse_source
from harness_rpc.suggestions import suggest

MAX_PACKAGES = 200  # in one install, with all that they depend on


class StagedPackage(NamedTuple):
    """A package that is fetched and checked, but not yet installed."""

    package: Package
    receipt: store.Receipt | None  # None: to be linked

    def __str__(self) -> str:
        source = self.receipt.source if self.receipt else self.package.folder
        return f"{self.package.name} {self.package.version} from {source}"


class Installation:
    """Packages fetched and checked in a scratch folder. Only `commit` changes anything else."""

    def __init__(self, scratch: Path, *, by_run: bool) -> None:
        self._scratch, self._by_run = scratch.resolve(), by_run
        self.staged: dict[str, StagedPackage] = {}

    @cached_property
    def registry(self) -> Registry | None:
        address = os.environ.get("HARNESS_REGISTRY")
        return Registry(address) if address else None

    def may_replace(self, installed: Package) -> bool:
        """A run never replaces what the user installed."""
        receipt = store.receipt_of(installed.folder)
        return not self._by_run or bool(receipt and receipt.by_run)

    def add(self, source: Source) -> None:
        if source.kind == "registry":
            wanted = parse_requirement(source.location, "the source")
            self._add_from_registry(wanted, "no folder or archive is")
        else:
            self._fetch(source)

    def add_link(self, source: Source) -> None:
        if source.kind != "folder":
            raise ConfigError(f"{source} is no folder, and only a folder can be linked")
        self._stage(_inspect(Path(source.location), None))

    def add_entry(self, registry: Registry, entry: RegistryEntry) -> None:
        package = self._fetch(registry.source(entry), from_registry=True)
        stated = (canonical(entry.name), parse_version(entry.version, ""))
        if (canonical(package.name), parse_version(package.version, "")) != stated:
            raise ConfigError(
                f"the registry's archive of {entry.name} {entry.version} holds "
                f"{package.name} {package.version}"
            )

    def add_dependencies(self, *also: Package) -> None:
        """Stage what the staged packages, and those in `also`, depend on and lack."""
        pending = [*also, *(each.package for each in self.staged.values())]
        for package in pending:
            for wanted in check_package(package):
                name = canonical(wanted.name)
                staged = self.staged.get(name)
                found = staged.package if staged else store.find_package(name)
                if found is None or not accepts(wanted, found.version):
                    if found and (staged or not self.may_replace(found)):
                        raise _conflict(package, wanted, found)
                    self._add_from_registry(wanted, f"{package.name} depends on a package")
                    found = self.staged[name].package
                if found not in pending:
                    pending.append(found)

    def commit(self) -> list[Package]:
        for dependent, wanted in _installed_requirements():
            staged = self.staged.get(canonical(wanted.name))
            kept = canonical(dependent.name) not in self.staged
            if staged and kept and not accepts(wanted, staged.package.version):
                raise _conflict(dependent, wanted, staged.package)
        # Dependencies go first, so that an interruption leaves no package without its own.
        order = reversed(self.staged.values())
        return [store.publish(each.package, each.receipt, self._scratch) for each in order]

    def _add_from_registry(self, wanted: Requirement, why: str) -> None:
        if self.registry is None:
            raise ConfigError(
                f"{why} named {str(wanted)!r}, and HARNESS_REGISTRY is not set; "
                "give its folder, git URL or archive"
            )
        self.add_entry(self.registry, self.registry.best(wanted))

    def _fetch(self, source: Source, from_registry: bool = False) -> Package:
        scratch = Path(tempfile.mkdtemp(dir=self._scratch))
        folder = scratch / "files"
        revision = fetch(source, scratch, folder)
        receipt = store.Receipt(
            str(source), source.place, source.pin, revision, self._by_run, from_registry
        )
        try:
            return self._stage(_inspect(folder, receipt))
        except ConfigError as error:
            raise ConfigError(str(error).replace(str(folder), str(source))) from None

    def _stage(self, staged: StagedPackage) -> Package:
        name = canonical(staged.package.name)
        if name in self.staged:
            raise ConfigError(f"{self.staged[name]} and {staged} have the same name; choose one")
        if len(self.staged) == MAX_PACKAGES:
            raise ConfigError(f"one install takes at most {MAX_PACKAGES} packages")
        self.staged[name] = staged
        return staged.package


def install(sources: Sequence[str], *, link: bool = False) -> list[Package]:
    """Installs packages and their dependencies, replacing any of the same names.

    Args:
        sources: Each is a folder, a git URL, an archive or a name in the registry.
        link: Use each folder where it is, in place of a copy.

    Returns:
        The packages that were installed.

    Raises:
        ConfigError: A package can't be fetched, is invalid, or conflicts with another. Nothing
            was installed.
    """
    parsed = [parse_source(text, Path.cwd()) for text in sources]
    with locked_scratch(harness_home(), "install") as scratch:
        installation = Installation(scratch, by_run=False)
        for source in parsed:
            (installation.add_link if link else installation.add)(source)
        installation.add_dependencies()
        return installation.commit()


def uninstall(names: Sequence[str]) -> None:
    """Removes installed packages. A linked folder itself is left as it is.

    Args:
        names: The packages' names.

    Raises:
        ConfigError: One is not installed, or a package that stays depends on it. Nothing was
            removed.
    """
    for name in names:
        if not (NAME.fullmatch(name) and store.link_of(name).is_symlink()):
            installed = [folder.name for folder in installed_folders()]
            raise ConfigError(f"no package {name!r} is installed; {suggest(name, installed)}")
    leaving = {canonical(name) for name in names}
    with locked_scratch(harness_home(), "install"):
        for dependent, wanted in _installed_requirements():
            if canonical(wanted.name) in leaving and canonical(dependent.name) not in leaving:
                raise ConfigError(f"{dependent.name} depends on {wanted.name}; uninstall both")
        for name in leaving:
            store.remove(name)


def _inspect(folder: Path, receipt: store.Receipt | None) -> StagedPackage:
    package = load_package(folder)
    check_package(package)
    for file in folder.glob(LAYOUT["bench"].format("*")):
        load_bench(file)
    return StagedPackage(package, receipt)


def _installed_requirements() -> Iterator[tuple[Package, Requirement]]:
    for folder in installed_folders():
        with suppress(ConfigError):  # a broken package must not block work on the others
            package = load_package(folder)
            yield from [(package, parse_requirement(text, "")) for text in package.depends]


def _conflict(dependent: Package, wanted: Requirement, found: Package) -> ConfigError:
    return ConfigError(
        f"{dependent.name} depends on {wanted}, which rules out {found.name} {found.version}; "
        "install versions that fit"
    )

"""Installed packages on disk.

`packages/NAME` is a symbolic link, to `store/NAME/ID/files` or to a linked folder. Swapping that
link is the whole of an install, so a reader sees the old package or the new one.
"""

import os
import shutil
import time
from pathlib import Path

import msgspec

from harness_rpc.errors import ConfigError
from harness_rpc.packages.lookup import builtin_folders, harness_home
from harness_rpc.packages.package import NAME, Package, canonical, load_package

KEEP_SECONDS = 7 * 86_400  # how long a replaced version stays, for the runs that still use it


class Receipt(msgspec.Struct, frozen=True):
    """Where an installed package came from. It holds no login."""

    source: str
    place: str  # the source without its version
    pin: str | None = None  # the git ref or the SHA-256 that was asked for
    revision: str = ""  # the commit, or the SHA-256 of the archive or folder
    by_run: bool = False  # a run installed it, so another run may replace it
    from_registry: bool = False


def link_of(name: str) -> Path:
    return harness_home() / "packages" / canonical(name)


def find_package(name: str) -> Package | None:
    """The installed or built-in package of this name."""
    builtin = [each for each in builtin_folders() if canonical(each.name) == canonical(name)]
    for folder in [link_of(name), *builtin]:
        if (folder / "package.toml").is_file():
            return load_package(folder)
    return None


def receipt_of(folder: Path) -> Receipt | None:
    """None for a package that is linked, built in or not installed."""
    folder = folder.resolve()
    if not folder.is_relative_to((harness_home() / "store").resolve()):
        return None
    return msgspec.json.decode((folder.parent / "receipt.json").read_bytes(), type=Receipt)


def dependencies(package: Package | None) -> list[Package]:
    """All that a package depends on, nearest first."""
    if package is None or not package.depends:
        return []
    if package.pinned is not None:
        return list(package.pinned)
    found, pending = {canonical(package.name): package}, [package]
    for dependent in pending:
        for need in dependent.depends:
            name = canonical(match[0] if (match := NAME.match(need.strip())) else "-")
            if name not in found:
                if (dependency := find_package(name)) is None:
                    raise ConfigError(
                        f"{dependent.file}: package.depends has {name!r}, which is not installed; "
                        "get it with `harness install`"
                    )
                found[name] = dependency
                pending.append(dependency)
    return pending[1:]


def dependency_folders(package: Package | None) -> list[str]:
    """The folders that a package's code may import from, besides its own."""
    folders = [each.folder for each in dependencies(package)]
    builtin = {each.resolve() for each in builtin_folders()} if folders else set()
    return [str(folder) for folder in folders if folder not in builtin]


def publish(package: Package, receipt: Receipt | None, scratch: Path) -> Package:
    """Make a staged package the installed one; without a receipt, link it where it lies."""
    link, folder = link_of(package.name), package.folder
    versions = _versions(link)
    if receipt is not None:
        folder = _add_version(folder, receipt, versions)
    previous = link.resolve().parent
    link.parent.mkdir(exist_ok=True)
    # A relative link lets the whole home move, as a cache in CI does.
    link_target = Path("..", folder.relative_to(harness_home())) if receipt else folder
    (scratch / "link").symlink_to(link_target)
    (scratch / "link").replace(link)
    for version in versions.glob("*"):
        if version.resolve() == previous:
            version.touch()
        elif version != folder.parent and time.time() - version.stat().st_mtime > KEEP_SECONDS:
            shutil.rmtree(version)
    return load_package(link)


def remove(name: str) -> None:
    """A linked folder itself is never touched."""
    link = link_of(name)
    link.unlink()
    shutil.rmtree(_versions(link), ignore_errors=True)


def _add_version(folder: Path, receipt: Receipt, versions: Path) -> Path:
    """Each install gets a folder of its own: one that is in use never changes."""
    version = versions / os.urandom(6).hex()
    version.mkdir(parents=True)
    (version / "receipt.json").write_bytes(msgspec.json.encode(receipt))
    return folder.rename(version / "files")


def _versions(link: Path) -> Path:
    return harness_home() / "store" / link.name

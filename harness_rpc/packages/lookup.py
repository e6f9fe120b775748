"""Where benches, embodiments and experiments are found, and in which order."""

import glob
import os
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Literal

from harness_rpc.errors import ConfigError
from harness_rpc.suggestions import suggest

Item = Literal["bench", "embodiment", "experiment", "world"]
LAYOUT: dict[Item, str] = {
    "bench": "benches/{}/bench.toml",
    "embodiment": "embodiments/{}/embodiment.toml",
    "experiment": "experiments/{}.toml",
    "world": "worlds/{}/world.toml",
}
_BUILT_IN_WORLDS = {
    "code": "harness_rpc.worlds.code:CodeWorld",
    "harbor": "harness_rpc.worlds.harbor:HarborWorld",
}


class NotFound(ConfigError):
    """No package has a bench, embodiment or experiment of this name."""


def harness_home() -> Path:
    """The folder of installed packages and caches. It may not exist yet."""
    if home := os.environ.get("HARNESS_HOME"):
        return Path(home).expanduser().absolute()
    import platformdirs

    return platformdirs.user_data_path("harness-rpc", appauthor=False)


def installed_folders() -> list[Path]:
    """Each installed package's folder, named after it. A linked one is a symbolic link."""
    return sorted((harness_home() / "packages").glob("[!.]*"))


def builtin_folders() -> list[Path]:
    spec = find_spec("harness_workers")
    roots = (spec.submodule_search_locations or []) if spec else []
    return sorted(file.parent for root in roots for file in Path(root).glob("*/package.toml"))


def python_worlds() -> dict[str, str]:
    """The worlds that lie in no package, with what to import: entry points and built-in ones."""
    from importlib.metadata import entry_points

    points = {point.name: point.value for point in entry_points(group="harness_rpc.worlds")}
    return points | _BUILT_IN_WORLDS


def package_root(file: Path) -> Path | None:
    """The package that a file belongs to, if it lies in one."""
    for folder in file.resolve().parents:
        if (folder / "package.toml").is_file() or (folder / "benches").is_dir():
            return folder
    return None


def search_folders(near: Path | None = None, name: str = "") -> Iterator[Path]:
    """The package of the file that asks, the current folder, installed and built-in packages."""
    if near is not None:
        yield near
    yield Path.cwd()
    if name and Path(name, "package.toml").is_file():
        yield Path(name).absolute()
    yield from installed_folders()
    yield from builtin_folders()


def names_in(folder: Path, item: Item) -> list[str]:
    before, after = LAYOUT[item].split("{}")
    found = glob.glob(f"{before}*{after}", root_dir=folder)  # noqa: PTH207 (no hidden files)
    return sorted(name[len(before) : -len(after)] for name in found)


def locate(item: Item, name: str | Path, near: Path | None = None) -> Path:
    """The file of a name, or of a path (which starts from `near`, else the current folder)."""
    text = str(name)
    try:
        if isinstance(name, Path) or text.lower().endswith(".toml") or Path(text).name != text:
            return _at_path(item, (near or Path()) / Path(text).expanduser())
        for folder in search_folders(near, text):
            file = folder / LAYOUT[item].format(text)
            if file.is_file():
                if folder not in (near, Path.cwd()):
                    _refuse_duplicates(item, text, folder)
                return file.absolute()
    except (OSError, RuntimeError) as error:
        raise ConfigError(f"can't look for the {item} {text[:200]!r}: {error}"[:500]) from None
    if item == "bench" and _is_world(text, near):
        raise NotFound(
            f"{text!r} is a world, not a bench: run `harness world run {text} --config FILE`, "
            f'or write an experiment with world = "{text}" and configs = ["FILE"]'
        )
    known = {known for folder in search_folders(near) for known in names_in(folder, item)}
    raise NotFound(f"there is no {item} {text!r}; {suggest(text, sorted(known))}")


def find_embodiment(name_or_path: str | Path, near: Path | None = None) -> Path:
    """Finds an embodiment's file.

    Args:
        name_or_path: Its name, its file or its folder.
        near: A package's folder to look in first.

    Returns:
        The path of its embodiment.toml.

    Raises:
        NotFound: No package has an embodiment of this name.
        ConfigError: The path does not exist, or two installed packages have the name.
    """
    return locate("embodiment", name_or_path, near)


def _is_world(name: str, near: Path | None) -> bool:
    in_a_package = any(name in names_in(folder, "world") for folder in search_folders(near))
    return in_a_package or name in python_worlds()


def _at_path(item: Item, path: Path) -> Path:
    file = path / f"{item}.toml" if path.is_dir() else path
    if not file.is_file():
        raise ConfigError(f"there is no {item} file {file}")
    return file.resolve()


def _refuse_duplicates(item: Item, name: str, found: Path) -> None:
    """Raises if two installed packages have this name, as neither takes priority."""
    owners = [each for each in installed_folders() if (each / LAYOUT[item].format(name)).is_file()]
    if found in owners and len(owners) > 1:
        raise ConfigError(
            f"the packages {' and '.join(each.name for each in owners)} each have the {item} "
            f"{name!r}; uninstall one, or give the path of its file"
        )

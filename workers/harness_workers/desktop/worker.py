"""The factories of the benches `desktop`, `office` and `xgame`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness_rpc import convert_table
from harness_rpc.packages import require

from .office import tasks as office
from .settings import DesktopSettings, GameSettings
from .task import TaskMaker
from .tasks import APPS, PREFERENCES, TASKS

if TYPE_CHECKING:
    from .desktop import XDesktop
    from .game import XGame

_PACKAGE = Path(__file__).parent


def create_environment(**options: Any) -> "XDesktop":
    settings = convert_table(options, DesktopSettings, "the desktop's options")
    if settings.display:
        return create_desktop({}, **options)
    require(_PACKAGE, "tasks")
    ours = {"apps": APPS | settings.apps, "files": PREFERENCES | settings.files}
    return create_desktop(TASKS, **options | ours)


def create_office(**options: Any) -> "XDesktop":
    settings = convert_table(options, DesktopSettings, "the office's options")
    require(_PACKAGE, "office")
    ours = {"apps": office.APPS | settings.apps, "files": office.PREFERENCES | settings.files}
    return create_desktop(office.TASKS, **options | ours)


def create_desktop(tasks: Mapping[str, TaskMaker], **options: Any) -> "XDesktop":
    """Makes a desktop worker with tasks of your own.

    Args:
        tasks: By name, functions from a seeded `random.Random` to a `Task`.
        **options: Those of the bench `desktop`: `width`, `height`, `layout`, `apps`, `files`,
            `readable`, `network`, `variables`, `max_memory_gib`, `max_processes`, `max_disk_gib`,
            `cursor`, `quiet_ms`, `tree_deadline_ms` and `display`. Only the programs in `apps`
            can be started.

    Returns:
        The worker, for a factory to return.

    Raises:
        ConfigError: An option is unknown or wrong, or a program in `apps` is not installed.
        MissingDependency: The machine lacks something that the desktop needs, such as a sandbox.
    """
    settings = convert_table(options, DesktopSettings, "the desktop's options")
    require(_PACKAGE, *[] if settings.display else ["private", "tree"])
    from .desktop import XDesktop

    return XDesktop(settings, tasks)


def create_game(**options: Any) -> "XGame":
    settings = convert_table(options, GameSettings, "xgame's options")
    require(_PACKAGE, *[] if settings.display else ["private"])
    from .game import XGame

    return XGame(settings)

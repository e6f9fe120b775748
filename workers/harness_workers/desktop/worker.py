"""The factories of the benches `desktop` and `xgame`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness_rpc.packages.needs import require
from harness_rpc.toml_files import convert

from .settings import DesktopSettings, GameSettings
from .task import TaskMaker
from .tasks import APPS, PREFERENCES, TASKS

if TYPE_CHECKING:
    from .desktop import Desktop
    from .game import Game

_PACKAGE = Path(__file__).parent


def create_environment(**options: Any) -> "Desktop":
    settings = convert(options, DesktopSettings, "the desktop's options")
    if settings.display:
        return create_desktop({}, **options)
    require(_PACKAGE, "tasks")
    ours = {"apps": APPS | settings.apps, "files": PREFERENCES | settings.files}
    return create_desktop(TASKS, **options | ours)


def create_desktop(tasks: Mapping[str, TaskMaker], **options: Any) -> "Desktop":
    """A desktop with tasks of your own, and only the `apps` that the options list."""
    settings = convert(options, DesktopSettings, "the desktop's options")
    require(_PACKAGE, *[] if settings.display else ["private", "tree"])
    from .desktop import Desktop

    return Desktop(settings, tasks)


def create_game(**options: Any) -> "Game":
    settings = convert(options, GameSettings, "xgame's options")
    require(_PACKAGE, *[] if settings.display else ["private"])
    from .game import Game

    return Game(settings)

"""Finds the user's app and files, and checks the tasks against its database."""

import os
from pathlib import Path
from typing import Any

from harness_rpc import ConfigError
from harness_rpc.tasks import Task, unknown_name, watched_columns


class BrowserHooks:
    """The runner's hooks for the bench `browser`."""

    def worker_options(self, options: dict[str, Any], folders: list[Path]) -> dict[str, Any]:
        """Makes the options' paths start from the first folder that has them."""
        found = _app_folder(options, folders)
        if state := options.get("storage_state"):
            found["storage_state"] = _locate(state, folders)
        if isinstance(certificates := options.get("trusted_certificates"), list):
            found["trusted_certificates"] = [_locate(each, folders) for each in certificates]
        return found

    def check_tasks(self, tasks: list[Task], options: dict[str, Any], isolated: bool) -> None:
        """Refuses an app that can have no sandbox, and a name that its database lacks."""
        if not options.get("command"):
            return
        from harness_workers.browser.options import read_options  # slow to import

        given = read_options(options)
        app = given.app(needs_sandbox=isolated)
        if not (app and given.database):
            return
        stored = watched_columns(Path(given.folder, given.database), given.ignore)
        # The app may add tables and columns as it starts.
        if unknown_name(tasks, stored) and (
            wrong := unknown_name(tasks, app.tables_once_started())
        ):
            raise ConfigError(wrong)


def _app_folder(options: dict[str, Any], folders: list[Path]) -> dict[str, Any]:
    """`folder` is the first that holds the database, or a file of the command."""
    if not (command := options.get("command")):
        return {}
    words = command if isinstance(command, list) else str(command).split()
    named = [options["database"]] if options.get("database") else words
    named = [name for name in map(str, named) if not Path(name).is_absolute()]
    for folder in (each / str(options.get("folder", "")) for each in folders):
        if any(os.path.isfile(folder / name) for name in named):  # noqa: PTH113
            return {"folder": folder}
    return {}


def _locate(name: object, folders: list[Path]) -> object:
    """What is no file is left for the worker to refuse."""
    paths = (folder / Path(name).expanduser() for folder in folders if isinstance(name, str))
    return next((str(path) for path in paths if os.path.isfile(path)), name)  # noqa: PTH113

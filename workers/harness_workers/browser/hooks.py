"""Finds the user's app where the experiment's tasks and agent are found."""

import os
from pathlib import Path
from typing import Any


class BrowserHooks:
    """The runner's hooks for the bench `browser`."""

    def worker_options(self, options: dict[str, Any], folders: list[Path]) -> dict[str, Any]:
        """Sets `folder` to the first that holds the database, or a file of the command."""
        if not (command := options.get("command")):
            return {}
        words = command if isinstance(command, list) else str(command).split()
        named = [options["database"]] if options.get("database") else words
        named = [name for name in map(str, named) if not Path(name).is_absolute()]
        for folder in (each / str(options.get("folder", "")) for each in folders):
            if any(os.path.isfile(folder / name) for name in named):  # noqa: PTH113
                return {"folder": folder}
        return {}

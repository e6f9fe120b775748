"""Checks a run's tasks against the shop's tables."""

import tempfile
from pathlib import Path

from harness_rpc import ConfigError
from harness_rpc.tasks import Task, unknown_name, watched_columns
from harness_workers.shop.seeding import make_database

IGNORED = ("searches", "*.updated_at")


class ShopHooks:
    """The runner's hooks for the bench `shop`."""

    def check_tasks(self, tasks: list[Task]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            make_database(database := Path(folder, "shop.sqlite"), 0)
            if mistake := unknown_name(tasks, watched_columns(database, IGNORED)):
                raise ConfigError(mistake)

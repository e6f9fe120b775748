"""The names of tables and columns, as SQLite compares them."""

import string
from collections.abc import Iterable, Mapping

from harness_rpc.suggestions import suggest
from harness_rpc.tasks.task import StateMutationMatchEvalConfig, Task

ROWID_NAMES = ("rowid", "_rowid_", "oid")
_TO_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)


def fold_case(name: str) -> str:
    """SQLite ignores the case of ASCII letters alone: É and é are two columns."""
    return name.lower() if name.isascii() else name.translate(_TO_LOWER)


def unknown_name(tasks: Iterable[Task], tables: Mapping[str, Iterable[str]]) -> str | None:
    """Finds a table or column that a task expects to change and that can't.

    Args:
        tasks: Those with a `score_fn` name none.
        tables: The columns of each table, as `watched_columns` gives them.

    Returns:
        A sentence on the first such name, with the nearest right one. None if all are right.
    """
    spelling = {fold_case(table): table for table in tables}
    known = {fold_case(table): set(map(fold_case, columns)) for table, columns in tables.items()}
    for task in tasks:
        config, start = task.eval_config, f"the task {task.name!r} names"
        for want in config.mutations if isinstance(config, StateMutationMatchEvalConfig) else ():
            if (table := fold_case(want.tablename)) not in known:
                hint = suggest(want.tablename, tables)
                return f"{start} the table {want.tablename!r}, which is missing or ignored; {hint}"
            for column in want.values:
                if fold_case(column) not in known[table]:
                    name, hint = (
                        f"{want.tablename}.{column}",
                        suggest(column, tables[spelling[table]]),
                    )
                    return f"{start} the column {name!r}, which is missing or ignored; {hint}"
    return None

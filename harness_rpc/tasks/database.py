"""The rows by which two SQLite databases differ."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from harness_rpc.errors import ConfigError, LimitExceeded
from harness_rpc.suggestions import suggest

MAX_MUTATIONS = 100_000
_LOCK_SECONDS = 10

Mutation = dict[str, Any]


class _Table(NamedTuple):
    columns: list[str]
    key: list[str]


def copy_database(source: Path, target: Path) -> None:
    """Copies what is committed, also while an app has the database open."""
    with _opened(source) as original, closing(sqlite3.connect(target)) as copy:
        original.execute("SELECT count(*) FROM sqlite_schema")  # a backup would wait for ever
        copy.execute("PRAGMA synchronous = OFF")
        original.backup(copy)


def check_ignored(database: Path, ignore: Sequence[str]) -> None:
    """Refuses a name that is not in the database. A pattern with * may match nothing."""
    with _opened(database) as connection:
        tables = _tables(connection, "main")
    names = [*tables, *(f"{name}.{column}" for name in tables for column in tables[name].columns)]
    for pattern in ignore:
        if "*" not in pattern and not any(_ignored(name, [pattern]) for name in names):
            raise ConfigError(
                f"ignore has {pattern!r}, which is not there; {suggest(pattern, names)}"
            )


def changes_between(before: Path, after: Path, ignore: Sequence[str] = ()) -> list[Mutation]:
    """Each has `tablename`, `action` and the row's `values`; an update also has `before`, the
    old values of the columns that changed. `ignore` holds tables, and columns as table.column.

    Rows are told apart by primary key, else by rowid. A blob is given in hexadecimal.
    """
    with _opened(after) as connection:
        connection.execute("ATTACH ? AS old", [_address(before)])
        old, new = _tables(connection, "old"), _tables(connection, "main")
        changes = (
            change
            for name in sorted(old.keys() | new.keys())
            if not _ignored(name, ignore)
            for change in _changes(connection, name, old.get(name), new.get(name), ignore)
        )
        found = list(islice(changes, MAX_MUTATIONS + 1))
    if len(found) > MAX_MUTATIONS:
        raise _too_many()
    return found


@contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    """For reading, within one transaction."""
    try:
        with closing(sqlite3.connect(_address(path), _LOCK_SECONDS, uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="backslashreplace")
            connection.execute("BEGIN")
            yield connection
    except sqlite3.Error as error:
        raise ConfigError(f"{path} can't be read as an SQLite database: {error}") from None


def _address(path: Path) -> str:
    return f"{path.absolute().as_uri()}?mode=ro"


def _ignored(name: str, ignore: Sequence[str]) -> bool:
    dots = name.count(".")
    return any(p.count(".") == dots and fnmatchcase(name.lower(), p.lower()) for p in ignore)


def _tables(connection: sqlite3.Connection, schema: str) -> dict[str, _Table]:
    """Ordinary tables alone: views and search indexes only repeat them."""
    listing = "SELECT name FROM pragma_table_list WHERE schema = ? AND type = 'table'"
    tables = {}
    for (name,) in connection.execute(listing, [schema]).fetchall():
        if not name.startswith("sqlite_"):
            info = "SELECT name, pk FROM pragma_table_info(?, ?)"
            columns = connection.execute(info, [name, schema]).fetchall()
            key = [column for column, in_key in columns if in_key]
            tables[name] = _Table([column for column, _ in columns], key)
    return tables


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _changes(
    connection: sqlite3.Connection,
    name: str,
    old: _Table | None,
    new: _Table | None,
    ignore: Sequence[str],
) -> Iterator[Mutation]:
    sides = [table for table in (new, old) if table]
    every = dict.fromkeys(column for table in sides for column in table.columns)
    columns = [column for column in every if not _ignored(f"{name}.{column}", ignore)]
    key = sides[0].key if sides[0].key == sides[-1].key else []

    def select(schema: str, table: _Table | None) -> str:
        shown = [_quoted(c) if table and c in table.columns else "NULL" for c in key + columns]
        shown = shown if key else ["_rowid_" if table else "NULL", *shown]
        # A column's own collation could take a change of letter case for none.
        listed = ", ".join(f"{each} COLLATE BINARY" for each in shown)
        return f"SELECT {listed} " + (f"FROM {schema}.{_quoted(name)}" if table else "WHERE 0")

    def only_in(first: str, second: str) -> list[tuple[tuple[Any, ...], dict[str, Any]]]:
        rows = connection.execute(f"{first} EXCEPT {second}").fetchmany(MAX_MUTATIONS + 1)
        if len(rows) > MAX_MUTATIONS:
            raise _too_many()
        split = len(key) or 1
        return [(r[:split], dict(zip(columns, map(_plain, r[split:]), strict=True))) for r in rows]

    earlier, later = select("old", old), select("main", new)
    # SQLite lets a key be NULL, and then several rows may share it.
    gone: dict[tuple[Any, ...], list[dict[str, Any]]] = {}
    for identity, row in only_in(earlier, later):
        gone.setdefault(identity, []).append(row)
    for identity, row in only_in(later, earlier):
        if gone.get(identity):
            was = {c: value for c, value in gone[identity].pop().items() if value != row[c]}
            yield {"tablename": name, "action": "UPDATE", "values": row, "before": was}
        else:
            yield {"tablename": name, "action": "INSERT", "values": row}
    for rows in gone.values():
        yield from ({"tablename": name, "action": "DELETE", "values": row} for row in rows)


def _plain(value: object) -> object:
    return value.hex() if isinstance(value, bytes) else value


def _too_many() -> LimitExceeded:
    return LimitExceeded(f"more than {MAX_MUTATIONS:,} rows changed; add busy tables to ignore")

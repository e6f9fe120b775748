"""The rows by which two SQLite databases differ."""

import sqlite3
from collections import Counter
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
_MAX_CONDITIONS = 400  # SQLite limits an expression's depth

Mutation = dict[str, Any]
_Row = tuple[tuple[Any, ...], tuple[Any, ...]]  # its primary key or rowid, and its values


class _TableSchema(NamedTuple):
    columns: list[str]
    key: list[str]
    has_rowid: bool


def copy_database(source: Path, target: Path) -> None:
    """Copies what is committed, also while an app has the database open."""
    with _read_transaction(source) as original, closing(sqlite3.connect(target)) as copy:
        original.execute("SELECT count(*) FROM sqlite_schema")  # `backup` has no lock timeout
        copy.execute("PRAGMA synchronous = OFF")
        original.backup(copy)


def check_ignored(database: Path, ignore: Sequence[str]) -> None:
    """Refuses a name that is not in the database. A pattern with * may match nothing."""
    with _read_transaction(database) as connection:
        tables = _tables(connection, "main")
    names = [*tables, *(f"{name}.{column}" for name in tables for column in tables[name].columns)]
    for pattern in ignore:
        if "*" not in pattern and not any(_ignored(name, [pattern]) for name in names):
            raise ConfigError(
                f"ignore has {pattern!r}, which is not there; {suggest(pattern, names)}"
            )


def changes_between(before: Path, after: Path, ignore: Sequence[str] = ()) -> list[Mutation]:
    """Lists the rows by which two databases differ. A row's identity is its key, else its rowid.

    Args:
        before: The database as it was.
        after: The database as it is.
        ignore: Tables, and columns as table.column. `*` matches any text.

    Returns:
        A dict for each row, with `tablename`, `action` and `values`. An update also has `before`,
        the old values of the changed columns. Blobs are in hexadecimal.

    Raises:
        ConfigError: A file is not an SQLite database.
        LimitExceeded: More than 100,000 rows changed.
    """
    with _read_transaction(after) as connection:
        connection.execute("ATTACH ? AS old", [_read_only_uri(before)])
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
def _read_transaction(path: Path) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(_read_only_uri(path), _LOCK_SECONDS, uri=True)) as connection:
            connection.text_factory = lambda data: data.decode(errors="backslashreplace")
            connection.execute("BEGIN")
            yield connection
    except sqlite3.Error as error:
        raise ConfigError(f"{path} can't be read as an SQLite database: {error}") from None


def _read_only_uri(path: Path) -> str:
    return f"{path.absolute().as_uri()}?mode=ro"


def _ignored(name: str, ignore: Sequence[str]) -> bool:
    dots = name.count(".")
    return any(p.count(".") == dots and fnmatchcase(name.lower(), p.lower()) for p in ignore)


def _tables(connection: sqlite3.Connection, schema: str) -> dict[str, _TableSchema]:
    """Ordinary tables alone: views and search indexes only repeat them."""
    listing = "SELECT name, wr FROM pragma_table_list WHERE schema = ? AND type = 'table'"
    tables = {}
    for name, without_rowid in connection.execute(listing, [schema]).fetchall():
        if not name.startswith("sqlite_"):
            info = "SELECT name, pk FROM pragma_table_info(?, ?)"
            columns = connection.execute(info, [name, schema]).fetchall()
            key = [column for column, in_key in columns if in_key]
            tables[name] = _TableSchema([column for column, _ in columns], key, not without_rowid)
    return tables


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))


def _changes(
    connection: sqlite3.Connection,
    name: str,
    old: _TableSchema | None,
    new: _TableSchema | None,
    ignore: Sequence[str],
) -> Iterator[Mutation]:
    sides = [table for table in (new, old) if table]
    every = dict.fromkeys(column for table in sides for column in table.columns)
    columns = [column for column in every if not _ignored(f"{name}.{column}", ignore)]
    key = sides[0].key if sides[0].key == sides[-1].key else []

    def select(table: _TableSchema | None, schema: str, other: str) -> str:
        shown = [_quoted(c) if table and c in table.columns else "NULL" for c in key + columns]
        shown = shown if key else ["_rowid_" if table and table.has_rowid else "NULL", *shown]
        # BINARY, as a NOCASE column would hide a change of letter case.
        listed = ", ".join(each if each == "NULL" else f"a.{each} COLLATE BINARY" for each in shown)
        if table is None:
            return f"SELECT {listed} WHERE 0"
        query = f"SELECT {listed} FROM {schema}.{_quoted(name)} AS a"
        if old != new or len(shown) > _MAX_CONDITIONS:
            return query
        # EXCEPT sorts its input, which is slow, so first drop the unchanged rows with a join.
        place = ["_rowid_"] if table.has_rowid else [*map(_quoted, key)]
        same = [f"b.{each} = a.{each}" for each in place]
        same += [f"+b.{each} IS +a.{each} COLLATE BINARY" for each in shown]  # + rules out an index
        same_row = f"{other}.{_quoted(name)} AS b ON {' AND '.join(same)}"
        return f"{query} LEFT JOIN {same_row} WHERE b.{place[0]} IS NULL"

    def only_in(first: str, second: str) -> list[_Row]:
        rows = connection.execute(f"{first} EXCEPT {second}").fetchmany(MAX_MUTATIONS + 1)
        if len(rows) > MAX_MUTATIONS:
            raise _too_many()
        return [(row[: len(key) or 1], row[len(key) or 1 :]) for row in rows]

    earlier, later = select(old, "old", "main"), select(new, "main", "old")
    return _mutations(name, columns, only_in(earlier, later), only_in(later, earlier))


def _mutations(
    name: str, columns: list[str], lost: list[_Row], found: list[_Row]
) -> Iterator[Mutation]:
    def mutation(action: str, values: tuple[Any, ...]) -> Mutation:
        row = dict(zip(columns, map(_plain, values), strict=True))
        return {"tablename": name, "action": action, "values": row}

    # A row that has only moved, to another rowid or to a key that is ignored, has not changed.
    moved = Counter(values for _, values in lost) & Counter(values for _, values in found)
    # SQLite lets a key be NULL, and then several rows may share it.
    gone: dict[tuple[Any, ...], list[tuple[Any, ...]]] = {}
    for identity, values in _without(lost, moved.copy()):
        gone.setdefault(identity, []).append(values)
    for identity, values in _without(found, moved):
        if gone.get(identity):
            cells = zip(columns, gone[identity].pop(), values, strict=True)
            before = {column: _plain(was) for column, was, now in cells if was != now}
            yield mutation("UPDATE", values) | {"before": before}
        else:
            yield mutation("INSERT", values)
    for rows in gone.values():
        yield from (mutation("DELETE", values) for values in rows)


def _without(rows: list[_Row], unwanted: Counter[tuple[Any, ...]]) -> Iterator[_Row]:
    for identity, values in rows:
        if unwanted[values]:
            unwanted[values] -= 1
        else:
            yield identity, values


def _plain(value: object) -> object:
    return value.hex() if isinstance(value, bytes) else value


def _too_many() -> LimitExceeded:
    return LimitExceeded(f"more than {MAX_MUTATIONS:,} rows changed; add busy tables to ignore")

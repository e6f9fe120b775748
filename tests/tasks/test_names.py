import asyncio
import sqlite3
from contextlib import closing

import pytest

from harness_rpc import tasks
from harness_rpc.tasks import StateMutationMatch as Row

SCHEMA = """
CREATE TABLE items (price, seen, twice AS (2 * price), later AS (seen + 1) STORED);
CREATE TABLE "a.b [c]" ("É", "é", "x ""y", _rowid_, rowid, oid);
CREATE TABLE pairs (k PRIMARY KEY, v) WITHOUT ROWID;
CREATE VIRTUAL TABLE notes USING fts5(body);
CREATE VIRTUAL TABLE older USING fts4(body, languageid="language");
CREATE VIRTUAL TABLE boxes USING rtree(id, low, high);
INSERT INTO items VALUES (1, 0); INSERT INTO notes VALUES ('old');
"""


@pytest.fixture
def score(tmp_path):
    def after(change, *expected):
        live, before, ignore = tmp_path / "live.db", tmp_path / "before.db", ["*.seen"]
        with closing(sqlite3.connect(live)) as app:
            app.executescript(SCHEMA)
            tasks.copy_database(live, before)
            app.executescript(change)
        state = {
            "mutations": tasks.changes_between(before, live, ignore, detailed=True),
            "tables": tasks.watched_columns(live, ignore),
        }
        task = tasks.Task("t", "", "", tasks.StateMutationMatchEvalConfig(expected))
        return asyncio.run(tasks.evaluate(task, state))

    return after


@pytest.mark.parametrize("wrong", [False, True])
@pytest.mark.parametrize(
    ("change", "table", "values"),
    [
        ("UPDATE items SET price = 4", "ITEMS", {"Price": 4, "twice": 8}),
        ("UPDATE items SET price = 4", "items", {"price": 4, "OID": 1}),
        ("INSERT INTO items VALUES (3, 5)", "items", {"later": 6, "rowid": 2}),
        ('INSERT INTO "a.b [c]" VALUES (1, 2, 3, 4, 5, 6)', "A.B [C]", {"é": 2, "É": 1}),
        ('INSERT INTO "a.b [c]" VALUES (1, 2, 3, 4, 5, 6)', "a.b [c]", {'x "y': 3, "rowid": 5}),
        ("INSERT INTO pairs VALUES (1, 2)", "pairs", {"v": 2}),
        ("DELETE FROM notes", "notes", {"body": "old", "rowid": 1}),
        (
            "INSERT INTO older (body, language) VALUES ('a', 7)",
            "older",
            {"docid": 1, "language": 7},
        ),
        ("INSERT INTO boxes VALUES (1, 2, 3)", "boxes", {"high": 3}),
    ],
)
def test_every_column_that_sqlite_shows_can_be_matched(score, change, table, values, wrong):
    values = values | {[*values][-1]: 99} if wrong else values
    result = score(change, Row(table, change.split()[0], values))
    assert result.success != wrong, result.reason


def test_an_index_and_a_generated_column_are_no_changes_of_their_own(score):
    assert score("INSERT INTO notes VALUES ('new'); UPDATE items SET seen = 9").success


@pytest.mark.parametrize(
    ("table", "column", "words"),
    [
        ("itmes", "price", "did you mean 'items'"),
        ("items", "prcie", "did you mean 'price'"),
        ("items", "seen", "or ignored"),
        ("pairs", "rowid", "choose from: k, v"),
    ],
)
def test_a_name_that_is_not_there_gives_no_verdict(score, table, column, words):
    with pytest.raises(tasks.EvaluationError, match=words):
        score("", Row(table, "INSERT", {column: 1}))

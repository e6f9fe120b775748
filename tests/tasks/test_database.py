import random
import sqlite3
from contextlib import closing

import pytest

from harness_rpc import ConfigError, LimitExceeded
from harness_rpc.tasks import changes_between, check_ignored, copy_database, database


@pytest.fixture
def changes(tmp_path):
    def between(setup, change, ignore=()):
        live, before = tmp_path / "live ?#.db", tmp_path / "before.db"
        with closing(sqlite3.connect(live)) as app:
            app.executescript(setup)
            copy_database(live, before)
            app.executescript(change)
            return [tuple(each.values()) for each in changes_between(before, live, ignore)]

    return between


def test_inserts_updates_and_deletes_are_read_while_the_app_has_the_file_open(changes):
    assert changes(
        """PRAGMA journal_mode = WAL; CREATE TABLE "a "" b" (id INTEGER PRIMARY KEY, x, y);
        INSERT INTO "a "" b" VALUES (1, 'a', 0), (2, 'b', 0), (3, 'c', 0)""",
        """UPDATE "a "" b" SET x = NULL WHERE id = 1; DELETE FROM "a "" b" WHERE id = 2;
        INSERT INTO "a "" b" VALUES (4, x'00ff', 0);
        BEGIN; UPDATE "a "" b" SET y = 'not committed'""",
    ) == [
        ('a " b', "UPDATE", {"id": 1, "x": None, "y": 0}, {"x": "a"}),
        ('a " b', "INSERT", {"id": 4, "x": "00ff", "y": 0}),
        ('a " b', "DELETE", {"id": 2, "x": "b", "y": 0}),
    ]


def test_equal_rows_count_each_and_a_change_of_case_is_a_change(changes):
    assert changes(
        "CREATE TABLE t (x COLLATE NOCASE); INSERT INTO t VALUES ('a')",
        "UPDATE t SET x = 'A'; INSERT INTO t VALUES ('b'), ('b')",
    ) == [("t", "UPDATE", {"x": "A"}, {"x": "a"}), *[("t", "INSERT", {"x": "b"})] * 2]


def test_rows_that_are_written_anew_as_they_were_have_not_changed(changes):
    assert changes(
        """CREATE TABLE t (x); INSERT INTO t VALUES ('a'), ('b'), ('b'), ('c');
        CREATE TABLE u (id INTEGER PRIMARY KEY, x); INSERT INTO u VALUES (1, 'a')""",
        "DELETE FROM t; INSERT INTO t VALUES ('b'), ('c'), ('a'); UPDATE u SET id = 2",
        ["u.id"],
    ) == [("t", "DELETE", {"x": "b"})]


@pytest.mark.parametrize("width", [390, 1500])
def test_a_wide_table_is_compared(changes, width):
    columns = ", ".join(f"c{n}" for n in range(width))
    setup = f"CREATE TABLE t ({columns}); INSERT INTO t (c0) VALUES (1), (2)"
    [(*_, before)] = changes(setup, "UPDATE t SET c300 = 1 WHERE c0 = 2")
    assert before == {"c300": None}


def test_new_and_dropped_tables_and_columns_are_changes_of_their_rows(changes):
    assert changes(
        """CREATE TABLE a (k PRIMARY KEY) WITHOUT ROWID; CREATE TABLE b (x);
        INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (5)""",
        """ALTER TABLE a ADD y; UPDATE a SET y = 7 WHERE k = 2; DROP TABLE b;
        CREATE TABLE c AS SELECT 9 AS z""",
    ) == [
        ("a", "UPDATE", {"k": 2, "y": 7}, {"y": None}),
        ("b", "DELETE", {"x": 5}),
        ("c", "INSERT", {"z": 9}),
    ]


def test_ignored_tables_and_columns_are_no_changes_and_a_wrong_name_is_refused(changes, tmp_path):
    assert changes(
        "CREATE TABLE log (x); CREATE TABLE t (x, seen_at); INSERT INTO t VALUES (1, 1)",
        "INSERT INTO log VALUES (1); UPDATE t SET seen_at = 2; INSERT INTO t VALUES (2, 2)",
        ["LOG", "*.seen_at"],
    ) == [("t", "INSERT", {"x": 2})]
    with pytest.raises(ConfigError, match=r"did you mean 't\.seen_at'"):
        check_ignored(tmp_path / "before.db", ["log", "t.seenat"])


@pytest.mark.parametrize("seed", range(5))
def test_the_changes_turn_the_old_rows_into_the_new(changes, seed):
    chance = random.Random(seed)
    old, new = ({chance.randrange(40): chance.randrange(3) for _ in range(30)} for _ in range(2))

    def fill(rows):
        return f"DELETE FROM t; INSERT INTO t VALUES {str(list(rows.items()))[1:-1]}"

    table = "CREATE TABLE t (k PRIMARY KEY, v)" + " WITHOUT ROWID" * (seed % 2)
    for _, action, row, *_ in changes(f"{table}; {fill(old)}", fill(new)):
        assert (row["k"] in old) == (action != "INSERT")
        assert (old.pop(row["k"], None) == row["v"]) == (action == "DELETE")
        old |= {} if action == "DELETE" else {row["k"]: row["v"]}
    assert old == new


def test_too_many_changes_and_a_file_of_another_kind_are_refused(changes, monkeypatch, tmp_path):
    monkeypatch.setattr(database, "MAX_MUTATIONS", 2)
    with pytest.raises(LimitExceeded, match="ignore"):
        changes("CREATE TABLE t (x)", "INSERT INTO t VALUES (1), (2), (3)")
    (text := tmp_path / "text.db").write_text("no database " * 50)
    with pytest.raises(ConfigError, match="can't be read as an SQLite database"):
        copy_database(text, tmp_path / "copy.db")

import asyncio
import json
import tomllib

import pytest

from harness_rpc import ConfigError
from harness_rpc.tasks import (
    Client,
    EnumMatchVariable,
    MutationVariable,
    StateMutationMatch,
    StateMutationMatchEvalConfig,
    Task,
    Unchanged,
    load_tasks,
)

FILE = """
[[tasks]]
name = "order"
prompt = "Order café."
start_url = "/cart"
extra = { level = 2 }
[[tasks.eval_config.mutations]]
tablename = "orders"
action = "insert"
values = { id.variable = "n", size.any_of = ["S", "M"], note.null = true, count.unchanged = 2 }
"""
VALUES = {"id": MutationVariable("n"), "size": EnumMatchVariable(["S", "M"]), "note": None}
RULE = StateMutationMatchEvalConfig(
    [StateMutationMatch("orders", "INSERT", VALUES | {"count": Unchanged(2)})]
)


@pytest.mark.parametrize(
    ("name", "text", "encoding"),
    [
        ("a.toml", FILE, "utf-8"),
        ("A.TOML", FILE.replace("\n", "\r\n"), "utf-8-sig"),
        ("a.json", json.dumps(tomllib.loads(FILE)), "utf-8-sig"),
        ("a.json", json.dumps(tomllib.loads(FILE)["tasks"], ensure_ascii=False), "utf-16"),
    ],
    ids=["toml", "toml from Windows", "json", "a json list"],
)
def test_a_file_gives_the_same_task_as_python(tmp_path, name, text, encoding):
    (file := tmp_path / name).write_bytes(text.encode(encoding))
    expected = Task("order", "Order café.", "/cart", RULE, {"level": 2})
    assert asyncio.run(Client().load_tasks(file)) == [expected]


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("a.toml", FILE.replace("prompt", "promt"), "did you mean 'prompt'"),
        ("a.toml", FILE.replace("insert", "insrt"), r"tasks\[0\].*did you mean 'INSERT'"),
        ("a.toml", FILE.replace("any_of", "one_of"), "variable, any_of, unchanged or null"),
        ("a.toml", FILE.replace("count.unchanged = 2", "day = 2024-01-01"), "give text, a number"),
        ("a.toml", FILE * 2, "two tasks are named 'order'"),
        ("a.json", '[{"name": "a", "prompt": "", "eval_config": {}}]', "either mutations or"),
        ("a.json", '{"tasks": [], "tasks": []}', "stands twice"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", "[]", "holds no task"),
    ],
    ids=range(9),
)
def test_a_wrong_file_is_refused_with_its_name_and_the_cause(tmp_path, name, text, words):
    (tmp_path / name).write_text(text)
    with pytest.raises(ConfigError, match=f"{name}.*{words}"):
        load_tasks(name, tmp_path)

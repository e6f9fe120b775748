import re
import textwrap
from pathlib import Path

import pytest

from harness_rpc.errors import ConfigError
from harness_rpc.packages import find_bench, load_hooks
from tests.packages.samples import make_package, snapshot, write


def hooks_of(body):
    make_package(Path.cwd(), "racer", bench_extra='hooks = "hooks:H"\ndefault_tasks = ["all"]')
    write(Path(), {"hooks.py": "class H:\n" + textwrap.indent(textwrap.dedent(body), "    ")})
    return load_hooks(find_bench("racer"))


def test_each_hook_is_optional():
    hooks = hooks_of("pass")
    assert hooks.expand_tasks([], {}) == ["all"]
    assert hooks.worker_options("oval", {"laps": 1}) == {"laps": 1}
    assert hooks.slots({}) is None


def test_a_hook_gets_by_name_only_what_it_declares():
    hooks = hooks_of("""
        def __init__(self, bench):
            self.name = bench.name
        def expand_tasks(self, options, tasks):
            yield from [self.name, *tasks * options["laps"]]
        def worker_options(self, *, slot, task):
            return {"track": task, "port": 9000 + slot, "group": None}
        def slots(self, **all):
            return len(all["gpus"]) + all["requested"]
    """)
    assert hooks.expand_tasks(["a", "b"], {"laps": 2}) == ["racer", "a", "b"]
    options = hooks.worker_options("oval", {"laps": 1, "group": "x"}, slot=2)
    assert options == {"laps": 1, "track": "oval", "port": 9002}
    assert hooks.slots({}, 3, [0, 1]) == 5


def test_a_hook_can_t_change_the_options_of_the_next_task():
    hooks = hooks_of("""
        def worker_options(self, task, options):
            options["seen"].append(task)
            return options
    """)
    options = {"seen": []}
    assert [hooks.worker_options(task, options)["seen"] for task in "ab"] == [["a"], ["b"]]


def test_loading_hooks_writes_nothing():
    hooks_of("pass")
    assert not any("__pycache__" in path.parts for path in snapshot(Path()))


@pytest.mark.parametrize(
    ("body", "says"),
    [
        ("def expand_tasks(self): return 'oval'", "returned 'oval'; it must return a list"),
        ("def expand_tasks(self): pass", "returned None"),
        ("def expand_tasks(self): return [1]", "returned [1]"),
        ("def expand_tasks(self): return []", "1 to 1,000,000 tasks"),
        ("def expand_tasks(self):\n while True: yield 'a'", "1 to 1,000,000 tasks"),
        ("def expand_tasks(self, names): ...", "takes 'names'; it may take: tasks, options"),
        ("def expand_tasks(self): return {}['x']", "raised KeyError: 'x'"),
        ("def worker_options(self): return ['a']", "a dict of option names"),
        ("def worker_options(self): return {'a': object()}", "values that TOML can hold"),
        ("def slots(self): return 0", "a whole number from 1"),
        ("def slots(self): return True", "a whole number from 1"),
        ("slots = 2", "make it a method"),
        ("def __init__(self): raise SystemExit", "__init__ raised SystemExit"),
    ],
)
def test_a_hook_that_raises_or_returns_nonsense_is_one_line(body, says):
    with pytest.raises(ConfigError, match=f"bench.toml: the hook .*{re.escape(says)}") as caught:
        hooks = hooks_of(body)
        hooks.expand_tasks([], {}), hooks.worker_options("oval", {}), hooks.slots({})
    assert "\n" not in str(caught.value)

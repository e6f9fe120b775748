import asyncio

import pytest

from harness_rpc.tasks import Client, CustomEvalConfig, Task

BENCH = """
name = "levels"
summary = "A hook chooses each task's level"
kind = "game"
factory = "levels:Levels"
hooks = "levels:Hooks"
"""
LEVELS = """
import time

from toy import Toy


class Levels(Toy):
    def __init__(self, level=None, colour=None):
        self.options = {"level": level, "colour": colour}

    def reset(self, task, seed=0, parameters=None):
        time.sleep(seed)
        return super().reset(task, seed)

    def outcome(self):
        return {"success": False, "final_state": {"custom": self.options}}


class Hooks:
    def worker_options(self, task):
        return {"level": task}
"""


@pytest.fixture
def environment(project):
    project.write("benches/levels/bench.toml", BENCH)
    project.write("levels.py", LEVELS)
    return Client().make_environment("levels", options={"colour": "red"})


def task(name):
    def score(state):
        return True, f"{state.custom['colour']} {state.custom['level']}"

    return Task(name, "Play.", "/", CustomEvalConfig(score))


def test_each_tasks_worker_gets_the_options_of_the_benchs_hook(environment):
    async def play():
        async with environment:
            for name in ("easy", "hard"):
                handle = await environment.reset(task(name))
                assert (await environment.evaluate()).reason == f"red {name}"
                assert handle.ended

    asyncio.run(play())


def test_a_cancelled_reset_leaves_the_environment_usable(environment):
    async def play():
        async with environment:
            await environment.reset(task("easy"))
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(environment.reset(task("easy"), seed=1), 0.1)
            assert (await environment.reset(task("easy"))).instruction == "easy 0"

    asyncio.run(play())

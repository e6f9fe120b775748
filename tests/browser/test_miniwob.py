import numpy as np
import pytest

import harness_rpc
from harness_rpc.packages import find_bench, load_hooks
from harness_workers.miniwob.agent import agent
from harness_workers.miniwob.catalog import GROUPS, pages
from tests.browser.sites import act, do, wait_for

BENCH = find_bench("miniwob")


@pytest.fixture(scope="module")
def miniwob():
    with harness_rpc.launch("miniwob") as worker:
        yield worker


def test_the_reference_agent_solves_each_default_task(miniwob):
    assert len(BENCH.default_tasks) >= 15
    for seed, task in enumerate(BENCH.default_tasks):
        agent(miniwob.reset(task, seed))
        outcome = miniwob.outcome()
        assert (task, outcome.success, outcome.reward, outcome.terminated) == (task, True, 1, True)


def test_a_page_starts_with_an_instruction_and_is_no_success_yet(miniwob):
    assert len(pages()) == 130
    # Those after the sample have a getUtterance of their own.
    for task in [*pages()[::26], "click-color", *(page for page in pages() if "-nl" in page)]:
        env = miniwob.reset(task)
        assert (task, len(env.instruction) > 10, env.ended) == (task, True, False)
        assert not miniwob.outcome().success


def test_a_seed_fixes_the_problem(miniwob):
    def start(seed):
        env = miniwob.reset("click-checkboxes", seed)
        return env.instruction, env.observe().images["screen"]

    first, other = start(0), start(1)
    miniwob.reset("click-checkboxes", 2).tick({"type": "wait", "ms": 300})
    again = start(0)  # on a page that was loaded ahead
    assert first[0] == again[0] != other[0]
    assert np.array_equal(first[1], again[1])


def test_a_wrong_answer_fails_and_the_agent_cannot_see_the_reward(miniwob):
    env = miniwob.reset("enter-text")
    assert act(env, "Submit")["ended"]
    assert not any("-1" in each["name"] for each in env.elements(include_hidden=True)["elements"])
    assert "reward" not in env.page_text()["text"]
    assert miniwob.outcome().reward == -1


def test_going_to_an_easier_page_fails_the_episode(miniwob):
    env = miniwob.reset("book-flight")
    assert do(env, "navigate", url=env.state()["url"].replace("book-flight", "click-test"))["ended"]
    assert miniwob.outcome().reason == "the agent left the task's page"


def test_a_time_limit_truncates():
    with harness_rpc.launch("miniwob", options={"time_limit": 0.2}) as worker:
        if not (env := worker.reset("click-test")).ended:
            wait_for(env, lambda state: state["ended"])
        assert worker.outcome().truncated


def test_the_groups_cover_every_page_and_a_wrong_name_gets_the_nearest():
    expand = load_hooks(BENCH).expand_tasks
    assert sorted(expand([group for group in GROUPS if group != "all"], {})) == pages()
    assert expand(["read-*"], {}) == ["read-table", "read-table-2"]
    with pytest.raises(harness_rpc.ConfigError, match="did you mean 'click-button'"):
        expand(["clik-button"], {})

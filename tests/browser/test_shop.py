import asyncio

import pytest

import harness_rpc
from harness_rpc.replay import replay
from harness_rpc.tasks import Client, CustomEvalConfig, Task, evaluate
from harness_workers.shop.agent import Shopper, agent
from harness_workers.shop.tasks import TASKS


@pytest.fixture(scope="module")
def shop():
    with harness_rpc.launch("shop") as worker:
        yield worker


@pytest.mark.parametrize(("seed", "task"), [(n, task.name) for n, task in enumerate(TASKS)])
def test_the_reference_agent_solves_each_task(shop, seed, task):
    agent(shop.reset(task, seed))
    outcome = shop.outcome()
    assert (outcome.success, outcome.truncated) == (True, False), outcome.reason


def test_doing_nothing_fails_every_task(shop):
    shop.reset()
    untouched = shop.outcome().details["final_state"]
    assert len(TASKS) >= 12
    assert not any(asyncio.run(evaluate(task, untouched)).success for task in TASKS)


def test_a_stray_change_fails_a_task_that_is_otherwise_done(shop):
    agent(env := shop.reset("save-favourite"))
    Shopper(env).change_phone("<b>1</b>")
    assert shop.outcome().reason == "unexpected UPDATE customers (id=1, phone='<b>1</b>')"


def test_a_seed_fixes_the_data(shop):
    first, other, again = (shop.reset(seed=seed).page_text()["text"] for seed in (0, 1, 0))
    assert first == again != other


def test_a_users_score_passes_a_right_order_and_fails_a_wrong_one_with_its_reason():
    async def score(state):
        orders = [m["values"] for m in state.mutations if m["tablename"] == "orders"]
        if [order["address_label"] for order in orders] != ["Work"]:
            return False, f"it went to {orders[0]['address_label']}"
        return "is on its way" in state["content"] and state.url.endswith("/orders"), "ordered"

    async def play(*addresses):
        task = Task("to-work", "Order the cart to work.", "/cart", CustomEvalConfig(score))
        async with Client().make_environment("shop") as env:
            for address in addresses:
                handle = await env.reset(task=task)
                assert handle.instruction == task.prompt
                assert (await handle.state())["url"].endswith("/cart")
                assert not hasattr(handle, "outcome")
                Shopper(harness_rpc.attach(handle.attachment())).check_out(address, None, None)
                results.append(await env.evaluate())

    results = []
    asyncio.run(play("Work", "Home"))
    verdicts = [(result.success, result.reason) for result in results]
    assert verdicts == [(True, "ordered"), (False, "it went to Home")]
    assert len(results[0].actual_mutations) == 5


def test_a_replay_finds_the_elements_again_that_the_agent_acted_on(shop, tmp_path):
    agent(shop.reset("remove-from-cart", record=tmp_path / "cart.mcap"))
    shop.outcome()
    with harness_rpc.open_record(tmp_path / "cart.mcap") as record:
        assert any(attempt.target for attempt in record.attempts)
        assert replay(record, shop, ignore=["frames", "state", "outcome.details"]) is None

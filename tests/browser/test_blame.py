"""A page's lack is no failure of the agent's, and no command turns a failure into an error."""

from dataclasses import replace

import pytest

import harness_rpc
from harness_rpc.tasks import CustomEvalConfig, EvaluationError, Task, judge
from tests.browser.sites import act, do, open_page

PASSES = Task("passes", "", "", CustomEvalConfig(lambda state: True))
FAILS = replace(PASSES, eval_config=CustomEvalConfig(lambda state: False))
RAISES = replace(PASSES, eval_config=CustomEvalConfig(lambda state: {}["total"]))


def test_a_blocked_part_of_a_page_spoils_a_failure_and_no_pass(worker, show):
    parts = "<script src={0}1/a.js></script><iframe src={0}2></iframe>"
    parts += "<script>new WebSocket('ws://127.0.0.2:3')</script>"
    env = show("<a href=/next>next</a>", next=parts.format("http://127.0.0.2:"))
    act(env, "next")
    outcome = worker.outcome()
    assert judge(PASSES, outcome).success
    for task in (FAILS, RAISES):
        with pytest.raises(EvaluationError, match="add it to allowed_origins") as raised:
            judge(task, outcome)
        assert all(f"http://127.0.0.2:{port}" in str(raised.value) for port in "123")


def test_an_origin_that_no_task_needs_leaves_a_failure_as_it_is(site, foreign):
    with harness_rpc.launch("browser", options={"blocked_origins": [foreign.origin]}) as worker:
        open_page(worker, site, f"<script src={foreign.origin}/tracker.js></script>")
        assert not judge(FAILS, worker.outcome()).success
    assert foreign.connections == 0


def test_a_font_and_where_the_agent_goes_itself_leave_a_failure(worker, show, site, foreign):
    env = show(
        f"""<style>@font-face {{font-family: f; src: url({foreign.origin}/f)}}</style>
        <p style="font-family: f">text</p><iframe name=inner src=/inner></iframe>
        <input aria-label=preview oninput="new Image().src = value">
        <a href={foreign.origin} target=inner>frame</a> <a href={foreign.origin}>link</a>
        <a href={foreign.origin} target=_blank>pop-up</a>"""
    )
    act(env, "preview", "set_value", f"{foreign.origin}/image")
    assert not judge(FAILS, worker.outcome()).success
    env = show(site.pages["/"])
    for name in ("frame", "pop-up"):
        act(env, name)
    do(env, "use_window", window="w1")
    act(env, "link")
    outcome = worker.outcome()
    assert not judge(FAILS, outcome).success
    assert "the agent left the site" in judge(RAISES, outcome).reason


@pytest.mark.parametrize(
    ("script", "reason"),
    [("alert(1)", "left a dialog open"), ("location = 'about:blank'", "left the site")],
)
def test_ending_where_the_grader_cannot_read_is_a_failure(worker, show, script, reason):
    act(show(f'<button onclick="{script}">go</button>'), "go")
    assert reason in judge(RAISES, worker.outcome()).reason


def test_a_grader_that_raises_on_an_ordinary_page_is_an_error(worker, show):
    act(show("<button>go</button>"), "go")
    with pytest.raises(EvaluationError, match="KeyError"):
        judge(RAISES, worker.outcome())

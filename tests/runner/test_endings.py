"""Why an episode ended, and the limits that end one."""

import csv
import json
import os
import socket
import threading
from contextlib import closing
from dataclasses import replace

import pytest

import harness_rpc
from harness_rpc import packages, runner
from harness_rpc.adapters.mcp.session import ScoredToolbox
from harness_rpc.episodes.liveness import LivenessProbe
from harness_rpc.episodes.session import EpisodeSession
from harness_rpc.episodes.summary import EpisodeId
from harness_rpc.runner.agents.starting import AgentProcess
from harness_rpc.runner.planning.plan import choose_experiment, make_plan
from harness_rpc.runner.playing.sessions import session_config
from harness_rpc.skills import Toolbox

PLAYER = """
import time
def agent(env):
    if env.instruction.startswith("think"):
        time.sleep(2.5)
    env.ticks([{"keys": ["w"]}] * (25 if env.instruction.startswith("slow") else 1))
    if env.instruction.startswith("hang-observe"):
        env.observe()
    if env.instruction.startswith("long"):
        env.ticks([{}] * 100)
"""


def toy_plan():
    experiment = choose_experiment("toy", "idle")
    return make_plan(experiment, packages.ensure_bench(experiment))


@pytest.fixture
def hasty_probe(monkeypatch):
    """A short limit for the agent's calls, which the worker's start and reset need not meet."""
    monkeypatch.setattr(
        "harness_rpc.episodes.session.LivenessProbe",
        lambda attachment, _: LivenessProbe(attachment, 1.5),
    )


def test_each_summary_and_each_report_says_why_an_episode_ended(project, hasty_probe):
    hung = "max_worker_seconds ran out"
    endings = {
        "hang-tick": hung,
        "hang-observe": hung,
        "stopped": hung,
        "think": "the agent returned at step 1",
        "slow": "the agent returned at step 25",
        "short": "the environment ended it at step 1",
        "long": "max_steps ran out at step 30",
    }
    project.write("player.py", PLAYER)
    project.experiment('agent = "player:agent"\nbudget = {max_steps = 30}')
    report = runner.run("trial", tasks=list(endings), slots=4)
    summaries = {task: project.summary(task, run="runs/trial") for task in endings}
    assert {task: summary["ending"] for task, summary in summaries.items()} == endings
    assert summaries["think"]["reason"] == endings["think"]
    assert (report.runs[0].total.worker_errors, report.runs[0].total.passed) == (3, 4)
    for format in ("table", "markdown", "csv", "json"):
        assert "the agent returned at steps 1 to 25" in runner.render(report, format)
    rows = csv.DictReader(runner.render(report, "csv").splitlines())
    assert next(rows)["endings"] == f"{hung} (1)"


def test_a_hung_endpoint_is_not_taken_for_the_agents_timeout(project):
    project.write("play.py", "import harness_rpc; harness_rpc.attach().tick({})")
    project.experiment("""
        agent = "play.py"
        tasks = ["hang-tick"]
        budget = {max_wall_seconds = 3, max_worker_seconds = 3.5}
    """)
    with harness_rpc.launch(factory="toy:create") as worker, pytest.MonkeyPatch.context() as patch:
        patch.setenv("HARNESS_WORKER_TOKEN", worker.token)
        patch.setattr("harness_rpc.client.worker._CLOSE_SECONDS", 0.1)
        with pytest.warns(UserWarning, match="record did not come back"):
            runner.run("trial", endpoint=worker.address)
        os.kill(worker.pid, 9)
    summary = project.summary("hang-tick", run="runs/trial")
    assert (summary["status"], summary["ended_by"]) == ("worker_error", "max_worker_seconds")


def test_a_worker_that_hangs_in_an_mcp_tool_ends_the_episode(project, hasty_probe):
    with closing(EpisodeSession(session_config(toy_plan()))) as session:
        tools = ScoredToolbox(session, EpisodeId("hang-tick", 0), project.path / "mcp", Toolbox)
        with pytest.raises(harness_rpc.DeadlineExceeded):
            tools.call("wait", {"seconds": 0.1})
    assert project.summary("hang-tick", run="mcp")["ended_by"] == "max_worker_seconds"


def test_the_default_limits(project):
    config = session_config(toy_plan())
    assert (config.agent_timeout, config.worker_timeout) == (3600, 120)
    assert replace(config, budget=packages.Budget(max_wall_seconds=1e6)).worker_timeout == 300


def test_a_worker_outside_a_run_is_told_to_hide_what_a_run_hides(project):
    plan = toy_plan()
    in_a_run = session_config(plan, 0, project.path / "runs/toy").launch_options["env"]
    assert session_config(plan).launch_options["env"] == in_a_run
    assert str(project.path) in json.loads(in_a_run["HARNESS_HIDDEN"])


def test_a_host_that_is_dying_when_an_episode_begins_is_replaced(project):
    with closing(AgentProcess(toy_plan(), 0, threading.Event(), None)) as agent:
        agent.check()
        # As between a SIGKILL and the exit: the socket is closed, and the process still there.
        process, control = agent._host
        control.close()
        broken, peer = socket.socketpair()
        peer.close()
        agent._host = process, broken
        agent.check()
        assert agent._host[0] is not process

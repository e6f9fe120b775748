from contextlib import closing
from dataclasses import replace

import pytest

import harness_rpc
from harness_rpc import packages
from harness_rpc.episodes.config import SessionConfig, TaskDefinition
from harness_rpc.episodes.session import EpisodeSession
from harness_rpc.errors import DeadlineExceeded, Unreachable


def toy_session(judge=None, **changes):
    config = SessionConfig(
        bench=packages.find_bench("toy"),
        worker_options=lambda task: {},
        task_definition=lambda task: TaskDefinition(judge=judge),
    )
    return closing(EpisodeSession(replace(config, **changes)))


def test_the_tasks_verdict_is_in_the_sealed_summary_and_in_the_record(project, tmp_path):
    with toy_session(lambda outcome: replace(outcome, success=True, reason="judged")) as session:
        session.reset("lose", 3, folder=tmp_path)
        summary = session.finish()
        session.settle(summary, {"extra.json": [1]})
    assert (summary.episode, summary.passed, summary.reason) == (("lose", 3, 0), True, "judged")
    assert summary.is_intact()
    with harness_rpc.open_record(tmp_path) as record:
        assert (record.outcome.reason, record.attachment("extra.json")) == ("judged", [1])


def test_a_crashed_worker_gives_no_score_and_is_replaced(project):
    with toy_session() as session:
        env = session.reset("crash", 0)
        with pytest.raises(Unreachable) as raised:
            env.tick({"keys": ["w"]})
        summary = session.fail(raised.value)
        session.settle(summary, {})
        assert (summary.status, summary.success) == ("worker_error", None)

        project.write("mended")
        session.reset("crash", 1).tick({"keys": ["w"]})
        assert session.outcome().success


def test_a_reset_that_hangs_names_its_limit(project):
    budget, slow_start = packages.Budget(max_worker_seconds=0.2), {"start_timeout": 60}
    with (
        toy_session(budget=budget, launch_options=slow_start) as session,
        pytest.raises(DeadlineExceeded, match=r"reset .* 0\.2 s \(max_worker_seconds\)"),
    ):
        session.reset("hang-reset", 0)

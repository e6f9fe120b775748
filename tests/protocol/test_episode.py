"""The gate's rules, through the public client, on both transports."""

import math
import pickle
import threading

import numpy as np
import pytest

import harness_rpc
from tests.protocol.probe import MARKER, image_at
from tests.protocol.support import eventually, launch


def test_a_tick_gives_the_new_step_state_and_image(env):
    result = env.tick({"keys": ["w"], "dx": 4}, observe=True)
    assert (result.executed, result.reasons, result.step, result.ended) == (True, [], 1, False)
    assert result.state["commands"] == [{"keys": ["w"], "buttons": [], "dx": 4, "dy": 0}]
    assert np.array_equal(result.images["screen"], image_at(3, 1))
    assert env.instruction == "play 3"
    assert env.tick({}).images == {}


def test_the_agents_handle_has_no_reset_outcome_or_reward(env):
    assert not hasattr(env, "reset") and not hasattr(env, "outcome")
    assert env.tick({}).reward is None


def test_the_run_may_ask_for_rewards(worker):
    env = worker.reset(rewards=True)
    assert (env.tick({}).reward, env.ticks([{}] * 3).reward) == (0.5, 1.5)
    assert harness_rpc.attach(env.attachment()).tick({}).reward is None
    assert worker.outcome().reward == 2.5


@pytest.mark.parametrize(
    ("command", "check"),
    [
        ({"dx": 401}, "turn"),
        ({"dx": math.nan}, "finite"),
        ({"keys": ["no such key"]}, "keys"),
        ({"dx": "4"}, "fields"),
        ({"dx": True}, "fields"),
        ({"jump": 1}, "fields"),
        ("w", "fields"),
    ],
)
def test_a_rejection_is_a_value_and_changes_nothing(env, command, check):
    result = env.tick(command, observe=True)
    assert (result.executed, result.verdict, result.step) == (False, "rejected", 0)
    assert result.reasons[0].check == check
    assert result.state["ticks"] == 0
    assert np.array_equal(result.images["screen"], image_at(3, 0))


def test_rejected_presses_do_not_count_toward_the_rate(env):
    for _ in range(30):
        assert not env.tick({"keys": ["a", "b", "c"], "dx": 999}).executed
    assert env.tick({"keys": ["a", "b", "c"]}).executed


def test_a_batch_stops_at_the_first_rejection(env):
    result = env.ticks([{"dx": 1}, {"dx": 2}, {"dx": "x"}, {"dx": 4}], observe=True)
    assert (result.count, result.executed, result.step) == (2, False, 2)
    assert [command["dx"] for command in result.state["commands"]] == [1, 2]
    assert np.array_equal(result.images["screen"], image_at(3, 2))


def test_a_batch_stops_at_the_episodes_end(env):
    result = env.ticks([{}, {"keys": ["q"]}, {}])
    assert (result.count, result.executed, result.ending) == (2, True, "terminated")


def test_a_batch_has_stated_bounds(env):
    with pytest.raises(harness_rpc.LimitExceeded, match=r"4097.*4096"):
        env.ticks([{}] * 4097)
    with pytest.raises(harness_rpc.BadRequest):
        env.ticks([])
    assert env.ticks([{"keys": ["w", "a", "s", "d"], "dx": 1.5}] * 4096).count == 4096


@pytest.mark.parametrize(
    "options",
    [
        {"cameras": ["rear"]},
        {"crop": (900, 0, 5, 5)},
        {"crop": (1, 2)},
        {"quality": 101, "format": "jpeg"},
        {"max_side": -1},
        {"max_side": 0},
        {"format": "gif"},
    ],
)
def test_bad_image_options_are_refused_before_the_command_runs(env, options):
    with pytest.raises(harness_rpc.BadRequest):
        env.tick({}, **options)
    assert env.state()["ticks"] == 0


def test_a_misspelt_option_is_refused_before_the_command_runs(env):
    with pytest.raises(TypeError, match="colour"):
        env.tick({}, colour=1)
    assert env.state()["ticks"] == 0


@pytest.mark.parametrize("option", [{"format": "raw"}, {"max_side": 999}, {"crop": (0, 0, 4, 4)}])
def test_an_image_option_implies_observe(env, option):
    assert (list(env.tick({}).images), list(env.tick({}, **option).images)) == ([], ["screen"])


def test_a_late_reply_never_answers_the_next_call(env):
    with pytest.raises(harness_rpc.DeadlineExceeded):
        env.tick({"keys": ["z"]}, timeout=0.3)
    assert env.state()["step"] == env.step == 1
    assert env.tick({"dx": 1}).state["ticks"] == 2


def test_after_a_deadline_the_same_command_is_a_retry_and_another_is_refused(env):
    for second in ({"keys": ["z"]}, {"dx": 1}):
        step = env.step
        with pytest.raises(harness_rpc.DeadlineExceeded):
            env.tick({"keys": ["z"]}, timeout=0.3)
        if "dx" in second:
            with pytest.raises(harness_rpc.StaleStep):
                env.tick(second)
        else:
            assert env.tick(second).executed
        assert env.step == env.state()["ticks"] == step + 1


def test_threads_that_share_a_handle_lose_no_tick(env):
    threads = [threading.Thread(target=lambda: [env.tick({}) for _ in range(50)]) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (env.state()["ticks"], env.state()["threads"]) == (200, 1)


def test_the_last_step_gives_its_own_frame_and_the_next_is_refused(worker):
    env = worker.reset(seed=1, step_limit=5)
    results = [env.tick({}, observe=True) for _ in range(5)]
    assert [result.ending for result in results] == [None] * 4 + ["step_limit"]
    assert np.array_equal(results[-1].images["screen"], image_at(1, 5))
    with pytest.raises(harness_rpc.EpisodeEnded, match="step limit"):
        env.tick({})
    outcome = worker.outcome()
    assert (outcome.steps, outcome.terminated, outcome.truncated) == (5, False, True)


def test_a_reset_can_lower_the_step_limit_but_not_raise_it():
    with launch(profile={"step_limit": 2}) as worker:
        assert worker.reset(step_limit=9).ticks([{}] * 9).count == 2


def test_reading_the_outcome_ends_the_episode_and_gives_the_same_each_time(worker, env):
    outcome = worker.outcome()
    assert (outcome.success, outcome.reason, outcome.details) == (False, MARKER, {"secret": MARKER})
    with pytest.raises(harness_rpc.EpisodeEnded):
        env.tick({"keys": ["q"]})
    assert worker.outcome() == outcome


def test_the_outcome_is_claimed_once_an_episode(worker, env):
    token = worker.claim_outcome()
    with pytest.raises(harness_rpc.OutcomeClaimed):
        worker.claim_outcome()
    with pytest.raises(harness_rpc.PermissionDenied):
        worker.outcome("guess")
    env.tick({"keys": ["q"]})
    assert worker.outcome(token).terminated and worker.outcome().success
    worker.reset()
    with pytest.raises(harness_rpc.PermissionDenied):
        worker.outcome(token)


def test_a_worker_that_raises_gives_an_error_and_never_a_score(worker, env):
    with pytest.raises(harness_rpc.WorkerError) as seen:
        env.tick({"keys": ["x"]})
    assert MARKER not in str(seen.value)
    assert type(pickle.loads(pickle.dumps(seen.value))) is harness_rpc.WorkerError
    assert env.ended
    with pytest.raises(harness_rpc.WorkerError, match=f"RuntimeError: the score was {MARKER}"):
        worker.outcome()
    assert worker.reset().tick({}).executed


@pytest.mark.parametrize("score", [{"reward": math.nan}, {"success": "no"}, {"process_score": 101}])
def test_a_broken_score_is_an_error(score):
    with launch(outcome=score) as worker:
        worker.reset()
        with pytest.raises(harness_rpc.WorkerError, match=next(iter(score))):
            worker.outcome()


def test_a_worker_that_dies_is_named_as_dead(transport):
    with launch(transport=transport) as worker:
        env = worker.reset()
        with pytest.raises(harness_rpc.Unreachable, match="signal 6"):
            env.tick({"keys": ["k"]})


def test_a_reset_voids_the_old_handle(worker, env):
    worker.reset()
    with pytest.raises(harness_rpc.Unauthenticated):
        env.tick({})


def test_a_bad_task_or_seed_is_named(worker):
    with pytest.raises(harness_rpc.BadRequest, match="no task 'dance'"):
        worker.reset("dance")
    with pytest.raises(harness_rpc.BadRequest, match="seed"):
        worker.reset(seed=2**64)


def test_a_reset_forgets_held_keys_and_seed_zero_is_a_seed(worker, env):
    env.ticks([{"keys": ["w"]}] * 97 + [{"keys": list(keys)} for keys in ("abcd", "efgh", "ijlm")])
    assert not env.tick({"keys": list("nopr")}).executed
    env = worker.reset(seed=0)
    assert np.array_equal(env.observe().images["screen"], image_at(0, 0))
    assert env.tick({"keys": list("nopr")}).executed


def test_after_a_restore_the_same_steps_repeat_exactly(worker, env):
    def play():
        commands = [{"keys": list("abcd" if i % 2 else "efgh")} for i in range(30)]
        results = [env.tick(command, observe=True) for command in commands]
        return [(r.step, r.executed, r.images["screen"].tobytes()) for r in results]

    env.ticks([{}] * 19 + [{"keys": list("wsad")}])
    snapshot = worker.snapshot()
    first = play()
    assert {executed for _, executed, _ in first} == {True, False}
    score = worker.outcome()
    for _ in range(2):
        assert worker.restore(snapshot).step == env.step == 20
        assert np.array_equal(env.observe().images["screen"], image_at(3, 20))
        assert play() == first
        assert worker.outcome() == score


def test_json_state_survives_exactly(transport):
    with launch("Exact", transport) as worker:
        state = worker.reset().state()
    expected = [0, False, "", None, 3, 3.0, 2**63 - 1, math.inf, "é\ud83d\0"]
    assert repr(state["values"]) == repr(expected)
    assert repr(state["numpy"]) == "[3, 0.5, True, [0, 1]]"


def test_a_worker_gets_only_the_arguments_that_it_declares_and_may_add_checks():
    with launch("Bare") as worker:
        env = worker.reset("any", seed=4)
        assert env.tick({"dx": 2}).state["last"] == [2, 0, env.episode_id]
        result = env.tick({"dx": 13})
        assert (result.step, str(result.reasons[0])) == (1, "luck: not that one")
        assert worker.profile()["calls"] == []
        with pytest.raises(harness_rpc.Unsupported):
            worker.snapshot()
        with pytest.raises(harness_rpc.Unsupported):
            env.elements()
        with pytest.raises(harness_rpc.WorkerError, match="float64"):
            worker.reset(rewards=True).observe()


def test_calls_with_no_method_go_to_call():
    with launch("OnlyCall") as worker:
        env = worker.reset("play")
        assert env.ticks([{"dx": 5}, {"dx": 6}], observe=True).state["seen"] == [[0, 5], [1, 6]]
        with pytest.raises(harness_rpc.Unsupported):
            worker.snapshot()
        assert worker.outcome().success


def test_nothing_stays_pressed_after_a_reset_an_end_or_a_vanished_agent(transport, tmp_path):
    log = tmp_path / "log"
    with launch("Releasing", transport, file=log) as worker:
        worker.reset().tick({"keys": ["w"]})
        assert not log.exists()
        worker.reset().tick({"keys": ["q"]})
        assert log.read_text().count("released") == 2
        with harness_rpc.connect(worker.address, worker.token, transport=transport) as other:
            other.reset().tick({"keys": ["w"]})
        eventually(lambda: log.read_text().count("released") == 3)
    assert log.read_text().endswith("closed by the owner: True\n")


def test_a_method_may_declare_what_its_call_lacks_and_gets_none():
    with launch("Wordy") as worker:
        (command,) = worker.reset().tick({}, observe=True).state["commands"]
    assert (command["cameras"], command["rest"]) == (None, ["episode_id", "step"])


def test_asking_for_a_camera_that_has_gone_is_no_worker_error():
    with launch("Fading") as worker:
        assert list(worker.reset().tick({}, cameras=["map", "screen"]).images) == ["screen"]
        assert not worker.outcome().success


def test_the_cause_that_is_kept_from_the_agent_is_in_the_workers_log(tmp_path):
    log = tmp_path / "log"
    with harness_rpc.launch(factory="tests.protocol.probe:Bare", log=log) as worker:
        with pytest.raises(harness_rpc.WorkerError, match="its log"):
            worker.reset().observe()
        assert "float64" in log.read_text()


@pytest.mark.parametrize("raises", [True, False])
def test_a_call_method_that_knows_no_snapshot_is_said_to_have_none(raises):
    with launch("Deaf", raises=raises) as worker:
        worker.reset()
        with pytest.raises(harness_rpc.Unsupported, match="no snapshot"):
            worker.snapshot()


def test_a_log_that_cannot_be_written_is_named(tmp_path):
    with pytest.raises(harness_rpc.ConfigError, match="absent"):
        harness_rpc.launch("fakegame", log=tmp_path / "absent" / "log")

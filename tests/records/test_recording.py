import asyncio
import os
import signal
import subprocess
import sys
import textwrap
import time

import numpy as np
import pytest
from mcap.reader import make_reader

import harness_rpc
from harness_rpc import ConfigError, Unreachable, WorkerError, open_record
from harness_rpc.gate.recording import REJECTION_BYTES
from harness_rpc.v1 import worker_pb2
from tests.protocol import support
from tests.protocol.probe import MARKER
from tests.protocol.support import ROOT, Stub, eventually, refusal
from tests.records.conftest import launch
from tests.records.games import scene


def shows(moment, step):
    return np.array_equal(moment.images["screen"], scene(step))


def test_a_record_holds_the_whole_episode(worker, file):
    began = time.time()
    env = worker.reset("play", seed=7, step_limit=90, record=file)
    env.tick({"keys": ["w"]}, observe=True)
    env.tick({"dx": 9999})
    env.tick({"speed": 1})
    env.tick({"dx": 1}, observe=True, max_side=16, format="jpeg")
    env.ticks([{"dx": dx} for dx in range(2, 45)], observe=True)
    env.tick({"keys": ["q"]})
    outcome = worker.outcome()

    record = open_record(file.parent)
    assert (record.task, record.seed, record.instruction) == ("play", 7, "play 7")
    assert (record.format_version, record.step_limit, record.episode_id) == (2, 90, env.episode_id)
    assert (record.complete, record.ending, record.outcome) == (True, "terminated", outcome)
    assert record.profile == worker.profile()
    assert began - 1 < record.started_at < time.time()
    steps = list(record)
    assert [step.command["dx"] for step in steps] == [*range(45), 0]
    assert steps[0].command == {"keys": ["w"], "buttons": [], "dx": 0, "dy": 0}
    for number, step in enumerate(steps):
        assert (step.step, step.reward, step.executed) == (number, 0.5, True)
        assert shows(step.after, number + 1) and shows(step.before, number)
        assert step.after.state == {"ticks": number + 1, "step": number + 1, "ended": number == 45}
        assert step.before.seconds <= step.seconds <= step.after.seconds
        assert step.tick_seconds > 0
    turn, malformed = steps[1].rejected
    assert (turn.command["dx"], turn.reasons[0].check, turn.executed) == (9999, "turn", False)
    assert (malformed.command, malformed.reasons[0].got) == (None, "speed")
    assert (len(record.attempts), len(record.moments)) == (48, 47)


def test_recording_changes_no_reply_and_shares_the_agents_observation(launched, file):
    def play(**options):
        env = launched.reset("play", **options)
        replies = [env.tick({"dx": 150 * n}, observe=True) for n in (1, 3, 2, 1)]
        seen = [(r.executed, r.state, r.images["screen"].tobytes()) for r in replies]
        return seen, launched.outcome().details["looks"]

    (_, start), (plain, before), (recorded, after) = play(), play(), play(record=file)
    assert recorded == plain
    assert after - before == before - start + 1  # the first image, which nobody asked for


def test_all_cameras_are_kept_exactly_with_their_calibration(file):
    with support.launch("Cameras") as worker:
        env, seen = worker.reset(record=file), []
        for _ in range(4):
            env.tick({}, observe=True, cameras=["grey"])
            seen.append(env.observe())
        worker.outcome()
    for step, view in zip(open_record(file), seen, strict=True):
        assert step.after.images.keys() == {"screen", "grey", "depth"}
        for camera, pixels in step.after.images.items():
            assert pixels.dtype == view.images[camera].dtype
            assert np.array_equal(pixels, view.images[camera])
        assert list(step.after.calibration) == ["depth"]
        assert np.array_equal(step.after.calibration["depth"].intrinsics, np.eye(3) * 2)


def test_a_worker_error_is_recorded_with_its_command(worker, file):
    env = worker.reset(record=file)
    env.tick({})
    with pytest.raises(WorkerError):
        env.tick({"keys": ["x"]})
    with pytest.raises(WorkerError):
        worker.outcome()
    record = open_record(file)
    assert (record.outcome, record.ending, len(record.steps)) == (None, "worker_error", 1)
    assert MARKER in record.error and MARKER in record.attempts[-1].error
    assert record.attempts[-1].command["keys"] == ["x"]


def test_an_image_that_nobody_asked_for_cannot_fail_the_episode(file):
    with launch("Blinking") as worker:
        worker.reset(record=file).ticks([{}, {}, {"keys": ["q"]}])
        assert worker.outcome().success
    moments = open_record(file).moments
    assert moments[2].images == {} and "the camera is off" in moments[2].image_error
    assert shows(moments[3], 3)


def test_the_next_reset_or_restore_completes_a_record(worker, tmp_path):
    env = worker.reset("play", seed=5, record=tmp_path / "new" / "a.mcap")
    env.ticks([{}] * 3)
    saved = worker.snapshot()
    worker.restore(saved, record=tmp_path / "b.mcap").tick({"dx": 4})
    worker.reset(record=tmp_path / "c.mcap", record_images=False).tick({}, observe=True)
    worker.reset()
    first, second, third = map(
        open_record, map(tmp_path.joinpath, ["new/a.mcap", "b.mcap", "c.mcap"])
    )
    assert (first.complete, first.outcome, len(first.steps)) == (True, None, 3)
    assert (second.restored, second.first_step, second.task, second.seed) == (True, 3, "play", 5)
    assert second.steps[0].step == 3 and shows(second.steps[0].before, 3)
    assert not third.has_images and third.steps[0].after.images == {}


def test_closing_brings_back_a_record_of_many_pieces(endpoint, file):
    with harness_rpc.connect(endpoint, "secret") as worker:
        worker.reset(record=file).ticks([{}] * 1500)
    record = open_record(file)
    assert file.stat().st_size > 2 << 20
    assert record.complete and shows(record.steps[-1].after, 1500)


def test_the_asyncio_client_records_too(endpoint, file):
    async def play():
        async with harness_rpc.aio.connect(endpoint, "secret") as worker:
            await (await worker.reset(record=file)).tick({"keys": ["q"]})
            return await worker.outcome()

    assert asyncio.run(play()) == open_record(file).outcome


def test_a_record_lost_with_its_endpoint_is_reported(file):
    with support.served("--factory", support.PROBE) as (process, address):
        worker = harness_rpc.connect(address)
        worker.reset(record=file).tick({})
        process.kill()
    with pytest.warns(UserWarning, match="record did not come back"):
        worker.close()
    assert not file.exists()


def test_a_killed_worker_leaves_its_record_up_to_the_cut(file):
    with launch() as worker:
        worker.reset(record=file).ticks([{}] * 5)
        eventually(lambda: len(open_record(file).steps) == 5)
        os.kill(worker.pid, signal.SIGKILL)
        with pytest.raises(Unreachable):
            worker.outcome()
    record = open_record(file)
    assert not record.complete and shows(record.steps[4].after, 5)
    with file.open("rb") as stream:
        assert make_reader(stream).get_summary().statistics.channel_message_counts[2] == 5


def test_by_the_clock_the_missed_periods_and_the_last_moment_are_kept(file):
    with support.launch("Coasting", profile={"max_hz": 50}) as worker:
        env = worker.reset(record=file)
        results = [env.tick({})]
        time.sleep(0.1)
        results.append(env.tick({}))
        eventually(lambda: env.state()["ended"])
        worker.outcome()
    record = open_record(file)
    assert [step.missed_periods for step in record] == [each.missed_periods for each in results]
    assert record.steps[1].missed_periods > 0
    assert record.moments[-1].state["coasted"] == 40
    assert len(record.moments) < 20


def test_on_a_live_screen_before_is_the_image_last_shown(file):
    with launch("Live") as worker:
        env, shown = worker.reset(record=file), []
        for _ in range(3):
            for _ in range(30):
                env.tick({"type": "click", "x": -1, "y": 0}, observe=True)
            shown.append(env.observe().images["screen"].copy())
            shown.append(env.tick({"type": "noop"}, observe=True).images["screen"].copy())
        worker.outcome()
    record = open_record(file)
    kept = [moment.images["screen"] for step in record for moment in (step.before, step.after)]
    assert np.array_equal(kept, shown)
    assert len(record.moments) < 30
    assert record.profile["sandboxed"] is True


def test_floods_of_rejections_are_counted_and_huge_ones_not_kept(launched, file):
    env = launched.reset(record=file)
    env.tick({"keys": ["w" * 8_000_000]})
    for _ in range(300):
        env.tick({"keys": ["w" * 20_000]})
    env.tick({})
    env.tick({"dx": 9999})
    launched.outcome()
    record = open_record(file)
    assert file.stat().st_size < 1.2 * REJECTION_BYTES
    huge, *kept = record.steps[0].rejected
    assert huge.command is None and huge.omitted_bytes > 8_000_000 and huge.reasons
    assert len(kept) + record.steps[0].omitted_rejections == 300
    assert record.attempts[-1].reasons[0].check == "turn"  # each step brings new room


def test_only_the_run_starts_or_reads_a_record_and_never_by_path(endpoint, file):
    run = Stub(endpoint, "secret")
    named = worker_pb2.RecordOptions(file_id=str(file))
    assert refusal(run.reset, record=named) == ("INVALID_ARGUMENT", "BAD_REQUEST")
    assert not file.exists()
    run.reset()
    assert refusal(run.read_record) == ("INVALID_ARGUMENT", "BAD_REQUEST")
    agent = Stub(endpoint, run.reset(record={}).episode.agent_token)
    assert refusal(agent.read_record) == ("PERMISSION_DENIED", "PERMISSION_DENIED")
    assert refusal(run.read_record, episode_id="old") == ("FAILED_PRECONDITION", "WRONG_EPISODE")
    assert not run.read_record(offset=2**64 - 1).data
    file.write_bytes(run.read_record(finish=True).data)
    assert open_record(file).complete


def test_a_record_overwrites_nothing_and_a_failed_reset_leaves_none(worker, file):
    with pytest.raises(harness_rpc.BadRequest):
        worker.reset("unknown", record=file)
    assert not file.exists()
    file.write_text("mine")
    with pytest.raises(ConfigError, match="never overwrites"):
        worker.reset(record=file)
    with pytest.raises(ConfigError, match="takes a path"):
        worker.reset(record=True)
    assert file.read_text() == "mine"


@pytest.mark.parametrize("where", ["launched", "fetched"])
def test_a_full_disk_is_a_clear_error_and_loses_no_score(where, endpoint, tmp_path):
    script = """
        import sys, harness_rpc
        from tests.records.conftest import launch
        where, endpoint, file = sys.argv[1:]
        with launch() if where == "launched" else harness_rpc.connect(endpoint, "secret") as worker:
            worker.reset(record=file).ticks([{}] * 300)
            try:
                worker.outcome()
            except harness_rpc.RecordError as error:
                print(error, worker.outcome().steps, len(harness_rpc.open_record(file).steps) > 5)
    """
    small_disk = ["bwrap", "--dev-bind", "/", "/", "--size", "200000", "--tmpfs", tmp_path]
    command = [sys.executable, "-c", textwrap.dedent(script), where, endpoint, tmp_path / "a.mcap"]
    said = subprocess.check_output([*small_disk, *command], cwd=ROOT, text=True)
    assert said.endswith("No space left on device 300 True\n")


def test_a_worker_that_records_nothing_imports_no_mcap(file):
    with launch("Introspective") as worker:
        assert not worker.reset().tick({}, observe=True).state["mcap"]
        assert worker.reset(record=file).state()["mcap"]

import pytest

import harness_rpc
from harness_rpc import ConfigError, runner
from harness_rpc.replay import launch_for, replay
from tests.replay.conftest import FACTORY, STEPS, harness


@pytest.mark.parametrize(
    ("bench", "task", "steps", "options"),
    [
        ("fakegame", "narrows", 60, ""),
        ("doom", "health_gathering", 40, "width = 320\nheight = 240"),
        ("arm", "push", 8, ""),
    ],
)
def test_the_built_in_simulations_replay_exactly(bench, task, steps, options, tmp_path):
    experiment = tmp_path / "short.toml"
    experiment.write_text(f'bench = "{bench}"\nbudget.max_steps = {steps}\n[worker]\n{options}')
    runner.run(experiment, tasks=[task], seeds=[7], output=tmp_path / "out", isolate=False)
    done = harness("replay", tmp_path / "out" / task / "seed-7", cwd=tmp_path)
    assert done.stdout == f"Exact: {steps} step(s), with the same state, frames, outcome.\n"
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("change", "step", "path", "words"),
    [
        ("instruction", 0, "instruction", "was 'Go', is now 'Stop'"),
        ("frames", 0, "frames.screen", "1 pixel(s) differ, from (9, 30) to (9, 30)"),
        ("frames", 4, "frames.screen", "1 pixel(s)"),
        ("state", 5, "state.place[2]", "was 1.0, is now 1.0000000000000002"),
        ("empty", 1, "state.bag", "was absent"),
        ("reward", 2, "reward", "was 1.0, is now 2.0"),
        ("ended", 8, "state.ended", "is now True"),
        ("verdict", 3, "verdict", "passed; now it got rejected (way: not that way)"),
        ("lenient", 6, "verdict", "now it passed"),
        ("worker", 7, "worker", "worn out"),
        ("outcome", STEPS, "outcome.success", "was True, is now False"),
    ],
)
def test_a_changed_worker_is_caught_at_the_right_step(record, drifting, change, step, path, words):
    difference = replay(record, drifting(change, step))
    assert (difference.step, list(difference.findings)) == (step, [path])
    assert words in difference.findings[path]


def test_an_ignored_path_hides_only_what_lies_below_it(record, drifting):
    worker = drifting("state", 5)
    assert replay(record, worker, ["state.place"]) is None
    assert replay(record, worker, ["state.pla", "frames"]).step == 5
    with pytest.raises(ConfigError, match="a path begins with"):
        replay(record, worker, ["place"])


def test_the_ids_that_elements_got_by_being_listed_are_no_difference(record, drifting):
    assert replay(record, drifting("ids")) is None


def test_a_workers_failure_must_repeat_too(drifting, tmp_path):
    failing = drifting("worker", 2)
    with pytest.raises(harness_rpc.WorkerError):
        failing.reset(record=tmp_path).ticks([{}] * 3)
    failing.finish_record()
    record = harness_rpc.open_record(tmp_path)
    assert replay(record, failing) is None
    assert replay(record, drifting()).step == 2


def test_a_record_that_was_cut_replays_as_far_as_it_goes(record, drifting, tmp_path):
    whole, lengths = record.path.read_bytes(), set()
    for size in range(0, len(whole), len(whole) // 40):
        (tmp_path / "cut.mcap").write_bytes(whole[:size])
        if (cut := harness_rpc.open_record(tmp_path / "cut.mcap")).moments:
            assert replay(cut, drifting()) is None
            lengths.add(len(cut.steps))
    assert len(lengths) > 2


def test_a_difference_gives_status_1(record, tmp_path):
    (options := tmp_path / "options.toml").write_text('change = "frames"\nat = 4')
    done = harness("replay", record.path, "--factory", FACTORY, "--options", options)
    assert done.returncode == 1
    assert done.stdout.startswith("First difference at step 4:\n  frames.screen: ")


def test_a_record_of_no_known_bench_asks_for_its_worker(record):
    with pytest.raises(ConfigError, match="--bench or --factory"):
        launch_for(record)

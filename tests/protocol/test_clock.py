"""Worlds that run in real time."""

import itertools
import time

import pytest

from harness_rpc.gate import clock
from tests.protocol.support import eventually, launch


class Loop:
    """An agent's loop against the clock, in made-up time."""

    def __init__(self, monkeypatch, hz):
        self.now = 100.0
        monkeypatch.setattr(clock, "monotonic", lambda: self.now)
        self.clock = clock.RealTimeClock(hz)

    def tick_after(self, work):
        self.now += work
        self.now = (
            max(self.now, self.clock.next_tick_time()) + 0.0004
        )  # every wake-up is a bit late
        period = self.clock.period()
        self.clock.first_free_period = period + 1
        return period, self.now - 100


def test_a_loop_does_not_drift_and_a_stall_brings_no_burst(monkeypatch):
    loop = Loop(monkeypatch, 20)
    ticks = [loop.tick_after(0.515 if i == 1000 else 0.015) for i in range(2000)]
    assert [period for period, _ in ticks] == [*range(1, 1001), *range(1011, 2011)]
    assert all(at == pytest.approx(period / 20, abs=0.001) for period, at in ticks)


@pytest.mark.parametrize("work", [0.0, 0.049, 0.055, 0.0615, 0.07, 0.099, 0.26])
def test_commands_are_never_much_less_than_a_period_apart(monkeypatch, work):
    loop = Loop(monkeypatch, 20)
    times = [loop.tick_after(work * (i % 2))[1] for i in range(50)]
    assert min(b - a for a, b in itertools.pairwise(times)) > 0.037


def test_a_real_loop_gets_one_command_a_period_and_is_told_of_those_missed(transport):
    with launch("Coasting", transport, profile={"max_hz": 20}) as worker:
        env = worker.reset()
        results = []
        for i in range(16):
            time.sleep(0.5 if i == 8 else 0.015)
            results.append(env.tick({}))
    assert results[8].missed_periods >= 9
    times = results[-1].state["times"]
    periods = sum(1 + result.missed_periods for result in results[1:])
    # Each command ran inside the period that it was counted in, however loaded the machine.
    assert times[-1] - times[0] == pytest.approx(periods / 20, abs=0.1)
    assert results[-1].state["coasted"] >= 3


def test_the_world_runs_on_and_ends_without_any_tick(transport):
    with launch("Coasting", transport, profile={"max_hz": 100}) as worker:
        views = list(worker.reset().frames())
        assert worker.outcome().terminated
    assert len(views) > 2 and views[-1].state["coasted"] == 40
    assert {view.step for view in views} == {0}


def test_keys_are_let_go_after_a_period_with_no_command(transport):
    with launch(transport=transport, profile={"max_hz": 50}) as worker:
        env = worker.reset()
        env.tick({"keys": ["w"]})
        eventually(lambda: env.state()["ticks"] == 2)
        time.sleep(0.1)
        assert [command["keys"] for command in env.state()["commands"]] == [["w"], []]
        assert env.step == 1


def test_a_real_time_episode_keeps_its_pace_after_a_restore(worker):
    worker.reset(real_time=True)
    times = worker.restore(worker.snapshot()).ticks([{}] * 4).state["times"]
    assert times[-1] - times[0] > 1.5 / 20

import asyncio
import time
from itertools import pairwise

import numpy as np
import pytest

import harness_rpc
from benchmarks.children import server
from harness_rpc.client.asking_ahead import AskingAhead
from tests.protocol.probe import picture
from tests.protocol.support import launch


@pytest.fixture
def far(monkeypatch):
    """A ticking world, its variables for a distant watcher, and whether each answer asked ahead."""
    asked, answered = [], AskingAhead.answered

    def noting(self, outstanding):
        asked.append(outstanding)
        answered(self, outstanding)

    monkeypatch.setattr(AskingAhead, "answered", noting)
    with (
        launch(transport="grpc") as worker,
        server("benchmarks.relay", worker.address.split(":")[1], 1000, 8) as port,
    ):
        env = worker.reset()
        yield env, env.attachment() | {"HARNESS_ADDRESS": f"127.0.0.1:{port}"}, asked


def check(views):
    for earlier, later in pairwise(views):
        assert later.frame == earlier.frame + 1 + later.dropped
        assert np.array_equal(later.images["screen"], picture(0, later.step))
    assert views[-1].ended


def test_a_quick_watcher_asks_ahead_and_one_that_pauses_still_gets_the_newest(far):
    env, variables, asked = far
    views, paused = [], False
    for view in harness_rpc.attach(variables).frames():
        assert view.step == env.step
        views.append(view)
        if not view.ended:
            env.tick({"keys": ["q"] * (view.step >= 80)})
        if asked[-1:] == [True] and not paused:
            # The request on its way is answered with a frame that is then overtaken.
            time.sleep(0.2)
            paused = env.ticks([{}] * 3).executed
    check(views)
    assert paused and False in asked[asked.index(True) :]


def test_asyncio_asks_ahead_too(far):
    env, variables, asked = far

    async def watch():
        views = []
        async for view in (await harness_rpc.aio.attach(variables)).frames():
            views.append(view)
            if not view.ended:
                env.tick({"keys": ["q"] * (view.step >= 70)})
        return views

    check(asyncio.run(watch()))
    assert any(asked)

import asyncio
import time
from itertools import pairwise

import numpy as np
import pytest

import harness_rpc
from benchmarks.children import server
from harness_rpc.client.prefetch import Prefetcher
from tests.protocol.probe import image_at
from tests.protocol.support import launch


@pytest.fixture
def far(monkeypatch):
    """An episode, its variables for a distant watcher, and whether each reply had a prefetch."""
    prefetched, record_reply = [], Prefetcher.record_reply

    def spy(self, in_flight):
        prefetched.append(in_flight)
        record_reply(self, in_flight)

    monkeypatch.setattr(Prefetcher, "record_reply", spy)
    with (
        launch(transport="grpc") as worker,
        server("benchmarks.relay", worker.address.split(":")[1], 1000, 8) as port,
    ):
        env = worker.reset()
        yield env, env.attachment() | {"HARNESS_ADDRESS": f"127.0.0.1:{port}"}, prefetched


def check(views):
    for earlier, later in pairwise(views):
        assert later.frame == earlier.frame + 1 + later.dropped
        assert np.array_equal(later.images["screen"], image_at(0, later.step))
    assert views[-1].ended


def test_a_quick_watcher_prefetches_and_one_that_pauses_still_gets_the_newest(far):
    env, variables, prefetched = far
    views, paused = [], False
    for view in harness_rpc.attach(variables).frames():
        assert view.step == env.step
        views.append(view)
        if not view.ended:
            env.tick({"keys": ["q"] * (view.step >= 80)})
        if prefetched[-1:] == [True] and not paused:
            # The request on its way is record_reply with a frame that is then overtaken.
            time.sleep(0.2)
            paused = env.ticks([{}] * 3).executed
    check(views)
    assert paused and False in prefetched[prefetched.index(True) :]


def test_asyncio_prefetches_too(far):
    env, variables, prefetched = far

    async def watch():
        views = []
        async for view in (await harness_rpc.aio.attach(variables)).frames():
            views.append(view)
            if not view.ended:
                env.tick({"keys": ["q"] * (view.step >= 70)})
        return views

    check(asyncio.run(watch()))
    assert any(prefetched)

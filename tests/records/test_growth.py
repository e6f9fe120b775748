"""A record grows with what changes, and still gives each moment exactly, in any order."""

import json
import random

import numpy as np
import pytest

from harness_rpc import open_record
from harness_rpc.frames import Frame
from harness_rpc.records.states import apply_delta, delta_of
from harness_rpc.records.writer import Event, RecordedImage, RecordWriter
from harness_rpc.v1 import image_pb2, record_pb2
from tests.protocol.probe import image_at

STEPS = 200
TEXT = random.Random(0).randbytes(100_000).hex()
STATES = {
    "unchanging": lambda step: {"text": TEXT},
    "both ends change": lambda step: {"first": step, "text": TEXT, "last": step / 7},
    "large from step 1": lambda step: {"text": TEXT * bool(step)},
    "a log that grows": lambda step: {"log": list(range(step)), "text": TEXT},
    "a window that slides": lambda step: {"text": TEXT[20 * step :][:190_000]},
    "a cell of a grid": lambda step: {
        "grid": [0] * (90 * step) + [step] + [0] * (20_000 - 90 * step)
    },
}


def write(file, state_at, pixels_at=None):
    with file.open("x+b") as stream:
        writer = RecordWriter(stream.fileno())
        for step in range(STEPS):
            state_json = json.dumps(state_at(step))
            moment = record_pb2.RecordedMoment(header={"step": step}, state_json=state_json)
            pixels = [pixels_at(step)] if pixels_at else []
            images = (RecordedImage(Frame(each), image_pb2.Image(camera="eye")) for each in pixels)
            writer.add(Event(step, step, moment, tuple(images)))
        writer.finish()
    return file.stat().st_size


@pytest.mark.parametrize("state_at", STATES.values(), ids=STATES)
def test_a_large_state_is_stored_once(file, state_at):
    assert write(file, state_at) < len(json.dumps(state_at(1))) + 300 * STEPS
    with open_record(file) as record:
        for step in (199, 0, 127, 128, 1, 64):
            assert record.moments[step].state == state_at(step) | {"step": step, "ended": False}


def test_a_still_image_is_stored_again_only_after_it_has_changed(file):
    scenes = [image_at(seed, 0, 320, 240) for seed in (0, 1)]

    def pixels_at(step):
        pixels = scenes[step >= 110].copy()
        pixels[0, 0] = step
        return pixels

    # The first scene, the change to the second, and its key frame; then the previews.
    assert write(file, lambda _: {}, pixels_at) < 3.2 * scenes[0].nbytes + 21 * 50_000
    with open_record(file) as record:
        for step in [*range(STEPS), *random.Random(0).sample(range(STEPS), 30)]:
            assert np.array_equal(record.moments[step].images["eye"], pixels_at(step))


def test_any_delta_rebuilds_its_state():
    rng = random.Random(0)
    for _ in range(300):
        base = bytes(
            rng.choices(rng.choice([b"0", b"0,", bytes(range(256))]), k=rng.randrange(3000))
        )
        state = bytearray(base)
        for _ in range(rng.randrange(8)):
            at, other = rng.randrange(3000), rng.randrange(3000)
            new = rng.choice([rng.randbytes(rng.randrange(50)), base[other : other + 300]])
            state[at : at + rng.randrange(200)] = new
        assert apply_delta(base, delta_of(base, bytes(state))) == state

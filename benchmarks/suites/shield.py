"""The shield

The range and jump check of 14 joints (two arms, each with a gripper) on a command that passes,
beside the same check in NumPy with its constants prepared in advance. Both get float64 arrays, and
must first agree on 2,000 seeded commands. The second table has the whole cost of a command, from
the dict or array, through a new message, to the shield's verdict; the robot's `fk` there does no
work of its own.
"""

from types import SimpleNamespace

import numpy as np

from benchmarks.options import Options
from benchmarks.report import Comparison, Table, compared, with_spread
from harness_rpc._bounds import JointBounds
from harness_rpc.kinds import KINDS, build_profile
from harness_rpc.latency.sampling import Timing
from harness_rpc.v1.profile_pb2 import Command

# One call is too short for the clock.
BATCH = 200
LOW, HIGH, TOLERANCE = np.full(14, -2.0), np.full(14, 2.0), 0.001
JUMP = np.tile([0.3] * 6 + [np.inf], 2)
MEASURED = np.linspace(-1, 1, 14)
TARGET = MEASURED + 0.1
ARMS = {
    "kind": "robot",
    "action_low": LOW,
    "action_high": HIGH,
    "groups": [{"name": side, "joints": 6, "gripper": True} for side in ("left", "right")],
}
HANDS = {"poses": {side: [0.3, 0.0, 0.2, 1.0, 0.0, 0.0, 0.0] for side in ("left", "right")}}
COMMANDS = {
    "game: two keys and a turn": ({"kind": "game"}, [], {"keys": ["w", "a"], "dx": 4}),
    "desktop: a click": (
        {"kind": "desktop", "screen": [1920, 1080]},
        [],
        {"type": "click", "x": 40, "y": 90},
    ),
    "desktop: 2,000 characters": (
        {"kind": "desktop", "screen": [1920, 1080]},
        [],
        {"type": "type", "text": "é" * 2000},
    ),
    "robot: 14 joints": (ARMS, [], TARGET),
    "robot: 14 joints and two hands": (ARMS, ["fk"], TARGET),
}


def numpy_check(last):
    floor, ceiling = LOW - TOLERANCE, HIGH + TOLERANCE

    def check(target, measured):
        # NaN and infinity fail these comparisons, so they need no test of their own.
        good = (target >= np.minimum(floor, measured)) & (target <= np.maximum(ceiling, measured))
        good &= np.minimum(np.abs(target - measured), np.abs(target - last)) <= JUMP
        return not good.all()

    return check


def batched(function, first, second):
    def batch():
        for _ in range(BATCH):
            function(first, second)

    return batch


def per_call(batches, options):
    timings = options.sample(batches, 20)
    return {n: Timing(round_medians=[m / BATCH for m in t.rounds]) for n, t in timings.items()}


def kernels(options):
    bounds = JointBounds(LOW, HIGH, JUMP, TOLERANCE)
    bounds.load(MEASURED)
    checks = {"Cython": bounds.check, "NumPy": numpy_check(MEASURED)}
    rng = np.random.default_rng(0)
    for _ in range(2000):
        measured = rng.uniform(-2.05, 2.05, 14)
        target = measured + rng.normal(0, 0.13, 14)
        assert bool(checks["Cython"](target, measured)) == checks["NumPy"](target, measured)
    assert not bounds.check(TARGET, MEASURED)
    return per_call({name: batched(c, TARGET, MEASURED) for name, c in checks.items()}, options)


def whole_command(facts, calls, command, options):
    state = {"joints": MEASURED}
    world = SimpleNamespace(state=lambda: state, call=lambda name, joints: HANDS)
    kind, message = KINDS[facts["kind"]], Command()
    shield = kind.shield(
        build_profile({"name": "b", "control_hz": 50, **facts}, None, calls), world
    )
    kind.pack(command, message)

    def pack():
        for _ in range(BATCH):
            kind.pack(command, Command())

    def check():
        for _ in range(BATCH):
            assert not shield.check(message, 0)[1]
            shield.commit(0)

    times = per_call({"pack": pack, "check": check}, options)
    return map(with_spread, times.values())


def run(options: Options):
    times = kernels(options)
    yield compared([Comparison("Check 14 joints", times["Cython"], "NumPy", times["NumPy"])])
    yield Table(
        ["Command", "Pack (client)", "Check and commit (gate)"],
        [[name, *whole_command(*case, options)] for name, case in COMMANDS.items()],
    )

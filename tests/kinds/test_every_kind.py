import json
import math
import random
import subprocess
import sys

import numpy as np
import pytest
from google.protobuf.message import DecodeError

from harness_rpc.kinds import Reason, build_profile, profile_dict
from harness_rpc.v1.profile_pb2 import Command
from tests.kinds.rig import UNKNOWN_FIELD, Rig, World
from tests.kinds.test_robot import ARM, BOX, gantry

CLICK = {"type": "click", "x": 1, "y": 2, "button": "right", "count": 2, "settle_ms": 5}
SAMPLES = {
    "game": ({"control_hz": 20, "channels": {"aim": ["dx"]}}, {"keys": ["w"], "dx": 3}),
    "desktop": ({"screen": [8, 8], "apps": ["editor"]}, CLICK),
    "browser": ({"screen": [8, 8], "allowed_origins": ["https://a.test"], "max_hz": 5}, CLICK),
    "robot": (ARM | {"shield": BOX, "cameras": {"top": [4, 3], "side": {}}}, [0.1, 0, 0]),
}
ODD = [None, True, -1, 2**31, 10**5000, math.nan, "", "\ud800", b"x", [], [[]], [None], {}, {1: 2}]
ODD += [object(), np.zeros(()), np.zeros((2, 2)), np.array(["a"]), 1j, {"a"}, np.longdouble(1)]
ODD += [np.timedelta64(1, "D"), np.ma.masked]


@pytest.fixture(params=SAMPLES)
def rig(request):
    facts, good = SAMPLES[request.param]
    world = World({"joints": [0, 0, 0]}, fk=gantry)
    rig = Rig({"kind": request.param, **facts}, world)
    rig.good, rig.form = good, "shape" if request.param == "robot" else "fields"
    return rig


def test_an_empty_command_or_one_of_another_kind_is_rejected(rig):
    assert rig.send(Command()) == [rig.form]
    for other in SAMPLES.keys() - {rig.kind.name}:
        assert rig.send(Command(**{other: {}})) == [rig.form]
        assert rig.kind.unpack(Command(**{other: {}})) is None


def test_an_unknown_field_is_rejected_at_any_depth(rig):
    for depth in range(3 if rig.kind.live else 2):
        part = message = rig.pack(rig.good)
        for name in [rig.kind.name, "click"][:depth]:
            part = getattr(part, name)
        part.MergeFromString(UNKNOWN_FIELD)
        assert rig.send(message) == [rig.form]
    assert rig.send(rig.good) == []


def test_no_python_value_makes_pack_or_check_raise(rig):
    rejected = 0
    for odd in ODD:
        keys = range(3) if isinstance(rig.good, list) else [*rig.good, "extra", 7]
        commands = [odd]
        for key in keys:
            commands.append(rig.good.copy())
            commands[-1][key] = odd
        for command in commands:
            rejected += bool(rig.send(command))
            json.dumps([vars(reason) for reason in rig.reasons], allow_nan=False)
    assert rejected > 3 * len(ODD)


def test_whatever_passes_of_damaged_bytes_is_a_command_that_a_client_could_send(rig):
    rng, good, passed = random.Random(0), rig.pack(rig.good).SerializeToString(), 0
    for _ in range(1500):
        data = bytearray(good)
        data[rng.randrange(len(data))] = rng.randrange(256)
        try:
            message = Command.FromString(bytes(data))
        except DecodeError:
            continue
        if not rig.send(message):
            passed += 1
            size = message.ByteSize()
            message.DiscardUnknownFields()
            assert message.ByteSize() == size
            assert rig.send(rig.plain) == []
    assert passed


def test_a_huge_command_gets_a_short_reply(rig):
    huge = {"game": {"keys": ["w"] * 100_000}, "robot": [0.0] * 500_000}
    text = "x" * 2_000_000
    told = {"check": text, "got_json": "[" * 8000, "limit_json": text, "message": text}
    for command in huge.get(rig.kind.name, {"type": "type", "text": text}), Command(malformed=told):
        assert rig.send(command) == [rig.form]
        assert len(repr((rig.plain, rig.reasons))) < 2000


def test_the_profile_that_agents_read_builds_the_same_profile_again(rig):
    read = profile_dict(rig.profile)
    again = build_profile(json.loads(json.dumps(read)), None, rig.profile.calls)
    assert profile_dict(again) == read


def test_a_reason_survives_the_wire():
    reason = Reason("element", {"id": "e1", "at": [1, 2.5]}, None, "e1 is gone")
    assert Reason.from_message(reason.to_message()) == reason
    assert str(reason) == "element: e1 is gone"


def test_a_client_does_not_import_what_reads_files():
    code = "import sys, harness_rpc.client; sys.exit('harness_rpc.toml_files' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)

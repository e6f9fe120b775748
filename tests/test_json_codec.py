"""Free-form values, with the standard library's JSON as the oracle."""

import enum
import json
import random
import struct
from collections import OrderedDict, namedtuple
from pathlib import Path
from types import MappingProxyType
from unittest.mock import Mock

import numpy as np
import pytest

from harness_rpc.wire.json_codec import dumps, loads

LEAVES = [None, True, False, 0, 3, 3.0, -0.0, 1e16, 2**63 - 1, -(2**63) - 1, 10**30, "", "null"]
LEAVES += [float("nan"), float("inf"), -float("inf"), 'é"\\\n\0😀', "\ud800"]


def random_value(rng, depth=0):
    shape = rng.randrange(4 if depth < 4 else 2)
    if shape == 0:
        return rng.choice(LEAVES)
    if shape == 1:
        return struct.unpack("d", rng.randbytes(8))[0]
    items = [random_value(rng, depth + 1) for _ in range(rng.randrange(5))]
    return items if shape == 2 else {rng.choice(LEAVES): item for item in items}


def test_every_value_survives_as_it_does_through_the_standard_library():
    rng = random.Random(0)
    for _ in range(3000):
        value = random_value(rng)
        text, expected = dumps(value), repr(json.loads(json.dumps(value)))
        assert repr(loads(text)) == repr(json.loads(text.encode())) == expected


def test_what_stands_for_a_plain_value_becomes_it():
    key = enum.Enum("Key", {"UP": "w"}, type=str).UP
    value = {
        np.int64(1): np.array([[1.5, np.nan]], np.float32),
        key: (key, enum.IntEnum("Level", "LOW").LOW, np.bool_(True), np.str_("a"), Path("a/b")),
        "point": namedtuple("Point", "x y")(np.float64(3), np.uint8(3)),
        "tables": [OrderedDict(a=1), MappingProxyType({"b": 2})],
    }
    assert dumps(value) == (
        '{"1":[[1.5,NaN]],"w":["w",1,true,"a","a/b"],"point":[3.0,3],"tables":[{"a":1},{"b":2}]}'
    )


@pytest.mark.parametrize("value", [b"a", {1}, 1j, {(1, 2): 3}, np.longdouble(1), Mock()], ids=type)
def test_anything_else_is_refused(value):
    with pytest.raises(TypeError):
        dumps([value])


def test_a_value_that_holds_itself_is_refused():
    loop = []
    loop.append((loop,))
    with pytest.raises(ValueError, match="512 deep"):
        dumps(loop)

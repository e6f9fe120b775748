"""Stores a large state as its differences from an earlier one, and rebuilds it.

The moment that lies `n` after the last whole state builds on the one at `n` with its lowest set bit
cleared, as Subversion's skip deltas do. So any state is at most log2(n) deltas from a whole one.
"""

from collections.abc import Callable

from harness_rpc.v1.record_pb2 import RecordedMoment, StateDelta
from harness_rpc.wire.rpcs import MAX_REPLY_BYTES

# A smaller state is stored whole, where other MCAP tools show it.
_MIN_STATE_BYTES = 1024
# After a difference, this many equal bytes show where the two states agree again.
_ANCHOR_BYTES = 32
# Shorter runs of equal bytes make the search skip further, which bounds its time on dense changes.
_LONG_RUN_BYTES = 256
_MAX_CHAIN = 64


class StateEncoder:
    """Encodes the states of one record, in order."""

    def __init__(self) -> None:
        self._since_whole = 0
        self._bases: list[tuple[int, bytes]] = []  # that later states need, by `_since_whole`

    def encode(self, moment: RecordedMoment) -> None:
        """Replaces the moment's `state_json` with a `state_delta`, if that halves its size."""
        state = moment.state_json.encode()
        if self._bases and len(state) >= _MIN_STATE_BYTES:
            number = self._since_whole = self._since_whole + 1
            while self._bases[-1][0] > number & (number - 1):
                self._bases.pop()
            base_number, base = self._bases[-1]
            delta = delta_of(base, state)
            if delta.ByteSize() < len(state) // 2:
                delta.moments_back = number - base_number
                moment.state_json = ""
                moment.state_delta.CopyFrom(delta)
                self._bases.append((number, state))
                return
        self._since_whole, self._bases = 0, [(0, state)]


def read_state(
    number: int, moment: RecordedMoment, read_moment: Callable[[int], RecordedMoment]
) -> str | bytes:
    """The JSON of the state of `moment`, which has this `number`. Damage raises ValueError."""
    deltas: list[StateDelta] = []
    while moment.HasField("state_delta"):
        deltas.append(moment.state_delta)
        if len(deltas) > _MAX_CHAIN:
            raise ValueError(f"the state of moment {number} builds on too many others")
        number -= moment.state_delta.moments_back
        moment = read_moment(number)
    if not deltas:
        return moment.state_json
    state = moment.state_json.encode()
    for delta in reversed(deltas):
        state = apply_delta(state, delta)
    return state


def delta_of(base: bytes, state: bytes) -> StateDelta:
    """Describes `state` as new bytes and copies from `base`."""
    spans: list[int] = []
    literals, view = [], memoryview(state)
    done = base_done = skip = 0  # `skip` bytes after `done` are taken to be new
    while (start := done + skip) < len(state):
        anchor, reach = state[start : start + _ANCHOR_BYTES], 4096 + 16 * skip
        if not base.startswith(anchor, found := base_done + skip):
            found = base.find(anchor, base_done, base_done + reach)
        if found < 0:
            found = base.rfind(anchor, max(0, base_done - reach), base_done + _ANCHOR_BYTES)
        if found >= 0:
            length = _equal_length(base, found, view[start:])
            literals.append(view[done:start])
            spans += skip, found, length
            done, base_done = start + length, found + length
            if length >= _LONG_RUN_BYTES:
                skip = 0
        skip = max(2 * skip, 8)
    return StateDelta(spans=spans, literals=b"".join([*literals, view[done:]]))


def apply_delta(base: bytes, delta: StateDelta) -> bytes:
    spans, literals, view = list(delta.spans), memoryview(delta.literals), memoryview(base)
    parts: list[memoryview] = []
    for new, start, length in zip(spans[::3], spans[1::3], spans[2::3], strict=True):
        parts += literals[:new], view[start : start + length]
        literals = literals[new:]
    if sum(map(len, parts)) > MAX_REPLY_BYTES:
        raise ValueError("a state is larger than any that a worker can send")
    return b"".join([*parts, literals])


def _equal_length(base: bytes, start: int, text: memoryview) -> int:
    """How many of the first bytes of `text` stand in `base` at `start`."""
    length, size, growing = 0, _ANCHOR_BYTES, True
    while size and length < len(text):
        if base.startswith(piece := text[length : length + size], start + length):
            length += len(piece)
        else:
            growing = False
        size = size * 2 if growing else size // 2
    return length

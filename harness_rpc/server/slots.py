"""The worker's side of the shared memory: slots that it writes and the client can only read."""

import fcntl
import math
import os
from collections.abc import Callable
from typing import Any

import numpy as np

from harness_rpc._lane import Mapping
from harness_rpc.frames import DTYPES, Pixels
from harness_rpc.wire.lane import MAILBOX_BYTES, MAX_SLOTS

MAX_SHARED_BYTES = 2 << 30  # for all connections; beyond it pixels travel in the message
_F_SEAL_FUTURE_WRITE = 0x10  # Linux 5.1; `fcntl` names it from Python 3.13


class Slot:
    def __init__(self, number: int, size: int) -> None:
        self.number = number
        self.bit = 1 << number
        self.fd = os.memfd_create("harness-frame", os.MFD_CLOEXEC | os.MFD_ALLOW_SEALING)
        try:
            os.posix_fallocate(self.fd, 0, size)
            self.memory: Any = Mapping(self.fd, size, writable=True)
            # From here on ours is the only mapping that can write, whatever the client does.
            seals = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | _F_SEAL_FUTURE_WRITE
            fcntl.fcntl(self.fd, fcntl.F_ADD_SEALS, seals | fcntl.F_SEAL_SEAL)
        except OSError:
            os.close(self.fd)
            raise
        self.layout: object = None  # what `array` was made for
        self.array: Pixels


class Slots:
    def __init__(self, shared_bytes: Callable[[], int]) -> None:
        """`shared_bytes` gives the `size` of all connections' slots together."""
        self._slots: list[Slot] = []
        self._shared_bytes = shared_bytes
        self.size = 0
        self._room = MAX_SHARED_BYTES
        self.busy = 0  # a bit for each slot that the client holds or this reply has taken
        self.fresh: list[Slot] = []  # those whose descriptors the client has yet to get

    def take(self, shape: tuple[int, ...], pixel_type: int, canvas: bool) -> Slot | None:
        """A free slot whose `array` has this shape, or None if there is no room.

        A canvas keeps its array object only for as long as nothing else is written to its slot.
        """
        layout = (shape, pixel_type, canvas)
        for slot in self._slots:
            if slot.layout == layout and not self.busy & slot.bit:
                break
        else:
            dtype = DTYPES[pixel_type]
            if (spare := self._make_room(math.prod(shape) * dtype.itemsize)) is None:
                return None
            slot = spare
            slot.layout, slot.array = layout, np.ndarray(shape, dtype, slot.memory)
        self.busy |= slot.bit
        return slot

    def open_mailbox(self) -> Mapping | None:
        """Call first, so that it gets the number `MAILBOX`."""
        if (slot := self._make_room(MAILBOX_BYTES)) is None:
            self._room = 0  # or an image's slot would get that number
        return slot.memory if slot else None

    def hand_over(self) -> tuple[int, list[int]]:
        """The bits and the descriptors of the fresh slots. The caller closes the descriptors."""
        fresh, self.fresh = sorted(self.fresh, key=lambda slot: slot.number), []
        return sum(slot.bit for slot in fresh), [slot.fd for slot in fresh]

    def close(self) -> None:
        """What the client still holds is never written again, and no new slot is made."""
        for fd in self.hand_over()[1]:
            os.close(fd)
        self._slots, self._room = [], 0

    def _make_room(self, size: int) -> Slot | None:
        free = [slot for slot in self._slots if not self.busy & slot.bit]
        if fitting := [slot for slot in free if slot.memory.size >= size]:
            return min(fitting, key=lambda slot: slot.memory.size)
        number = len(self._slots)
        if number == MAX_SLOTS and free:
            number = free[0].number
        if number == MAX_SLOTS or self._shared_bytes() + size > self._room:
            return None
        try:
            slot = Slot(number, size)
        except OSError:  # out of descriptors or memory, or a kernel that can't seal
            return None
        self._slots[number : number + 1] = [slot]
        self.size = sum(each.memory.size for each in self._slots)
        self.fresh.append(slot)
        return slot

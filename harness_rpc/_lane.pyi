from typing import Any

class Poller:
    contended_seconds: float
    """Waits for sockets, and busy-waits briefly first if recent waits were short."""

    spin_seconds: float
    """The longest busy wait. After a wait that took longer, the next one sleeps at once."""
    first_pause_seconds: float
    """How long it stops busy-waiting when it first finds its core contended."""

    def __init__(self, may_move: bool = False) -> None:
        """With `may_move`, a thread that has to share its core moves itself to another."""
    def watch(self, fd: int, writing: bool = False) -> None: ...
    def forget(self, fd: int) -> None: ...
    def wait(self, seconds: float, spin: bool = True) -> list[int]: ...
    def spin_for(self, seconds: float) -> bool | None: ...
    def collect(self, mailbox: Mapping, serial: int) -> bytes | None:
        """Busy-waits briefly for the message `serial` of `mailbox.post`; None if it is late."""

class Mapping:
    """A block of shared memory, mapped with mmap."""

    size: int
    def __init__(self, fd: int, size: int, writable: bool) -> None: ...
    def post(self, serial: int, message: bytes) -> None: ...
    def __buffer__(self, flags: int, /) -> memoryview: ...

def held(arrays: dict[int, Any]) -> int:
    """The bit mask of the slots, among {number: array}, of which the agent still has a view."""

def current_core() -> int:
    """The core that this thread runs on, or -1."""

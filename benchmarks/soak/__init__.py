"""Under faults

Each part runs in a network namespace of its own, with real processes and sockets. The worker keeps
a checksum of every command that it ran, and draws each frame from it; the client works out both by
itself and compares them after every tick.
"""

from typing import NamedTuple


class Finding(NamedTuple):
    what: str
    measured: str
    target: str
    met: bool

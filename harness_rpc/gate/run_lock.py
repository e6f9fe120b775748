"""The lock by which a run keeps a worker that has no token to itself."""

import math
from hmac import compare_digest
from time import monotonic

from harness_rpc.wire.tokens import LOCK_RENEWAL_SECONDS, LOCK_SECONDS

_MAX_MISSED_RENEWALS = round(LOCK_SECONDS / LOCK_RENEWAL_SECONDS)


class RunLock:
    """A secret that stands in for the run's token, and whether its holder is still there.

    The secret outlasts its holder, until another run takes the worker and so discards the episode.
    No score is ever left open.
    """

    def __init__(self) -> None:
        self.secret = b""  # empty while the worker is open to all
        self._missed_renewals = _MAX_MISSED_RENEWALS
        self._next_check = math.inf

    @property
    def held(self) -> bool:
        return self._missed_renewals < _MAX_MISSED_RENEWALS

    def opens_with(self, token: bytes) -> bool:
        return bool(token) and compare_digest(token, self.secret)

    def hold(self, secret: bytes) -> None:
        """Takes or renews the lock."""
        self.secret, self._missed_renewals = secret, 0
        self._next_check = monotonic() + LOCK_RENEWAL_SECONDS

    def release(self) -> None:
        self._missed_renewals, self._next_check = _MAX_MISSED_RENEWALS, math.inf

    def run_timer(self) -> float:
        """Counts missed renewals, and returns when to call again.

        A slow call counts as one, however long it took, as renewals were queued behind it.
        """
        if (now := monotonic()) >= self._next_check:
            self._missed_renewals += 1
            self._next_check = now + LOCK_RENEWAL_SECONDS if self.held else math.inf
        return self._next_check

"""Takes and renews a run's lock on a worker that has no token."""

import secrets
import threading
import time
from contextlib import suppress
from dataclasses import replace

from harness_rpc import errors
from harness_rpc.client.blocking_io import BLOCKING_IO, run_sync
from harness_rpc.client.connection import RECONNECT_SECONDS, Connection, ConnectionSettings
from harness_rpc.v1 import worker_pb2
from harness_rpc.wire.rpcs import LOCK
from harness_rpc.wire.tokens import LOCK_RENEWAL_SECONDS, LOCK_SECONDS

# How long `release` waits for a busy worker. After that the lock lapses by itself.
_RELEASE_SECONDS = 1.0


class LockHolder:
    """Holds the lock, from a thread and a connection of its own. Its methods block."""

    def __init__(self, settings: ConnectionSettings, token: str) -> None:
        self.secret = secrets.token_urlsafe(24)
        self._connection, self._token = Connection(replace(settings, io=BLOCKING_IO)), token
        self._in_call, self._released = threading.Lock(), threading.Event()
        self._renewer = threading.Thread(name="harness-lock", target=self._renew, daemon=True)

    def acquire(self) -> None:
        """Waits long enough for the lock of a killed run to lapse."""
        address, deadline = self._connection.settings.address, time.monotonic() + LOCK_SECONDS + 2
        try:
            while not self._send(retry_timeout=RECONNECT_SECONDS):
                if time.monotonic() >= deadline:
                    raise errors.ConfigError(f"another run is using the worker at {address}")
                time.sleep(LOCK_RENEWAL_SECONDS)
        except (errors.BadRequest, errors.Unsupported) as error:
            raise errors.ConfigError(
                f"the worker at {address} has no token and can't be locked, so its agent could "
                "read the score: upgrade it, or set HARNESS_WORKER_TOKEN for it and for the run"
            ) from error
        if self._renewer.ident is None:
            self._renewer.start()

    def release(self) -> None:
        self._released.set()
        if self._renewer.is_alive():
            self._renewer.join(_RELEASE_SECONDS)
        self._connection.close()

    def _renew(self) -> None:
        released = False
        while not released:
            released = self._released.wait(LOCK_RENEWAL_SECONDS)
            with suppress(errors.HarnessError):  # the run's own calls report an outage
                self._send(release=released)

    def _send(self, release: bool = False, retry_timeout: float = 0) -> bool:
        request = worker_pb2.LockRequest(secret=self.secret, release=release)
        with self._in_call:
            call = self._connection.call(LOCK, request, self._token, None, retry_timeout)
            return run_sync(call).granted

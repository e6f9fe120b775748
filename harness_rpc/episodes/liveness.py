"""Notices a worker that hangs or is stopped while an agent plays."""

import threading
import time
from collections.abc import Mapping
from contextlib import closing

from harness_rpc.client.blocking_io import BLOCKING_IO, run_sync
from harness_rpc.client.connection import Connection, ConnectionSettings
from harness_rpc.client.env import ADDRESS_VARIABLE, LANE_VARIABLE, TOKEN_VARIABLE
from harness_rpc.errors import DeadlineExceeded, HarnessError, Unreachable
from harness_rpc.v1.worker_pb2 import StateRequest
from harness_rpc.wire.rpcs import STATE

_PROBE_EVERY_SECONDS = 0.25


class LivenessProbe:
    """Keeps asking the worker's thread for the state of an episode that does not exist.

    The refusal never reaches the environment. It comes between two calls, and between two ticks of
    a batch, so a probe waits only while the worker is within one call.
    """

    def __init__(self, attachment: Mapping[str, str], seconds: float) -> None:
        self._seconds, self._token = seconds, attachment[TOKEN_VARIABLE]
        self._waiting_since: float | None = None
        self._closed = threading.Event()
        # Opened before the agent starts, which could otherwise use up the worker's connections.
        address, lane = attachment[ADDRESS_VARIABLE], attachment[LANE_VARIABLE]
        connection = Connection(ConnectionSettings(BLOCKING_IO, address, lane))
        threading.Thread(target=self._keep_probing, args=[connection], daemon=True).start()

    def check(self) -> None:
        """Raises DeadlineExceeded if the worker has been silent for too long."""
        since = self._waiting_since
        if since is not None and time.monotonic() - since >= self._seconds:
            raise DeadlineExceeded(
                f"the worker gave no answer in {self._seconds:g} s (max_worker_seconds)"
            )

    def close(self) -> None:
        self._closed.set()

    def _keep_probing(self, connection: Connection) -> None:
        request = StateRequest(episode_id="liveness-probe")
        with closing(connection):
            while not self._closed.wait(_PROBE_EVERY_SECONDS):
                self._waiting_since = self._waiting_since or time.monotonic()
                try:
                    run_sync(connection.call(STATE, request, self._token, self._seconds, 0))
                except (Unreachable, DeadlineExceeded):
                    continue
                except HarnessError:
                    self._waiting_since = None

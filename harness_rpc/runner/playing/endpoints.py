"""The running workers that an experiment names, one for each slot."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harness_rpc.client.blocking_io import BLOCKING_IO, run_sync
from harness_rpc.client.connection import Connection, ConnectionSettings
from harness_rpc.client.env import ADDRESS_VARIABLE, TOKEN_VARIABLE
from harness_rpc.episodes.summary import Summary
from harness_rpc.episodes.workers import connect_endpoint
from harness_rpc.errors import (
    ConfigError,
    DeadlineExceeded,
    HarnessError,
    Unreachable,
    WrongCertificate,
)
from harness_rpc.runner.planning.plan import RunPlan
from harness_rpc.runner.progress import ProgressReporter
from harness_rpc.v1.worker_pb2 import ProfileRequest
from harness_rpc.wire.rpcs import RPCS

_PROBE_EVERY_SECONDS = 0.25
_PROBE_SECONDS = 5.0


def usable_endpoints(plan: RunPlan, progress: ProgressReporter) -> tuple[str, ...]:
    """The endpoints that answer. One that is down must not keep a run from using the others."""
    with ThreadPoolExecutor(32) as pool:
        answers = dict(zip(plan.endpoints, pool.map(_fetch_profile, plan.endpoints), strict=True))
    profiles = {address: reply for address, reply in answers.items() if isinstance(reply, dict)}
    for answer in answers.values():
        if isinstance(answer, HarnessError):
            is_down = isinstance(answer, Unreachable) and not isinstance(answer, WrongCertificate)
            if not (profiles and is_down):
                raise answer
            progress.message(f"Left out: {answer}")
    (first, expected), *others = profiles.items()
    if plan.bench and plan.bench.kind not in (expected["kind"], "any"):
        raise ConfigError(
            f"{first} serves a {expected['kind']}; {plan.bench.name} needs a {plan.bench.kind}"
        )
    for address, profile in others:
        if keys := [key for key in profile | expected if profile.get(key) != expected.get(key)]:
            raise ConfigError(
                f"{address} differs from {first} in its profile's {', '.join(keys)}; the "
                "endpoints of one run must serve the same"
            )
    return tuple(profiles)


class EndpointPool:
    """A run's endpoints. An unreachable one is dropped, or it would fail episode after episode."""

    def __init__(self, endpoints: Sequence[str], progress: ProgressReporter) -> None:
        self._endpoints, self._progress = endpoints, progress
        self._left, self._lock = len(endpoints), threading.Lock()

    def drop_if_unreachable(self, slot: int, summary: Summary) -> bool:
        """Returns whether the slot was dropped. The last stays, so each episode gets a result."""
        if summary.status != "worker_error" or self._left < 2:
            return False
        if not isinstance(error := _fetch_profile(self._endpoints[slot]), HarnessError):
            return False
        with self._lock:
            if self._left < 2:
                return False
            self._left -= 1
        self._progress.message(f"Left out from now on: {error}")
        return True


class ConnectionMonitor:
    """Probes a worker while the agent plays, so that an agent can't fake an outage for a retry."""

    def __init__(self) -> None:
        self._failed_at, self._cause = -math.inf, ""

    @contextlib.contextmanager
    def watching(self, attachment: Mapping[str, str]) -> Iterator[None]:
        address, token = attachment[ADDRESS_VARIABLE], attachment[TOKEN_VARIABLE]
        done = threading.Event()
        threading.Thread(target=self._probe, args=(address, token, done), daemon=True).start()
        try:
            yield
        finally:
            done.set()

    def check(self) -> None:
        """Raises Unreachable if the link is down, or was a moment ago."""
        if time.monotonic() - self._failed_at < _PROBE_SECONDS + 1:
            raise Unreachable(f"the link was down when the agent failed: {self._cause}")

    def _probe(self, address: str, token: str, done: threading.Event) -> None:
        request = ProfileRequest()
        with contextlib.closing(Connection(ConnectionSettings(BLOCKING_IO, address))) as connection:
            while not done.wait(_PROBE_EVERY_SECONDS):
                try:
                    run_sync(connection.call(RPCS["profile"], request, token, _PROBE_SECONDS, 0))
                except (Unreachable, DeadlineExceeded) as error:
                    self._cause, self._failed_at = str(error), time.monotonic()
                except HarnessError:
                    return  # an error reply shows that the connection works


def _fetch_profile(address: str) -> dict[str, Any] | HarnessError:
    try:
        with connect_endpoint(address) as worker:
            return worker.profile()
    except HarnessError as error:
        return error

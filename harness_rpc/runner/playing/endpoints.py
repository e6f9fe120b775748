"""The running workers that an experiment names, one for each slot."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from harness_rpc.errors import ConfigError, HarnessError, Unreachable, WrongCertificate
from harness_rpc.runner.planning.plan import Plan
from harness_rpc.runner.playing.workers import connect_endpoint
from harness_rpc.runner.progress import Progress
from harness_rpc.runner.results.summary import Summary


def usable_endpoints(plan: Plan, progress: Progress) -> tuple[str, ...]:
    """Those that answer. A host that is down must not keep a run from resuming on the others."""
    with ThreadPoolExecutor(32) as pool:
        answers = dict(zip(plan.endpoints, pool.map(_ask, plan.endpoints), strict=True))
    profiles = {address: said for address, said in answers.items() if isinstance(said, dict)}
    for answer in answers.values():
        if isinstance(answer, HarnessError):
            is_down = isinstance(answer, Unreachable) and not isinstance(answer, WrongCertificate)
            if not (profiles and is_down):
                raise answer
            progress.say(f"Left out: {answer}")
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


class Roster:
    """Retires the slot of an endpoint that has gone, which would fail episode after episode."""

    def __init__(self, endpoints: Sequence[str], progress: Progress) -> None:
        self._endpoints, self._progress = endpoints, progress
        self._left, self._lock = len(endpoints), threading.Lock()

    def retires(self, slot: int, summary: Summary) -> bool:
        """The last one stays, so that each episode still gets a result."""
        if summary.status != "worker_error" or self._left < 2:
            return False
        if not isinstance(error := _ask(self._endpoints[slot]), HarnessError):
            return False
        with self._lock:
            if self._left < 2:
                return False
            self._left -= 1
        self._progress.say(f"Left out from now on: {error}")
        return True


def _ask(address: str) -> dict[str, Any] | HarnessError:
    try:
        with connect_endpoint(address) as worker:
            return worker.profile()
    except HarnessError as error:
        return error

"""Connects this process to a cluster for the length of a run."""

import contextlib
import logging
import os
import signal
import socket
import tempfile
import threading
from collections.abc import Iterator

import ray

from harness_rpc.addresses import split_address
from harness_rpc.errors import ConfigError

_ANSWER_SECONDS = 10


@contextlib.contextmanager
def connected(address: str) -> Iterator[None]:
    """An empty address leaves the choice to Ray: RAY_ADDRESS, a running cluster, or a new one."""
    if ray.is_initialized():  # by the calling program, which also shuts it down
        yield
        return
    if address not in ("", "auto", "local"):
        _check_reachable(address.removeprefix("ray://"))
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    on_term = signal.getsignal(signal.SIGTERM)
    empty = tempfile.TemporaryDirectory(prefix="harness-ray-")
    try:
        try:
            # Ray puts the current folder on each node's path, where a source checkout
            # would shadow the installed package.
            with contextlib.chdir(empty.name):
                ray.init(
                    address or None,
                    include_dashboard=False,
                    log_to_driver=False,
                    logging_level=logging.ERROR,
                )
        except (OSError, RuntimeError, ValueError, ray.exceptions.RayError) as error:
            cause = " ".join(str(error).split())[:400]
            raise ConfigError(f"can't join the Ray cluster {address or 'here'}: {cause}") from None
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, on_term)  # Ray's handler would exit with no message
        yield
    finally:
        ray.shutdown()
        empty.cleanup()


def _check_reachable(address: str) -> None:
    """Fails quickly where Ray would retry a wrong address for minutes."""
    try:
        socket.create_connection(split_address(address), _ANSWER_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise ConfigError(f"no Ray cluster answers at {address}: {error}") from None

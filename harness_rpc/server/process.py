"""Makes this process a worker's: its standard streams, its signals and its end."""

import atexit
import gc
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any, NoReturn

from harness_rpc.isolation import processes
from harness_rpc.isolation.watchdog import WATCHDOG
from harness_rpc.server.settings import ServerSettings
from harness_rpc.wire.memory import keep_freed_pages

if TYPE_CHECKING:
    from harness_rpc.server.serving import Listening

# How long a worker may take to finish its call and close, once told to stop.
_GRACE_SECONDS = 2.5


class ServerProcess:
    """This process, while it serves a worker."""

    def __init__(self) -> None:
        # Whatever the worker and its programs print, standard output holds our one line alone.
        self._output, self._input = os.dup(1), os.dup(0)
        os.dup2(2, 1)
        with open(os.devnull) as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), 0)
        sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
        # gRPC reads these as it loads. Its fork handlers would stall a worker that starts programs.
        os.environ["GRPC_ENABLE_FORK_SUPPORT"] = "0"
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        self._stop: Callable[[], None] | None = None
        self._status = 0

    def read_settings(self, fd: int | None) -> ServerSettings:
        """From this descriptor, which is then closed, or from the first line of standard input."""
        with os.fdopen(self._input if fd is None else fd, "rb", closefd=fd is not None) as stream:
            return ServerSettings(**json.loads(stream.readline()))

    def announce(self, line: Mapping[str, Any]) -> None:
        os.write(self._output, f"{json.dumps(line)}\n".encode())

    def serve(
        self, settings: ServerSettings, describe: Callable[["Listening"], Mapping[str, Any]]
    ) -> None:
        from harness_rpc.server.serving import serve

        def ready(listening: "Listening") -> None:
            self._stop = listening.stop
            self.announce(describe(listening))
            gc.freeze()  # what was loaded stays, so no collection need look at it again

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        processes.adopt_orphans()  # first, or a closed input would kill its watchdog half started
        if settings.exit_with_stdin:
            threading.Thread(target=self._wait_for_stdin, daemon=True).start()
        keep_freed_pages()
        sys.path += [entry for entry in settings.path if entry not in sys.path]
        serve(settings, ready)

    def exit(self, status: int | None = None) -> NoReturn:
        """Exits without waiting for threads, which a worker or a blocked call may have left."""
        try:
            atexit._run_exitfuncs()
            sys.stdout.flush()
        finally:
            self._exit_now(self._status if status is None else status)

    def _on_signal(self, number: int, _: object) -> None:
        self._status = 130 if number == signal.SIGINT else 0
        if self._stop is None:
            self._exit_now(self._status)
        threading.Thread(target=self._shut_down, daemon=True).start()

    def _wait_for_stdin(self) -> None:
        while os.read(self._input, 1 << 16):
            pass
        self._shut_down()

    def _shut_down(self) -> None:
        if self._stop:
            self._stop()
            time.sleep(_GRACE_SECONDS)
        self._exit_now(self._status)

    def _exit_now(self, status: int) -> NoReturn:
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(ValueError):  # only the main thread can be interrupted, or do this
                signal.signal(number, signal.SIG_IGN)
        processes.kill_descendants()
        WATCHDOG.dismiss()
        os._exit(status)

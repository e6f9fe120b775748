"""Makes this process a worker's: its standard streams, its signals and its end."""

import atexit
import gc
import json
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NoReturn

from harness_rpc.errors import HarnessError
from harness_rpc.isolation import processes
from harness_rpc.isolation.watchdog import WATCHDOG
from harness_rpc.server.settings import ServerSettings
from harness_rpc.wire.memory import keep_freed_pages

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

    def run(self, settings_fd: int | None) -> NoReturn:
        """Serves, then exits without waiting for threads, which a worker may have left.

        `harness serve` gives a descriptor that holds the settings, and a person reads the result.
        `launch` gives none: it sends them through standard input, and reads the result as JSON.
        """
        launched = settings_fd is None
        fd = self._input if settings_fd is None else settings_fd
        with os.fdopen(fd, "rb", closefd=not launched) as stream:
            settings = ServerSettings(**json.loads(stream.readline()))
        try:
            self._serve(settings, launched)
        except HarnessError as error:
            self._status = 2
            if launched:
                if error.__cause__:
                    traceback.print_exception(error.__cause__)
                self._announce({"error": type(error).__name__, "message": str(error)})
            else:
                print(f"harness: {error}", file=sys.stderr)
        try:
            atexit._run_exitfuncs()
            sys.stdout.flush()
        finally:
            self._exit_now()

    def _announce(self, line: Mapping[str, Any]) -> None:
        os.write(self._output, f"{json.dumps(line)}\n".encode())

    def _serve(self, settings: ServerSettings, launched: bool) -> None:
        from harness_rpc.server.serving import serving  # only after `__init__` has set up gRPC

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, self._on_signal)
        processes.adopt_orphans()  # first, or a closed input would kill its watchdog half started
        if settings.exit_with_stdin:
            threading.Thread(target=self._wait_for_stdin, daemon=True).start()
        keep_freed_pages()
        sys.path += [entry for entry in settings.path if entry not in sys.path]
        with serving(settings) as (loop, line):
            self._stop = loop.stop
            if not launched:
                del line["lane"]
            self._announce(line)
            gc.freeze()  # what was loaded stays, so no collection need look at it again
            loop.run()

    def _on_signal(self, number: int, _: object) -> None:
        self._status = 130 if number == signal.SIGINT else 0
        if self._stop is None:
            self._exit_now()
        threading.Thread(target=self._shut_down, daemon=True).start()

    def _wait_for_stdin(self) -> None:
        while os.read(self._input, 1 << 16):
            pass
        self._shut_down()

    def _shut_down(self) -> None:
        if self._stop:
            self._stop()
            time.sleep(_GRACE_SECONDS)
        self._exit_now()

    def _exit_now(self) -> NoReturn:
        for number in (signal.SIGINT, signal.SIGTERM):
            with suppress(ValueError):  # only the main thread can be interrupted, or do this
                signal.signal(number, signal.SIG_IGN)
        processes.kill_descendants()
        WATCHDOG.dismiss()
        os._exit(self._status)

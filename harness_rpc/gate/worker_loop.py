"""The loop of the one thread that may touch the worker."""

import math
import os
import signal
import threading
import traceback
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from time import monotonic
from typing import Any, NamedTuple, Protocol

from harness_rpc._lane import Poller
from harness_rpc.errors import HarnessError, WorkerError
from harness_rpc.gate.acting import ON_CHANGE
from harness_rpc.gate.gate import Gate, Waiting
from harness_rpc.gate.pictures import Outlet
from harness_rpc.v1 import common_pb2
from harness_rpc.wire.rpcs import Rpc


class Caller(Outlet, Protocol):
    """One connection, which makes one call at a time. Neither method may block."""

    def answer(self, reply: Any) -> None: ...

    def refuse(self, error: common_pb2.Error) -> None: ...


class _Parked(NamedTuple):
    waiting: Waiting
    caller: Caller
    rpc: Rpc
    token: bytes
    reply: Any
    due: float


class WorkerLoop:
    """Only `post` and `stop` may be called from other threads."""

    def __init__(self, gate: Gate, host: "WorkerLoop | None" = None) -> None:
        """The `run` of a `host` serves this gate as well as its own."""
        self.gate = gate
        self._poller: Poller = host._poller if host else Poller(may_move=True)
        self._watched: dict[int, Callable[[], None]] = host._watched if host else {}
        self._guests: list[WorkerLoop] = []
        if host:
            host._guests.append(self)
        self._posted: deque[Callable[[], None]] = deque()
        self._parked: list[_Parked] = []
        self._running = True
        self._spin = False
        self.crowded = False  # whether several descriptors were ready at once
        self._bell, self._bell_rope = os.pipe()
        os.set_blocking(self._bell_rope, False)
        self.watch(self._bell, self._run_posted)

    def watch(self, fd: int, ready: Callable[[], None], writing: bool = False) -> None:
        self._watched[fd] = ready
        self._poller.watch(fd, writing)

    def forget(self, fd: int) -> None:
        del self._watched[fd]
        self._poller.forget(fd)

    def post(self, job: Callable[[], None]) -> None:
        self._posted.append(job)
        with suppress(BlockingIOError):  # a full pipe rings already
            os.write(self._bell_rope, b"!")

    def stop(self) -> None:
        self._running = False
        self.post(lambda: None)

    def run(self) -> None:
        if threading.current_thread() is threading.main_thread():
            # Or a signal that comes while it spins, or to another thread, waits for the next call.
            signal.set_wakeup_fd(self._bell_rope, warn_on_full_buffer=False)
        while self._running:
            # Waiting calls first: a tick that waited for its period must not lose it.
            wake = self._resume() if self._parked else math.inf
            wake = min(wake, self.gate.keep_time())
            for guest in self._guests:
                wake = min(wake, guest._resume() if guest._parked else wake, guest.gate.keep_time())
            ready_fds = self._poller.wait(wake - monotonic(), self._spin)
            self._spin, self.crowded = True, len(ready_fds) > 1
            for fd in ready_fds:
                if ready := self._watched.get(fd):
                    ready()

    def dispatch(self, caller: Caller, rpc: Rpc, token: bytes, request: Any, reply: Any) -> None:
        """Runs a call. The caller gets exactly one `answer` or `refuse`, now or later."""
        try:
            waiting = self.gate.handle(rpc, token, request, reply, caller)
            if waiting is not None and (due := next(waiting, None)) is not None:
                self._parked.append(_Parked(waiting, caller, rpc, token, reply, due))
                return
        except Exception as error:
            self.refuse(caller, error, token)
        else:
            caller.answer(reply)

    def hang_up(self, caller: Caller) -> None:
        """The caller is gone. Ticks that began run to their end, so a retry finds them done."""
        own = [call for call in self._parked if call.caller is caller]
        self._parked = [call for call in self._parked if call.caller is not caller]
        for call in own:
            # Ticks wait for a change only while another caller's are running.
            if call.rpc.access == common_pb2.ACCESS_ACT and call.due != ON_CHANGE:
                self._parked.append(call._replace(waiting=self._then_hang_up(call)))
                return
        self.gate.hang_up(caller)

    def _then_hang_up(self, call: _Parked) -> Waiting:
        try:
            yield from call.waiting
        except Exception:
            self.gate.hang_up(call.caller)
            raise
        self.gate.hang_up(call.caller)

    def _resume(self) -> float:
        """Asks each waiting call to go on. Gives the time at which to ask again."""
        moment, wake = self.gate.moment(), math.inf
        calls, self._parked = self._parked, []
        for call in calls:
            try:
                due = next(call.waiting, None)
            except Exception as error:
                wake = 0.0
                self.refuse(call.caller, error, call.token)
                continue
            if due is None:
                wake = 0.0
                call.caller.answer(call.reply)
            else:
                wake = min(wake, due)
                self._parked.append(call if due == call.due else call._replace(due=due))
        return wake if self.gate.moment() == moment else 0.0

    def refuse(self, caller: Caller, error: Exception, token: bytes) -> None:
        if not isinstance(error, HarnessError):
            traceback.print_exception(error)
            error = WorkerError(f"{type(error).__name__}: {error}")
        caller.refuse(self.gate.explain(error, token))

    def _run_posted(self) -> None:
        os.read(self._bell, 4096)
        self._spin = False  # the threads that post need the core
        for _ in range(len(self._posted)):
            self._posted.popleft()()

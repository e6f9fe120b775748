"""Writes a record on a thread of its own."""

import threading
import traceback
from collections import deque
from time import monotonic

from harness_rpc.records.writer import Event, RecordWriter

# How much may wait to be written. Beyond it the worker waits, so nothing is ever dropped.
MAX_WAITING_BYTES = 32 << 20
_EVENT_BYTES = 32 << 10  # what an event counts for besides its pixels and its state
# Events are batched for this long, so that fast ticks share a chunk and seldom wake this thread.
_BATCH_SECONDS = 0.01


class BackgroundWriter:
    """A queue of events, and the thread that writes them. The caller owns and closes `fd`."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._changed = threading.Condition()
        self._waiting: deque[tuple[Event, int]] = deque()
        self._waiting_bytes = 0
        self._closing = self._idle = False
        self.error = ""  # why writing stopped
        self._thread = threading.Thread(name="harness-record", target=self._run, daemon=True)
        self._thread.start()

    def put(self, event: Event) -> None:
        """Queues an event. Blocks while the queue is full; does nothing once writing has failed."""
        size = _EVENT_BYTES + len(getattr(event.message, "state_json", ""))
        size += sum(image.frame.pixels.nbytes for image in event.images)
        with self._changed:
            while self._waiting_bytes > MAX_WAITING_BYTES and not self.error:
                self._changed.notify_all()
                self._changed.wait()
            if not self.error:
                self._waiting.append((event, size))
                self._waiting_bytes += size
                if self._idle or self._waiting_bytes > MAX_WAITING_BYTES // 16:
                    self._changed.notify_all()

    def close(self) -> None:
        """Returns once all is written, or writing has failed."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        self._thread.join()

    def _run(self) -> None:
        try:
            writer = RecordWriter(self._fd)
            while self._await_event():
                self._write_batch(writer)
                writer.flush()
            writer.finish()
        except Exception as error:
            traceback.print_exc()
            cause = error.strerror if isinstance(error, OSError) else repr(error)
            with self._changed:
                self.error = f"the worker could not write the episode's record: {cause}"
                self._waiting.clear()
                self._changed.notify_all()

    def _await_event(self) -> bool:
        with self._changed:
            self._idle = True
            self._changed.wait_for(lambda: self._waiting or self._closing)
            self._idle = False
            return bool(self._waiting)

    def _write_batch(self, writer: RecordWriter) -> None:
        deadline = monotonic() + _BATCH_SECONDS
        while True:
            for _ in range(len(self._waiting)):
                event, size = self._waiting.popleft()
                writer.add(event)
                with self._changed:
                    self._waiting_bytes -= size
                    self._changed.notify_all()
            with self._changed:
                if self._closing or (left := deadline - monotonic()) <= 0:
                    return
                if not self._waiting:
                    self._changed.wait(left)

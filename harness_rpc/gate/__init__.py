"""The only code that calls the worker. Every call on every transport goes through it.

One tick takes this path, all on the worker's thread:

1. A transport (`server/lane.py`, `server/control_stream.py`) parses the request.
2. `WorkerLoop.dispatch` hands it to `Gate.handle`, which checks the token and the episode id.
3. `TickRunner.run` checks the step number, so that a retried tick runs only once.
4. `ServedEpisode.tick` asks the shield, then calls the worker through `WorkerAdapter.call`.
5. `ImageSource.add_images` gives the new frames to the connection's `FrameSink`.
6. `WorkerLoop` calls the connection's `send_reply`, or `send_error` if a step raised.
"""

from harness_rpc.gate.gate import Gate
from harness_rpc.gate.record_files import RecordFiles
from harness_rpc.gate.worker import WorkerAdapter
from harness_rpc.gate.worker_loop import WorkerLoop

__all__ = ["Gate", "RecordFiles", "WorkerAdapter", "WorkerLoop"]

"""The one piece of code that holds the worker. Every call on every transport goes through it."""

from harness_rpc.gate.gate import Gate
from harness_rpc.gate.record_files import RecordFiles
from harness_rpc.gate.worker import HeldWorker
from harness_rpc.gate.worker_loop import Caller, WorkerLoop

__all__ = ["Caller", "Gate", "HeldWorker", "RecordFiles", "WorkerLoop"]

"""The client's side of one batch: its step number, and the arrays of its replies."""

import secrets
from contextlib import suppress
from functools import partial
from typing import Any

from harness_rpc.client.blocking_io import run_sync
from harness_rpc.client.connection import CONNECT_SECONDS
from harness_rpc.client.shortcut import Shortcut
from harness_rpc.client.worker import AsyncWorker
from harness_rpc.errors import BadRequest, HarnessError, StaleStep
from harness_rpc.v1 import batch_pb2 as pb
from harness_rpc.wire import json_codec, rpcs, spaces, values

_CLOSE_SECONDS = 5.0


class BatchClient:
    """One batch of a blocking worker's handle. It makes one call at a time."""

    def __init__(self, worker: AsyncWorker, request: pb.OpenBatchRequest) -> None:
        self._connection, self._token = worker._connection, worker.token
        self._id = request.batch_id = secrets.token_hex(8)
        self.opened = run_sync(self._connection.call(rpcs.OPEN_BATCH, request, self._token))
        self.count = self.opened.count
        self.action_space = json_codec.loads(self.opened.action_space_json)
        self.observation_space = json_codec.loads(self.opened.observation_space_json)
        self._leaves = list(spaces.leaves(self.observation_space))
        self._step, self._unanswered = 0, False
        self.shortcut = Shortcut(self.opened.shortcut)
        # A step that was interrupted on the shortcut, and so may have reached only some processes.
        self._unfinished: pb.StepBatchRequest | None = None
        self._takes_shortcut = False  # it needs the arrays in shared memory
        # The arrays in shared memory, with the message and the memory that they were made from.
        self._shared: tuple[bytes, object, list[Any]] = (b"", None, [])

    def call(self, request: pb.StepBatchRequest) -> pb.StepBatchResponse:
        """Gives the request its step number, and runs it exactly once."""
        if self._unfinished:
            with suppress(BadRequest, StaleStep):  # then no process has run it
                self._ask_worker(self._unfinished)
            self._unfinished = None
        if self._unanswered and request.HasField("reset"):
            self._step += 1  # the call before may have used the last number
        request.batch_id, request.step, answer = self._id, self._step, None
        retrying, self._unanswered = self._unanswered, True
        if self._takes_shortcut and not retrying and request.HasField("actions"):
            self._unfinished = request
            answer = self.shortcut.step(request.SerializeToString())
        if answer is None:
            reply = self._ask_worker(request)
        else:
            reply = pb.StepBatchResponse.FromString(answer)
        self._step, self._unanswered, self._unfinished = self._step + 1, False, None
        return reply

    def arrays(self, reply: pb.StepBatchResponse) -> list[Any]:
        """The rewards, both flags, and each leaf of the observations.

        They are read-only, and valid until the next call. A leaf of no fixed shape is a tuple.
        """
        if not reply.HasField("transitions"):  # it came by the shortcut
            arrays = self._shared[2]
        elif (transitions := reply.transitions).rewards.HasField("slot"):
            memory = self._connection.transport.slot_memory  # type: ignore[attr-defined]
            key = transitions.SerializeToString(), memory(transitions.rewards.slot)
            if key != self._shared[:2]:
                self._shared = *key, self._view(transitions, memory)
                self._takes_shortcut = bool(self.opened.shortcut.processes)
            arrays = self._shared[2]
        else:
            arrays = self._view(transitions, None)
        if not reply.results:
            return arrays
        others = zip(*map(values.unpack, reply.results), strict=True)
        return [next(others) if array is None else array for array in arrays]

    def close(self) -> None:
        request = pb.CloseBatchRequest(batch_id=self._id)
        with suppress(HarnessError):  # the next batch that needs these environments closes it
            call = self._connection.call
            run_sync(call(rpcs.CLOSE_BATCH, request, self._token, _CLOSE_SECONDS, CONNECT_SECONDS))

    def _ask_worker(self, request: pb.StepBatchRequest) -> pb.StepBatchResponse:
        return run_sync(self._connection.call(rpcs.STEP_BATCH, request, self._token))

    def _view(self, message: pb.Transitions, memory: values.SlotMemory | None) -> list[Any]:
        view = partial(values.view_array, memory=memory)
        observations = values.unpack(message.observations, view)
        flags = map(view, (message.rewards, message.terminated, message.truncated))
        return [*flags, *(leaf.of(observations) for leaf in self._leaves)]

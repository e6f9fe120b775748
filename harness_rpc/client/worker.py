"""The run's handle."""

import os
import secrets
import warnings
from collections.abc import Mapping
from typing import Any, Self

from harness_rpc.client.connection import Connection
from harness_rpc.client.env import AsyncEnv
from harness_rpc.client.record_file import RecordFile
from harness_rpc.client.replies import Snapshot
from harness_rpc.client.spawning import WorkerProcess
from harness_rpc.errors import (
    BadRequest,
    DeadlineExceeded,
    HarnessError,
    Unreachable,
    WorkerError,
)
from harness_rpc.kinds import profile_dict
from harness_rpc.v1 import profile_pb2, worker_pb2
from harness_rpc.wire import free_form
from harness_rpc.wire.outcome import Outcome
from harness_rpc.wire.rpcs import RPCS

# A worker that was never reached is not waited for as long as one that was.
CONNECT_SECONDS = 2.0
# How long `close` waits for each piece of a record.
_PARTING_SECONDS = 5.0


class AsyncWorker:
    """Resets a worker and reads its scores. Closing it stops the worker only if it launched it."""

    def __init__(
        self,
        connection: Connection,
        profile: profile_pb2.Profile,
        token: str,
        process: WorkerProcess | None = None,
    ) -> None:
        self._connection = connection
        self._profile = profile
        self._token = token
        self._process = process
        self._env: AsyncEnv | None = None
        self._rewards = False
        self._record: RecordFile | None = None
        self._claim_id = secrets.token_hex(8)

    @property
    def address(self) -> str:
        return self._connection.route.address

    @property
    def token(self) -> str:
        """The run's token, for `connect`. It can read scores, so keep it from the agent."""
        return self._token

    @property
    def transport(self) -> str:
        return "lane" if self._connection.route.lane else "grpc"

    @property
    def pid(self) -> int | None:
        """Of a worker that this handle launched."""
        return self._process.pid if self._process else None

    async def profile(self) -> dict[str, Any]:
        return profile_dict(self._profile)

    async def reset(
        self,
        task: str | None = None,
        seed: int = 0,
        *,
        parameters: Mapping[str, Any] | None = None,
        step_limit: int | None = None,
        rewards: bool = False,
        real_time: bool = False,
        record: str | os.PathLike[str] | None = None,
        record_images: bool = True,
        timeout: float | None = None,
    ) -> AsyncEnv:
        """Starts an episode and gives its agent's handle. Earlier handles stop working.

        `parameters` go to the worker's `reset`, for a task that the run defines.
        `step_limit` can only lower the profile's. With `rewards` the handle carries the run's
        token and its ticks give rewards: that is for a trainer, never for an agent under test.
        `real_time` holds the ticks to the control rate, so that a person can follow them.
        `record` is a new file for the episode, whole after `outcome`, the next `reset` or `close`.
        """
        try:
            request = worker_pb2.ResetRequest(
                task=task, seed=seed, step_limit=step_limit, skip_images=True, real_time=real_time
            )
        except (TypeError, ValueError):
            raise BadRequest(
                f"reset got task={task!r}, seed={seed!r}, step_limit={step_limit!r}; it takes a "
                "string, a signed 64-bit integer and a count"
            ) from None
        if parameters is not None:
            try:
                request.parameters_json = free_form.dumps(parameters)
            except (TypeError, ValueError) as error:
                raise BadRequest(f"the parameters can't be sent: {error}") from None
        reply = await self._begin("reset", request, record, record_images, timeout)
        self._env, self._rewards = None, rewards
        return self._enter(reply.episode)

    async def join(self, *, timeout: float | None = None) -> AsyncEnv:
        """A handle on the current episode, whoever began it. Raises WrongEpisode if there is none.

        It has a connection of its own and carries this handle's token: it is not for an agent.
        """
        state = await self._call("state", worker_pb2.StateRequest(), timeout)
        episode = worker_pb2.Episode(instruction=state.instruction, observation=state.observation)
        env = AsyncEnv(Connection(self._connection.route), self._profile)
        env._join(episode, self._token)
        return env

    async def claim_outcome(self, *, timeout: float | None = None) -> str:
        """Reserves this episode's outcome. It succeeds once; `outcome` does it if need be."""
        claim_id = secrets.token_hex(8)
        token = await self._claim(claim_id, timeout)
        self._claim_id = claim_id
        return token

    async def outcome(
        self, token: str | None = None, *, finish_record: bool = True, timeout: float | None = None
    ) -> Outcome:
        """Ends the episode and gives its score. Raises WorkerError if the worker failed in it.

        Raises RecordError if its record could not be written; a second call then gives the score.
        """
        try:
            token = token or await self._claim(self._claim_id, timeout)
            reply = await self._call("outcome", worker_pb2.OutcomeRequest(token=token), timeout)
        except WorkerError:
            if finish_record:
                await self.finish_record(timeout=timeout)
            raise
        if self._env:
            self._env.ended = True
        if finish_record:
            await self.finish_record(timeout=timeout)
        return Outcome.of(reply)

    async def finish_record(self, *, timeout: float | None = None) -> None:
        """Ends a recorded episode and completes its file. `timeout` is for each piece fetched."""
        if record := self._record:
            try:
                await record.collect(self._connection, self._token, timeout)
            except (DeadlineExceeded, Unreachable):
                raise  # the worker may still write; another call, or `close`, goes on from here
            except HarnessError:
                self._close_record()
                raise
            self._close_record()

    async def snapshot(self, *, timeout: float | None = None) -> Snapshot:
        """Saves the whole episode inside the worker, score and shield memory included."""
        request = worker_pb2.SnapshotRequest(episode_id=self._episode_id())
        reply = await self._call("snapshot", request, timeout)
        return Snapshot(reply.snapshot_id, reply.header.step)

    async def restore(
        self,
        snapshot: Snapshot,
        *,
        record: str | os.PathLike[str] | None = None,
        record_images: bool = True,
        timeout: float | None = None,
    ) -> AsyncEnv:
        """Goes back to a snapshot. The handle from the last `reset` follows, and is returned."""
        request = worker_pb2.RestoreRequest(snapshot_id=snapshot.id, skip_images=True)
        reply = await self._begin("restore", request, record, record_images, timeout)
        return self._enter(reply.episode)

    async def close(self) -> None:
        self._connection.close()
        try:
            if self._process:
                await self._connection.route.waiter.off_loop(self._process.stop)
            elif self._record:
                await self._fetch_at_parting(self._record)
        finally:
            self._close_record()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _begin(
        self,
        name: str,
        request: Any,
        path: str | os.PathLike[str] | None,
        images: bool,
        timeout: float | None,
    ) -> Any:
        await self.finish_record(timeout=timeout)
        if path is None:
            return await self._call(name, request, timeout)
        record = RecordFile(path, images, self._process)
        request.record.CopyFrom(record.options)
        try:
            reply = await self._call(name, request, timeout)
        except BaseException:
            record.discard()
            raise
        record.episode_id, self._record = reply.episode.observation.header.episode_id, record
        record.follow(self._connection.route, self._token)
        return reply

    async def _fetch_at_parting(self, record: RecordFile) -> None:
        connection = Connection(self._connection.route)  # ours may be stuck in a call
        try:
            await record.collect(connection, self._token, _PARTING_SECONDS, CONNECT_SECONDS)
        except HarnessError as error:
            warnings.warn(f"the episode's record did not come back: {error}", stacklevel=1)
        finally:
            connection.close()

    def _close_record(self) -> None:
        record, self._record = self._record, None
        if record:
            record.close()

    def _enter(self, episode: worker_pb2.Episode) -> AsyncEnv:
        self._env = self._env or AsyncEnv(self._connection, self._profile)
        self._env._join(episode, self._token if self._rewards else episode.agent_token)
        return self._env

    def _episode_id(self) -> str:
        """Named in each call, so that another run's reset can't hand us its episode's score."""
        return self._env.episode_id if self._env else ""

    async def _claim(self, claim_id: str, timeout: float | None) -> str:
        request = worker_pb2.ClaimOutcomeRequest(episode_id=self._episode_id(), claim_id=claim_id)
        token: str = (await self._call("claim_outcome", request, timeout)).token
        return token

    async def _call(self, name: str, request: Any, timeout: float | None) -> Any:
        async with self._connection.turn:
            return await self._connection.call(RPCS[name], request, self._token, timeout)

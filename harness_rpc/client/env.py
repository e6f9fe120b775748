"""The agent's handle."""

from collections.abc import AsyncGenerator, Callable, Iterable
from typing import Any, TypeVar, Unpack

from harness_rpc.client.connection import Connection
from harness_rpc.client.image_options import ImageOptions, ask_for_images
from harness_rpc.client.replies import Decode, TickResult, View
from harness_rpc.errors import (
    CorruptFrame,
    HarnessError,
    Unauthenticated,
    Unsupported,
    WrongEpisode,
)
from harness_rpc.kinds import kind_of, profile_dict
from harness_rpc.v1 import profile_pb2, worker_pb2
from harness_rpc.v1.common_pb2 import ACCESS_ACT
from harness_rpc.wire.rpcs import RPCS, Rpc

ADDRESS_VARIABLE = "HARNESS_ADDRESS"
LANE_VARIABLE = "HARNESS_LANE"
TOKEN_VARIABLE = "HARNESS_AGENT_TOKEN"

_Result = TypeVar("_Result")
_TICK, _TICKS, _OBSERVE, _STATE = RPCS["tick"], RPCS["ticks"], RPCS["observe"], RPCS["state"]


class AsyncEnv:
    """Observes and acts within one episode. It has no way to reset or to read the score.

    Every call takes `timeout`, in seconds; by default it waits for as long as the worker lives.
    """

    def __init__(self, connection: Connection, profile: profile_pb2.Profile) -> None:
        self._connection = connection
        self._profile = profile
        self._kind = kind_of(profile)
        self._token = self._agent_token = ""
        self.episode_id = ""
        self.instruction = ""
        # As of the latest reply.
        self.step = 0
        self.ended = False

    def _join(self, episode: worker_pb2.Episode, token: str) -> None:
        header = episode.observation.header
        self._token, self._agent_token = token, episode.agent_token
        self.episode_id, self.instruction = header.episode_id, episode.instruction
        self.step, self.ended = header.step, bool(header.ending)

    @property
    def transport(self) -> str:
        return "lane" if self._connection.route.lane else "grpc"

    def attachment(self) -> dict[str, str]:
        """The environment variables with which `attach` gives another process this episode."""
        route = self._connection.route
        return {
            ADDRESS_VARIABLE: route.address,
            LANE_VARIABLE: route.lane,
            TOKEN_VARIABLE: self._agent_token,
        }

    async def profile(self) -> dict[str, Any]:
        """The worker's kind, name, pace, controls and limits."""
        return profile_dict(self._profile)

    async def state(self, *, timeout: float | None = None) -> dict[str, Any]:
        """`step`, `ended` and the environment's own. It waits for a tick that is still running."""
        return (await self._ask(_STATE, worker_pb2.StateRequest(), timeout, View)).state

    async def observe(
        self, *, timeout: float | None = None, **options: Unpack[ImageOptions]
    ) -> View:
        """The state and the images of this moment."""
        request = worker_pb2.ObserveRequest()
        ask_for_images(options, request.images)
        return await self._ask(_OBSERVE, request, timeout, View)

    async def tick(
        self,
        command: object,
        observe: bool = False,
        *,
        timeout: float | None = None,
        **options: Unpack[ImageOptions],
    ) -> TickResult:
        """Runs one command, exactly once, if the shield passes it.

        With `observe` or any image option, the result has the images after it.
        """
        request = worker_pb2.TickRequest()
        self._kind.pack(command, request.command)
        if observe or options:
            ask_for_images(options, request.images)
        return await self._ask(_TICK, request, timeout, TickResult)

    async def ticks(
        self,
        commands: Iterable[object],
        observe: bool = False,
        *,
        timeout: float | None = None,
        **options: Unpack[ImageOptions],
    ) -> TickResult:
        """Runs commands in one round trip, up to the first rejection or the episode's end.

        The result is that of the last one tried, and its `count` says how many ran.
        """
        request = worker_pb2.TicksRequest()
        pack, add = self._kind.pack, request.commands.add
        for command in commands:
            pack(command, add())
        if observe or options:
            ask_for_images(options, request.images)
        return await self._ask(_TICKS, request, timeout, TickResult.of_batch)

    async def frames(self, **options: Unpack[ImageOptions]) -> AsyncGenerator[View, None]:
        """Gives the present frame, then each time the newest, until the episode is over.

        Each is asked for when the loop wants it, or one ahead for a quick loop on a far link, so
        none is stale; `dropped` counts those left out. It has a connection of its own, so
        ticks go on beside it.
        """
        request = worker_pb2.ObserveRequest(episode_id=self.episode_id)
        ask_for_images(options, request.images)
        connection, token = Connection(self._connection.route), self._token
        try:
            while True:
                try:
                    reply = await connection.call(_OBSERVE, request, token)
                except (WrongEpisode, Unauthenticated):
                    if request.HasField("after_frame"):
                        return  # the run has started another episode
                    raise
                view = View(reply, connection.decode)
                request.after_frame = view.frame
                yield view
                if view.ended:
                    return
        finally:
            connection.close()

    async def call(self, name: str, /, *, timeout: float | None = None, **arguments: Any) -> Any:
        """One of the kind's own calls, by name. None of them changes the environment."""
        call = self._kind.calls.get(name)
        if call is None:
            known = ", ".join(self._kind.calls) or "none"
            raise Unsupported(f"the kind {self._kind.name} has no call {name!r}; it has: {known}")
        request = call.pack(arguments)
        return await self._ask(RPCS[name], request, timeout, lambda reply, _: call.result(reply))

    async def windows(self, /, **arguments: Any) -> Any:
        """Desktop and browser: the windows or tabs."""
        return await self.call("windows", **arguments)

    async def elements(self, /, **arguments: Any) -> Any:
        """Desktop and browser: the elements, by `window`, `role`, `text` and `limit`."""
        return await self.call("elements", **arguments)

    async def page_text(self, /, **arguments: Any) -> Any:
        """Browser: the page's visible text and links, by `offset` and `limit`."""
        return await self.call("page_text", **arguments)

    async def fk(self, /, joints: object = None, **arguments: Any) -> Any:
        """Robot: the hand poses for these joints, by default the present ones."""
        return await self.call("fk", joints=joints, **arguments)

    async def ik(self, /, pose: object = None, **arguments: Any) -> Any:
        """Robot: joints that put a hand at `pose`."""
        return await self.call("ik", pose=pose, **arguments)

    async def plan(self, /, **arguments: Any) -> Any:
        """Robot: waypoints at the control rate that pass the shield."""
        return await self.call("plan", **arguments)

    async def _ask(
        self, rpc: Rpc, request: Any, timeout: float | None, read: Callable[[Any, Decode], _Result]
    ) -> _Result:
        """Names the episode and the step only in its turn, so that no two ticks share a step."""
        connection = self._connection
        await connection.turn.acquire()
        try:
            request.episode_id = self.episode_id
            if rpc.access == ACCESS_ACT:
                request.step = self.step
            reply = await connection.call(rpc, request, self._token, timeout)
            result = read(reply, connection.decode)
            if isinstance(result, View):
                self.step, self.ended = result.step, result.ending is not None
            return result
        except CorruptFrame:
            connection.link.close()  # to start again from a key frame
            raise
        except HarnessError:
            header, connection.failed_at = connection.failed_at, None
            if header and header.episode_id == self.episode_id:
                self.step, self.ended = header.step, bool(header.ending)
            raise
        finally:
            connection.turn.release()

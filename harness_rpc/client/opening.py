"""The three ways to get a handle: reach a worker, start one, or join an episode."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal

from harness_rpc.addresses import AddressLike, Target
from harness_rpc.client.connection import Connection, Route, Waiter
from harness_rpc.client.env import ADDRESS_VARIABLE, LANE_VARIABLE, TOKEN_VARIABLE, AsyncEnv
from harness_rpc.client.spawning import Launch, WorkerProcess
from harness_rpc.client.worker import CONNECT_SECONDS, AsyncWorker
from harness_rpc.errors import ConfigError
from harness_rpc.v1 import profile_pb2, worker_pb2
from harness_rpc.wire.rpcs import RPCS
from harness_rpc.wire.tokens import check_token

Transport = Literal["auto", "grpc"]


async def open_worker(
    waiter: Waiter,
    address: AddressLike,
    token: str | None,
    transport: Transport,
    timeout: float | None,
) -> AsyncWorker:
    token = check_token(os.environ.get("HARNESS_WORKER_TOKEN", "") if token is None else token)
    route = Route(waiter, str(Target.parse(address)), timeout=timeout)
    return AsyncWorker(*await _greet(route, token, _wants_lane(transport)), token)


async def start_worker(waiter: Waiter, launch: Launch) -> AsyncWorker:
    return (await start_workers(waiter, launch, 1))[0]


async def start_workers(waiter: Waiter, launch: Launch, copies: int) -> list[AsyncWorker]:
    """Starts one process, with that many workers if they can share it. The first one stops it."""
    wants_lane = _wants_lane(launch.transport)
    process = WorkerProcess(launch)
    try:
        workers: list[AsyncWorker] = []
        for address, lane in await waiter.off_loop(lambda: process.start(copies)):
            route = Route(waiter, address, lane * wants_lane, launch.timeout, process.exit_reason)
            greeted = await _greet(route, process.token, False)
            workers.append(AsyncWorker(*greeted, process.token, None if workers else process))
        return workers
    except BaseException:
        process.stop()
        raise


async def open_env(
    waiter: Waiter, variables: Mapping[str, str] | None, timeout: float | None
) -> AsyncEnv:
    variables = os.environ if variables is None else variables
    if not variables.get(ADDRESS_VARIABLE) or not variables.get(TOKEN_VARIABLE):
        raise ConfigError(
            f"attach() needs {ADDRESS_VARIABLE} and {TOKEN_VARIABLE}, which `harness run` sets "
            "for its agent; to play by hand, use launch() or connect()"
        )
    token = check_token(variables[TOKEN_VARIABLE])
    address = str(Target.parse(variables[ADDRESS_VARIABLE]))
    lane = variables.get(LANE_VARIABLE)
    connection, profile = await _greet(
        Route(waiter, address, lane or "", timeout), token, lane is None
    )
    state = await connection.call(RPCS["state"], worker_pb2.StateRequest(), token)
    episode = worker_pb2.Episode(
        instruction=state.instruction, agent_token=token, observation=state.observation
    )
    env = AsyncEnv(connection, profile)
    env._join(episode, token)
    return env


async def _greet(
    route: Route, token: str, find_lane: bool
) -> tuple[Connection, profile_pb2.Profile]:
    connection = Connection(route)
    try:
        request = worker_pb2.ProfileRequest()
        reply = await connection.call(RPCS["profile"], request, token, patience=CONNECT_SECONDS)
    except BaseException:
        connection.close()
        raise
    if find_lane and reply.lane:
        local = Connection(replace(route, lane=reply.lane))
        if local.route.lane:
            connection.close()
            connection = local
    return connection, reply.profile


def _wants_lane(transport: str) -> bool:
    if transport not in ("auto", "grpc"):
        raise ConfigError(f'transport is {transport!r}; it must be "auto" or "grpc"')
    return transport == "auto"
